/* Receive queues, a QP's own or shared. */
#pragma once

#include "adapter/cq.h"
#include "link/buffer.h"

struct receive_queue {
	/* The provider's ring and doorbell record. */
	uint8_t *entries;
	const __be32 *doorbell;
	/* A power of two, or 0 for no queue. */
	uint32_t count;
	uint32_t pd;
	uint8_t entry_shift;
	/* Each entry starts with 16 bytes that are not a scatter entry. */
	bool has_header;
	/* An SRQ: the headers link the entries into a list. */
	bool shared;
	uint16_t taken;
	uint16_t next;
	/* Raise an event when fewer than this are left. 0 is off. */
	uint16_t limit;
	struct event_source events;
};

static inline uint16_t receive_queue_depth(const struct receive_queue *queue)
{
	return queue->count
		       ? be32toh(load_acquire(queue->doorbell)) - queue->taken
		       : 0;
}

/* Take the next entry and return its index, or -1 when none is posted. */
int receive_queue_take(struct receive_queue *queue);

struct qp;

/* Resolve the first `length` bytes of an entry. With no `qp`, it is silent. */
enum work_error receive_queue_resolve(const struct receive_queue *queue,
				      uint16_t index, uint32_t length,
				      const struct qp *qp,
				      struct buffer *buffer);
/* Where those bytes go if its first scatter entry takes them all, else NULL. */
uint8_t *receive_queue_resolve_first(const struct receive_queue *queue,
				     uint16_t index, uint32_t length);
