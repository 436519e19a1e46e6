#include <pthread.h>

#include "ethernet.h"

struct object {
	enum object_kind kind;
	void *pointer;
	struct object *older;
};

static struct object *newest;

static void forget_objects(void)
{
	newest = NULL;
}

__attribute__((constructor)) static void forget_in_children(void)
{
	pthread_atfork(NULL, NULL, forget_objects);
}

void *keep(enum object_kind kind, void *pointer)
{
	struct object *object;

	if (!pointer)
		fail_msg("an object was refused: %s", strerror(errno));
	object = malloc(sizeof(*object));
	*object = (struct object){ kind, pointer, newest };
	newest = object;
	return pointer;
}

static int destroy(enum object_kind kind, void *pointer)
{
	switch (kind) {
	case OBJECT_CONTEXT:
		return ibv_close_device(pointer);
	case OBJECT_PD:
		return ibv_dealloc_pd(pointer);
	case OBJECT_MR:
		return ibv_dereg_mr(pointer);
	case OBJECT_CQ:
		return ibv_destroy_cq(pointer);
	case OBJECT_QP:
		return ibv_destroy_qp(pointer);
	case OBJECT_WQ:
		return ibv_destroy_wq(pointer);
	case OBJECT_TABLE:
		return ibv_destroy_rwq_ind_table(pointer);
	case OBJECT_COUNTERS:
		return ibv_destroy_counters(pointer);
	case OBJECT_FLOW:
		return ibv_destroy_flow(pointer);
	case OBJECT_WIRE:
		wire_stop(pointer);
		return 0;
	default:
		free(pointer);
		return 0;
	}
}

void discard(void *pointer)
{
	for (struct object **link = &newest, *object; (object = *link);
	     link = &object->older) {
		if (object->pointer != pointer)
			continue;
		assert_ok(destroy(object->kind, pointer));
		*link = object->older;
		free(object);
		return;
	}
	fail_msg("that object was not kept");
}

static void expect_quiet_queues(void)
{
	struct ibv_wc wc;

	for (struct object *object = newest; object; object = object->older) {
		const struct queue *queue = object->pointer;

		if (object->kind == OBJECT_QUEUE &&
		    ibv_poll_cq(ibv_cq_ex_to_cq(queue->cq), 1, &wc))
			fail_msg("queue %#x has a stray completion: %s, "
				 "%u bytes",
				 queue->number, ibv_wc_status_str(wc.status),
				 wc.byte_len);
	}
}

void finish(void)
{
	for (int i = 0; i < QUIET_MS; i++) {
		sleep_ms(1);
		expect_quiet_queues();
	}
	while (newest)
		discard(newest->pointer);
}

struct ibv_pd *another_pd(void)
{
	return keep(OBJECT_PD,
		    ibv_alloc_pd(keep(OBJECT_CONTEXT, open_context())));
}
