/* A further file for async events, which ibv_import_device() asks for. */
#include "kernel/uverbs/handlers.h"

static void destroy_event_file(struct object *object, uint32_t *events_read)
{
	event_queue_close(&container_of(object, struct event_file, object)
				   ->listener.queue);
}

static void release_event_file(struct file *file)
{
	struct event_file *events = container_of(file, struct event_file, file);
	struct context *context = events->object.context;

	if (context_is_inherited(context))
		return;
	engine_lock();
	list_remove(&context->hca.listeners, &events->listener.node);
	if (!events->object.users)
		object_destroy(&events->object, NULL);
	engine_unlock();
	file_put(&context->file);
}

static const struct file_ops event_file_ops = { .release = release_event_file };

int method_alloc_event_file(struct call *call)
{
	struct ib_uverbs_attr *result =
		call_attribute(call, UVERBS_ATTR_ASYNC_EVENT_ALLOC_FD_HANDLE);
	struct context *context = call->context;
	struct event_file *events;
	int fd;

	if (!result)
		return -EINVAL;
	events = object_create(context, OBJECT_EVENT_FILE, sizeof(*events));
	if (!events)
		return -ENOMEM;
	events->object.destroy = destroy_event_file;
	events->file = (struct file){ .ops = &event_file_ops, .references = 1 };
	file_get(&context->file);
	list_append(&context->hca.listeners, &events->listener.node);
	fd = call_install(call, &events->file, &events->listener.queue,
			  sizeof(struct ib_uverbs_async_event_desc));
	result->data = MAX(fd, 0);
	return MIN(fd, 0);
}

static void put_unlocked(struct file *file)
{
	engine_unlock();
	file_put(file);
	engine_lock();
}

struct event_file *event_file_get(const struct call *call, uint16_t id)
{
	struct event_file *events;
	struct file *file;
	uint64_t fd;

	if (list_is_empty(&call->context->hca.listeners) ||
	    call_read_number(call, id, &fd))
		return NULL;
	engine_unlock();
	file = call->files->get((int)fd);
	engine_lock();
	if (!file)
		return NULL;
	events = container_of(file, struct event_file, file);
	if (file->ops == &event_file_ops &&
	    events->object.context == call->context)
		return events;
	put_unlocked(file);
	return NULL;
}

void event_file_put(struct event_file *events)
{
	if (events)
		put_unlocked(&events->file);
}
