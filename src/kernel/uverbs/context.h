/*
 * An open uverbs device and the objects made through it.
 * The engine's lock covers both.
 */
#pragma once

#include <errno.h>

#include "adapter/qp.h"
#include "base/log.h"
#include "kernel/file.h"

/* In the order in which closing the device destroys them: users first. */
enum object_type {
	OBJECT_FLOW,
	OBJECT_COUNTERS,
	OBJECT_OPENED_QP,
	OBJECT_QP,
	OBJECT_TABLE,
	OBJECT_WQ,
	OBJECT_SRQ,
	OBJECT_CQ,
	OBJECT_AH,
	OBJECT_MW,
	OBJECT_MR,
	OBJECT_XRCD,
	OBJECT_PD,
	OBJECT_UAR,
	OBJECT_EVENT_FILE,
	OBJECT_TYPE_COUNT,
};

struct context {
	struct file file;
	const struct node *node;
	/* `engine_fork_count` in the process that opened it. */
	uint32_t fork_count;
	/* GET_CONTEXT has succeeded. */
	bool ready;
	struct hca hca;
	uint32_t census_index;
	struct event_queue async_events;
	/* The pages that the provider maps: see device.c. */
	uint8_t *registers;
	struct list objects[OBJECT_TYPE_COUNT];
	uint32_t object_counts[OBJECT_TYPE_COUNT];
};

/* Its last is the file that its async events go to, if not the usual one. */
#define OBJECT_MAX_USES 5

/* The first member of every object. */
struct object {
	struct context *context;
	uint32_t handle;
	enum object_type type;
	/* How many objects use this one, and the ones that it uses. */
	uint32_t users;
	struct object *uses[OBJECT_MAX_USES];
	/* Undoes the creation, or NULL. Fills in the events that were read. */
	void (*destroy)(struct object *object, uint32_t *events_read);
	struct list_node node;
};

/* Handles are numbered for the whole process. */
extern struct slots object_handles;

static inline bool context_is_inherited(const struct context *context)
{
	return context->fork_count != engine_fork_count;
}

const char *object_type_name(enum object_type type);
/* A zeroed object of `size` bytes with a handle, or NULL at the limit. */
void *object_create(struct context *context, enum object_type type,
		    size_t size);
/* Returns NULL, having said so, unless `handle` is one of that type here. */
void *object_find(const struct context *context, enum object_type type,
		  uint32_t handle);
/* `user` keeps `used`, which may be NULL, from being destroyed. */
void object_use(struct object *user, unsigned int position, void *used);
/* `events_read` has room for two counts. */
void object_destroy(struct object *object, uint32_t *events_read);
/* The same for a command: -ENOENT or -EBUSY when it cannot be. */
int object_destroy_handle(struct context *context, enum object_type type,
			  uint32_t handle, uint32_t *events_read);
void context_destroy_objects(struct context *context);
