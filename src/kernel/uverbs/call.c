/* The framing of RDMA_VERBS_IOCTL, and the table of methods. */
#include "kernel/uverbs/call.h"

#include <rdma/mlx5_user_ioctl_cmds.h>

#include "kernel/uverbs/handlers.h"

#define HEADER_MAX 4096
#define METHOD_MAX_ATTRIBUTES 8
#define ATTRIBUTES(...)                                                        \
	.attributes = { __VA_ARGS__ },                                         \
	.attribute_count = ARRAY_SIZE(((const int[]){ __VA_ARGS__ }))

struct method {
	uint16_t object;
	uint16_t id;
	int (*handle)(struct call *call);
	uint16_t attributes[METHOD_MAX_ATTRIBUTES];
	unsigned int attribute_count;
	/* It does not need a context on a working device, or checks itself. */
	bool always;
	/* It works in a forked child too, or checks itself. */
	bool inherited;
};

/* For a method that is not here, libibverbs falls back to a command. */
static const struct method methods[] = {
	{ UVERBS_OBJECT_DEVICE, UVERBS_METHOD_INVOKE_WRITE, method_invoke_write,
	  ATTRIBUTES(UVERBS_ATTR_CORE_IN, UVERBS_ATTR_CORE_OUT,
		     UVERBS_ATTR_WRITE_CMD, UVERBS_ATTR_UHW_IN,
		     UVERBS_ATTR_UHW_OUT),
	  .always = true, .inherited = true },
	{ UVERBS_OBJECT_DEVICE, UVERBS_METHOD_QUERY_GID_ENTRY,
	  method_query_gid_entry,
	  ATTRIBUTES(UVERBS_ATTR_QUERY_GID_ENTRY_PORT,
		     UVERBS_ATTR_QUERY_GID_ENTRY_GID_INDEX,
		     UVERBS_ATTR_QUERY_GID_ENTRY_FLAGS,
		     UVERBS_ATTR_QUERY_GID_ENTRY_RESP_ENTRY) },
	{ UVERBS_OBJECT_DEVICE, UVERBS_METHOD_QUERY_GID_TABLE,
	  method_query_gid_table,
	  ATTRIBUTES(UVERBS_ATTR_QUERY_GID_TABLE_ENTRY_SIZE,
		     UVERBS_ATTR_QUERY_GID_TABLE_FLAGS,
		     UVERBS_ATTR_QUERY_GID_TABLE_RESP_ENTRIES,
		     UVERBS_ATTR_QUERY_GID_TABLE_RESP_NUM_ENTRIES) },
	{ UVERBS_OBJECT_COUNTERS, UVERBS_METHOD_COUNTERS_CREATE,
	  method_create_counters,
	  ATTRIBUTES(UVERBS_ATTR_CREATE_COUNTERS_HANDLE) },
	{ UVERBS_OBJECT_COUNTERS, UVERBS_METHOD_COUNTERS_DESTROY,
	  method_destroy_counters,
	  ATTRIBUTES(UVERBS_ATTR_DESTROY_COUNTERS_HANDLE), .always = true },
	{ UVERBS_OBJECT_COUNTERS, UVERBS_METHOD_COUNTERS_READ,
	  method_read_counters,
	  ATTRIBUTES(UVERBS_ATTR_READ_COUNTERS_HANDLE,
		     UVERBS_ATTR_READ_COUNTERS_BUFF,
		     UVERBS_ATTR_READ_COUNTERS_FLAGS) },
	{ MLX5_IB_OBJECT_UAR, MLX5_IB_METHOD_UAR_OBJ_ALLOC, method_alloc_uar,
	  ATTRIBUTES(MLX5_IB_ATTR_UAR_OBJ_ALLOC_HANDLE,
		     MLX5_IB_ATTR_UAR_OBJ_ALLOC_TYPE,
		     MLX5_IB_ATTR_UAR_OBJ_ALLOC_MMAP_OFFSET,
		     MLX5_IB_ATTR_UAR_OBJ_ALLOC_MMAP_LENGTH,
		     MLX5_IB_ATTR_UAR_OBJ_ALLOC_PAGE_ID) },
	{ MLX5_IB_OBJECT_UAR, MLX5_IB_METHOD_UAR_OBJ_DESTROY,
	  method_destroy_uar, ATTRIBUTES(MLX5_IB_ATTR_UAR_OBJ_DESTROY_HANDLE),
	  .always = true },
	{ UVERBS_OBJECT_MR, UVERBS_METHOD_ADVISE_MR, method_advise_mr,
	  ATTRIBUTES(UVERBS_ATTR_ADVISE_MR_PD_HANDLE,
		     UVERBS_ATTR_ADVISE_MR_ADVICE, UVERBS_ATTR_ADVISE_MR_FLAGS,
		     UVERBS_ATTR_ADVISE_MR_SGE_LIST) },
	{ UVERBS_OBJECT_DM, UVERBS_METHOD_DM_ALLOC, method_alloc_dm,
	  ATTRIBUTES(UVERBS_ATTR_ALLOC_DM_HANDLE, UVERBS_ATTR_ALLOC_DM_LENGTH,
		     UVERBS_ATTR_ALLOC_DM_ALIGNMENT,
		     MLX5_IB_ATTR_ALLOC_DM_RESP_START_OFFSET,
		     MLX5_IB_ATTR_ALLOC_DM_RESP_PAGE_INDEX,
		     MLX5_IB_ATTR_ALLOC_DM_REQ_TYPE),
	  .inherited = true },
	{ UVERBS_OBJECT_DM, UVERBS_METHOD_DM_FREE, method_free_dm,
	  ATTRIBUTES(UVERBS_ATTR_FREE_DM_HANDLE), .always = true,
	  .inherited = true },
	{ UVERBS_OBJECT_DM, MLX5_IB_METHOD_DM_QUERY, method_query_dm,
	  ATTRIBUTES(MLX5_IB_ATTR_QUERY_DM_REQ_HANDLE,
		     MLX5_IB_ATTR_QUERY_DM_RESP_START_OFFSET,
		     MLX5_IB_ATTR_QUERY_DM_RESP_PAGE_INDEX,
		     MLX5_IB_ATTR_QUERY_DM_RESP_LENGTH),
	  .inherited = true },
	{ UVERBS_OBJECT_MR, UVERBS_METHOD_DM_MR_REG, method_reg_dm_mr,
	  ATTRIBUTES(UVERBS_ATTR_REG_DM_MR_HANDLE, UVERBS_ATTR_REG_DM_MR_OFFSET,
		     UVERBS_ATTR_REG_DM_MR_LENGTH,
		     UVERBS_ATTR_REG_DM_MR_PD_HANDLE,
		     UVERBS_ATTR_REG_DM_MR_ACCESS_FLAGS,
		     UVERBS_ATTR_REG_DM_MR_DM_HANDLE,
		     UVERBS_ATTR_REG_DM_MR_RESP_LKEY,
		     UVERBS_ATTR_REG_DM_MR_RESP_RKEY) },
	{ UVERBS_OBJECT_DEVICE, UVERBS_METHOD_QUERY_CONTEXT,
	  method_query_context,
	  ATTRIBUTES(UVERBS_ATTR_QUERY_CONTEXT_NUM_COMP_VECTORS,
		     UVERBS_ATTR_QUERY_CONTEXT_CORE_SUPPORT,
		     MLX5_IB_ATTR_QUERY_CONTEXT_RESP_UCTX) },
	{ UVERBS_OBJECT_ASYNC_EVENT, UVERBS_METHOD_ASYNC_EVENT_ALLOC,
	  method_alloc_event_file,
	  ATTRIBUTES(UVERBS_ATTR_ASYNC_EVENT_ALLOC_FD_HANDLE) },
	{ UVERBS_OBJECT_PD, MLX5_IB_METHOD_PD_QUERY, method_query_pd,
	  ATTRIBUTES(MLX5_IB_ATTR_QUERY_PD_HANDLE,
		     MLX5_IB_ATTR_QUERY_PD_RESP_PDN) },
	{ UVERBS_OBJECT_MR, UVERBS_METHOD_QUERY_MR, method_query_mr,
	  ATTRIBUTES(UVERBS_ATTR_QUERY_MR_HANDLE,
		     UVERBS_ATTR_QUERY_MR_RESP_LKEY,
		     UVERBS_ATTR_QUERY_MR_RESP_RKEY,
		     UVERBS_ATTR_QUERY_MR_RESP_LENGTH,
		     UVERBS_ATTR_QUERY_MR_RESP_IOVA) },
};

struct ib_uverbs_attr *call_attribute(const struct call *call, uint16_t id)
{
	for (unsigned int i = 0; i < call->header->num_attrs; i++)
		if (call->header->attrs[i].attr_id == id)
			return &call->header->attrs[i];
	return NULL;
}

int call_read_number(const struct call *call, uint16_t id, uint64_t *value)
{
	const struct ib_uverbs_attr *attribute = call_attribute(call, id);

	/* A handle has no length. */
	if (!attribute || attribute->len % 4 || attribute->len > 8)
		return -EINVAL;
	*value = attribute->len == 4 ? *(const uint32_t *)&attribute->data
				     : attribute->data;
	return 0;
}

/* GCC would turn memcpy() and memset() into `rep`s, which are slow to start. */
static void copy_padded(uint8_t *to, size_t room, const void *from, size_t size)
{
	size = MIN(size, room);
	memmove(to, from, size);
	explicit_bzero(to + size, room - size);
}

void call_buffer_clear(struct call_buffer *buffer, size_t size)
{
	buffer->size = size;
	buffer->original = NULL;
	explicit_bzero(buffer->bytes, sizeof(buffer->bytes));
}

int call_read(const struct call *call, uint16_t id, struct call_buffer *buffer)
{
	const struct ib_uverbs_attr *attribute = call_attribute(call, id);

	if (!attribute) {
		call_buffer_clear(buffer, 0);
		return 0;
	}
	buffer->size = attribute->len;
	buffer->original = attribute->len <= sizeof(attribute->data)
				   ? (const void *)&attribute->data
				   : to_pointer(attribute->data);
	if (!buffer->original)
		return -EFAULT;
	copy_padded(buffer->bytes, sizeof(buffer->bytes), buffer->original,
		    buffer->size);
	return 0;
}

int call_write(const struct call *call, uint16_t id, const void *data,
	       size_t size)
{
	struct ib_uverbs_attr *attribute = call_attribute(call, id);
	uint8_t *to;

	if (!attribute)
		return -EINVAL;
	to = to_pointer(attribute->data);
	if (!to)
		return -EFAULT;
	copy_padded(to, attribute->len, data, size);
	attribute->flags |= UVERBS_ATTR_F_VALID_OUTPUT;
	return 0;
}

void *call_object(const struct call *call, uint16_t id, enum object_type type)
{
	uint64_t handle;

	return call_read_number(call, id, &handle)
		       ? NULL
		       : object_find(call->context, type, handle);
}

int call_write_handle(const struct call *call, uint16_t id,
		      struct object *object)
{
	struct ib_uverbs_attr *attribute = call_attribute(call, id);

	if (!attribute) {
		object_destroy(object, NULL);
		return -EINVAL;
	}
	attribute->data = object->handle;
	return 0;
}

/* The descriptor table may release a file, so it is used without the lock. */
int call_install(const struct call *call, struct file *file,
		 struct event_queue *queue, size_t event_size)
{
	int fd = event_queue_open(queue, event_size), err;

	engine_unlock();
	err = fd < 0 ? fd : call->files->install(fd, file);
	if (err && fd >= 0)
		close(fd);
	file_put(file);
	engine_lock();
	return err ? err : fd;
}

int call_destroy(struct call *call, uint16_t id, enum object_type type)
{
	uint64_t handle;

	if (call_read_number(call, id, &handle))
		return -EINVAL;
	return object_destroy_handle(call->context, type, handle, NULL);
}

static bool takes(const struct method *method, uint16_t id)
{
	for (unsigned int i = 0; i < method->attribute_count; i++)
		if (method->attributes[i] == id)
			return true;
	return false;
}

static int run(struct call *call, const struct method *method)
{
	for (unsigned int i = 0; i < call->header->num_attrs; i++) {
		const struct ib_uverbs_attr *attribute =
			&call->header->attrs[i];

		if (call_attribute(call, attribute->attr_id) != attribute)
			return -EINVAL;
		if ((attribute->flags & UVERBS_ATTR_F_MANDATORY) &&
		    !takes(method, attribute->attr_id))
			return -EPROTONOSUPPORT;
	}
	if (!method->always && (engine.failed || call->context->hca.failed))
		return -EIO;
	if (!method->always && !call->context->ready)
		return -EINVAL;
	return method->handle(call);
}

static const struct method *find(const struct ib_uverbs_ioctl_hdr *header)
{
	for (size_t i = 0; i < ARRAY_SIZE(methods); i++)
		if (methods[i].object == header->object_id &&
		    methods[i].id == header->method_id)
			return &methods[i];
	return NULL;
}

int call_method(struct call *call)
{
	const struct ib_uverbs_ioctl_hdr *header = call->header;
	const struct method *method = find(header);

	call->async_events = &call->context->async_events;
	if (header->length > HEADER_MAX ||
	    header->length != sizeof(*header) + header->num_attrs *
							sizeof(*header->attrs))
		return -EINVAL;
	if (header->reserved1 || header->reserved2)
		return -EPROTONOSUPPORT;
	if (header->driver_id != RDMA_DRIVER_MLX5)
		return -EINVAL;
	if (context_is_inherited(call->context) &&
	    !(method && method->inherited))
		return -EIO;
	return method ? run(call, method) : method_create_queue(call);
}
