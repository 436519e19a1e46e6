/* Device memory: pages of the device's own file, which the provider maps. */
#include <inttypes.h>
#include <rdma/mlx5_user_ioctl_cmds.h>

#include "kernel/uverbs/handlers.h"

#define BLOCK_SIZE 64
#define MAX_LOG_ALIGNMENT 12

/* Each starts a page, as in Linux. */
struct user_dm {
	struct object object;
	uint32_t length;
	uint16_t page;
};

static uint32_t pages_for(uint64_t length)
{
	return howmany(length, getpagesize());
}

static uint8_t *start_of(const struct user_dm *dm)
{
	return device_memory_of(dm->object.context) +
	       (size_t)dm->page * getpagesize();
}

/* The first of enough free pages, or -ENOMEM. */
static int find_room(const struct context *context, uint64_t length)
{
	bool taken[DEVICE_MEMORY_PAGES] = { 0 };
	uint64_t used = 0;
	uint32_t run = 0;

	list_for_each(struct user_dm, dm, &context->objects[OBJECT_DM],
		      object.node) {
		memset(taken + dm->page, true, pages_for(dm->length));
		used += ALIGN_UP(dm->length, BLOCK_SIZE);
	}
	for (int page = 0;
	     page < DEVICE_MEMORY_PAGES && length <= MAX_DEVICE_MEMORY - used;
	     page++) {
		run = taken[page] ? 0 : run + 1;
		if (run == pages_for(length))
			return page + 1 - (int)run;
	}
	return refuse(-ENOMEM,
		      "%s has no room for %" PRIu64 " bytes of device memory: "
		      "%" PRIu64 " of %u are taken, in %u pieces",
		      context->node->device, length, used, MAX_DEVICE_MEMORY,
		      context->object_counts[OBJECT_DM]);
}

int method_alloc_dm(struct call *call)
{
	uint64_t length, alignment, type = MLX5_IB_UAPI_DM_TYPE_MEMIC;
	struct user_dm *dm;
	int page;

	call_read_number(call, MLX5_IB_ATTR_ALLOC_DM_REQ_TYPE, &type);
	if (type != MLX5_IB_UAPI_DM_TYPE_MEMIC)
		return -EOPNOTSUPP;
	if (call_read_number(call, UVERBS_ATTR_ALLOC_DM_LENGTH, &length) ||
	    call_read_number(call, UVERBS_ATTR_ALLOC_DM_ALIGNMENT, &alignment))
		return -EINVAL;
	if (!length || alignment > MAX_LOG_ALIGNMENT)
		return refuse(-EINVAL,
			      "device memory needs a length, and a "
			      "log_align_req of %u at the most",
			      MAX_LOG_ALIGNMENT);
	page = find_room(call->context, length);
	if (page < 0)
		return page;
	if (call_write(call, MLX5_IB_ATTR_ALLOC_DM_RESP_START_OFFSET, "", 0) ||
	    call_write_value(call, MLX5_IB_ATTR_ALLOC_DM_RESP_PAGE_INDEX,
			     uint16_t, page))
		return -EINVAL;
	dm = object_create(call->context, OBJECT_DM, sizeof(*dm));
	if (!dm)
		return -ENOMEM;
	dm->length = length;
	dm->page = page;
	memset(start_of(dm), 0, length);
	return call_write_handle(call, UVERBS_ATTR_ALLOC_DM_HANDLE,
				 &dm->object);
}

int method_free_dm(struct call *call)
{
	return call_destroy(call, UVERBS_ATTR_FREE_DM_HANDLE, OBJECT_DM);
}

int method_query_dm(struct call *call)
{
	const struct user_dm *dm =
		call_object(call, MLX5_IB_ATTR_QUERY_DM_REQ_HANDLE, OBJECT_DM);

	if (!dm)
		return -ENOENT;
	if (call_write(call, MLX5_IB_ATTR_QUERY_DM_RESP_START_OFFSET, "", 0) ||
	    call_write_value(call, MLX5_IB_ATTR_QUERY_DM_RESP_PAGE_INDEX,
			     uint16_t, dm->page))
		return -EINVAL;
	return call_write_value(call, MLX5_IB_ATTR_QUERY_DM_RESP_LENGTH,
				uint64_t, dm->length);
}

int method_reg_dm_mr(struct call *call)
{
	struct user_dm *dm =
		call_object(call, UVERBS_ATTR_REG_DM_MR_DM_HANDLE, OBJECT_DM);
	const struct object *pd =
		call_object(call, UVERBS_ATTR_REG_DM_MR_PD_HANDLE, OBJECT_PD);
	struct memory_key region = { 0 };
	uint64_t offset, access;
	struct user_mr *mr;
	int err;

	if (!dm || !pd)
		return -ENOENT;
	if (call_read_number(call, UVERBS_ATTR_REG_DM_MR_OFFSET, &offset) ||
	    call_read_number(call, UVERBS_ATTR_REG_DM_MR_LENGTH,
			     &region.length) ||
	    call_read_number(call, UVERBS_ATTR_REG_DM_MR_ACCESS_FLAGS,
			     &access) ||
	    !(access & IBV_ACCESS_ZERO_BASED) ||
	    region_set_access(&region, access))
		return -EINVAL;
	if (offset > dm->length || region.length > dm->length - offset)
		return refuse(-EINVAL,
			      "%" PRIu64 " bytes at %" PRIu64
			      " reach past %u bytes of device memory",
			      region.length, offset, dm->length);
	region.pd = pd->handle;
	region.address = (uintptr_t)start_of(dm) + offset;
	err = region_create(call, &region, &mr);
	if (err)
		return err;
	object_use(&mr->object, 1, dm);
	call_write_value(call, UVERBS_ATTR_REG_DM_MR_RESP_LKEY, uint32_t,
			 mr->region.key);
	call_write_value(call, UVERBS_ATTR_REG_DM_MR_RESP_RKEY, uint32_t,
			 mr->region.key);
	return call_write_handle(call, UVERBS_ATTR_REG_DM_MR_HANDLE,
				 &mr->object);
}
