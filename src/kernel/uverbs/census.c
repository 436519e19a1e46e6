#include "kernel/uverbs/census.h"

#include <stdio.h>

static struct census *own_census(void)
{
	return census_of(endpoint.home);
}

static void erase(struct census_object *record)
{
	union census_tag tag = { .version = record->tag.version + 1 };

	store_relaxed(&record->tag.word, tag.word);
	__atomic_thread_fence(__ATOMIC_RELEASE);
}

/* Fill in `table[index]`, and raise `end` past it. */
static void publish(struct census_object *table, uint32_t index, uint32_t *end,
		    const struct census_object *content)
{
	struct census_object *record = &table[index];
	union census_tag tag = content->tag;

	erase(record);
	memcpy(&record->port, &content->port,
	       sizeof(*record) - offsetof(struct census_object, port));
	tag.version = record->tag.version;
	store_release(&record->tag.word, tag.word);
	if (index >= *end)
		store_release(end, index + 1);
}

void census_list_context(struct context *context)
{
	struct census *census = own_census();
	uint32_t index = 0;

	if (!census->context_end)
		snprintf(census->command, sizeof(census->command), "%s",
			 program_invocation_short_name);
	while (index < CENSUS_CONTEXTS && census->contexts[index].tag.kind)
		index++;
	context->census_index = index;
	if (index < CENSUS_CONTEXTS)
		publish(census->contexts, index, &census->context_end,
			&(struct census_object){ .tag.kind = CENSUS_CONTEXT,
						 .port = context->hca.port,
						 .context = index });
}

void census_unlist_context(const struct context *context)
{
	if (context->census_index < CENSUS_CONTEXTS)
		erase(&own_census()->contexts[context->census_index]);
}

static void list(const struct object *object, struct census_object content)
{
	struct census *census = own_census();

	content.port = object->context->hca.port;
	content.context = object->context->census_index;
	content.users = object->users;
	if (object->handle < CENSUS_OBJECTS)
		publish(census->objects, object->handle, &census->object_end,
			&content);
}

static uint32_t handle_of(const struct object *object)
{
	return object ? object->handle : CENSUS_NONE;
}

void census_list_pd(const struct object *pd)
{
	list(pd, (struct census_object){ .tag.kind = CENSUS_PD });
}

void census_list_mr(const struct object *mr, const struct memory_key *region)
{
	list(mr, (struct census_object){ .tag.kind = CENSUS_MR,
					 .pd = region->pd,
					 .number = region->key,
					 .length = region->length });
}

void census_list_cq(const struct object *object, const struct cq *cq)
{
	list(object, (struct census_object){ .tag.kind = CENSUS_CQ,
					     .number = cq->ring.count - 1 });
}

void census_list_srq(const struct object *srq, uint8_t type, uint32_t pd,
		     const struct object *cq)
{
	list(srq, (struct census_object){ .tag = { { CENSUS_SRQ, type } },
					  .pd = pd,
					  .queue = handle_of(cq) });
}

void census_list_qp(const struct object *object, const struct qp *qp,
		    uint8_t type, const struct object *srq)
{
	list(object,
	     (struct census_object){
		     .tag = { { qp->is_work_queue ? CENSUS_WQ : CENSUS_QP,
				type } },
		     .pd = qp->pd,
		     .number = qp->number,
		     .slot = qp->census ? qp->slot : CENSUS_NONE,
		     .queue = handle_of(srq),
	     });
}

void census_note_users(const struct object *object)
{
	struct census *census = own_census();

	if (object && object->handle < census->object_end)
		store_relaxed(&census->objects[object->handle].users,
			      object->users);
}

void census_unlist(const struct object *object)
{
	struct census *census = own_census();

	if (object->handle < census->object_end)
		erase(&census->objects[object->handle]);
}
