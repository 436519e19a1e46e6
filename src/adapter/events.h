/* Completion and async events, on their way to a descriptor that is read. */
#pragma once

#include <infiniband/verbs.h>
#include <rdma/ib_user_verbs.h>

#include "base/hidden_fd.h"
#include "base/list.h"

/* A pipe, so that read, poll, epoll and O_NONBLOCK need no emulation. */
struct event_queue {
	struct hidden_fd writer;
	/* For taking events back. It also rules out SIGPIPE. */
	struct hidden_fd reader;
	/* A completion event is the first 8 bytes of an async one. */
	size_t event_size;
	/* The events that the pipe has no room for, from `sent` to `size`. */
	uint8_t *backlog;
	size_t sent;
	size_t size;
	size_t capacity;
	struct list_node backlogged_node;
};

/* An object's events on one queue. */
struct event_source {
	/* With NULL, its events go nowhere. */
	struct event_queue *queue;
	/* How the program knows the object. */
	uint64_t cookie;
	uint32_t raised;
};

/* Returns the program's end, which the caller owns, or -errno. */
int event_queue_open(struct event_queue *queue, size_t event_size);
void event_queue_close(struct event_queue *queue);
/* Move backlogs into their pipes. Returns whether any event moved. */
bool event_queues_flush(void);

void event_raise(struct event_source *source, enum ibv_event_type type);
/* Take back the unread events. Returns how many the program has read. */
uint32_t event_source_close(struct event_source *source);
