#include "kernel/uverbs/context.h"

#include <stdlib.h>

#include "kernel/uverbs/census.h"

struct slots object_handles;

static const struct object_kind {
	const char *name;
	uint32_t limit;
} kinds[OBJECT_TYPE_COUNT] = {
	[OBJECT_FLOW] = { "flow", SLOTS_MAX },
	[OBJECT_COUNTERS] = { "counters object", SLOTS_MAX },
	[OBJECT_QP] = { "QP", MAX_QPS },
	[OBJECT_OPENED_QP] = { "opened QP", MAX_QPS },
	[OBJECT_TABLE] = { "indirection table", MAX_INDIRECTION_TABLES },
	[OBJECT_WQ] = { "WQ", MAX_WQS },
	[OBJECT_SRQ] = { "SRQ", MAX_SRQS },
	[OBJECT_CQ] = { "CQ", MAX_CQS },
	[OBJECT_AH] = { "AH", MAX_AHS },
	[OBJECT_MR] = { "MR", MAX_MRS },
	[OBJECT_MW] = { "MW", MAX_MWS },
	[OBJECT_XRCD] = { "XRCD", MAX_XRCDS },
	[OBJECT_EVENT_FILE] = { "event file", SLOTS_MAX },
	[OBJECT_PD] = { "PD", MAX_PDS },
	[OBJECT_UAR] = { "UAR", SLOTS_MAX },
};

const char *object_type_name(enum object_type type)
{
	return kinds[type].name;
}

void *object_create(struct context *context, enum object_type type, size_t size)
{
	static uint32_t fork_count;
	struct object *object;
	int handle;

	if (context->object_counts[type] == kinds[type].limit)
		return refuse(NULL, "%s has %u %ss, which is its limit",
			      context->node->device, kinds[type].limit,
			      kinds[type].name);
	/* glibc's calloc() goes past the thread's cache, and takes a lock. */
	object = malloc(size);
	if (!object)
		return NULL;
	explicit_bzero(object, size);
	/* The fork may have caught another thread changing the free list. */
	if (fork_count != engine_fork_count)
		object_handles.free_count = 0;
	fork_count = engine_fork_count;
	handle = slots_insert(&object_handles, object, SLOTS_MAX);
	if (handle < 0) {
		free(object);
		return NULL;
	}
	object->context = context;
	object->handle = handle;
	object->type = type;
	context->object_counts[type]++;
	list_append(&context->objects[type], &object->node);
	return object;
}

void *object_find(const struct context *context, enum object_type type,
		  uint32_t handle)
{
	struct object *object = slots_get(&object_handles, handle);

	if (object && object->context == context && object->type == type)
		return object;
	return refuse(NULL, "this opening of %s has no %s with handle %u",
		      context->node->device, kinds[type].name, handle);
}

void object_use(struct object *user, unsigned int position, void *used)
{
	struct object **slot = &user->uses[position];

	if (*slot)
		(*slot)->users--;
	census_note_users(*slot);
	*slot = used;
	if (*slot)
		(*slot)->users++;
	census_note_users(*slot);
}

void object_destroy(struct object *object, uint32_t *events_read)
{
	uint32_t ignored[2];

	census_unlist(object);
	if (object->destroy)
		object->destroy(object, events_read ? events_read : ignored);
	for (unsigned int i = 0; i < OBJECT_MAX_USES; i++)
		object_use(object, i, NULL);
	object->context->object_counts[object->type]--;
	list_remove(&object->context->objects[object->type], &object->node);
	slots_remove(&object_handles, object->handle);
	free(object);
}

static enum object_type type_of_user(const struct object *used)
{
	for (unsigned int type = 0; type < used->type; type++)
		list_for_each(struct object, object,
			      &used->context->objects[type], node)
			for (unsigned int i = 0; i < OBJECT_MAX_USES; i++)
				if (object->uses[i] == used)
					return type;
	/* A table has too many WQs for `uses`, and only counts in `users`. */
	return OBJECT_TABLE;
}

int object_destroy_handle(struct context *context, enum object_type type,
			  uint32_t handle, uint32_t *events_read)
{
	struct object *object = object_find(context, type, handle);

	if (!object)
		return -ENOENT;
	if (object->users)
		return refuse(-EBUSY,
			      "%s %u is still in use, %u times: destroy its "
			      "%ss first",
			      kinds[type].name, handle, object->users,
			      kinds[type_of_user(object)].name);
	object_destroy(object, events_read);
	return 0;
}

void context_destroy_objects(struct context *context)
{
	for (unsigned int type = 0; type < OBJECT_TYPE_COUNT; type++)
		list_for_each(struct object, object, &context->objects[type],
			      node)
			object_destroy(object, NULL);
}
