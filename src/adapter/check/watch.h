/* What the files of this folder keep for each QP, and share. */
#pragma once

#include "adapter/check/check.h"
#include "adapter/qp.h"

struct watch {
	struct qp *qp;
	/*
	 * Send queue indexes. The program may not touch the memory of requests
	 * from `returned` up to `noticed`. Those before `finished` are over,
	 * but their completions are held back.
	 */
	uint16_t returned;
	uint16_t finished;
	uint16_t noticed;
	/* The last request before `noticed`. */
	uint16_t newest;
	/* READs and atomics among them. */
	uint16_t fetches;
	/* The receive queue's doorbell record, as last counted. */
	uint16_t receives_noticed;
	/* Bit n: a finding of kind n has been reported. */
	uint8_t reported;
	bool posts_through_verbs;
	/* See requests_defer_loss(). */
	bool lost_memory;
	/* What the QP had received before the newest request went. */
	uint32_t heard;
	/* Since when completions are held, and awaited by the program. Or 0. */
	uint64_t held_since;
	uint64_t awaited_since;
	struct list_node holding_node;
	/* By block of the send queue, for the request that starts there. */
	struct request_note {
		uint32_t sum;
		/* What the QP had received by then: see requests.c. */
		uint32_t heard;
		/* Its memory was all there when it was posted. */
		bool sound;
	} notes[];
};

/* Made at first use. NULL when there is no memory for it. */
struct watch *watch_of(struct qp *qp);

/* A QP reports each kind once, since its bugs repeat with every request. */
#define watch_report(watch, kind, format, ...)                                 \
	do {                                                                   \
		if (!((watch)->reported & 1U << (kind)))                       \
			check_report(kind, "QP %#x: " format,                  \
				     (watch)->qp->number, __VA_ARGS__);        \
		(watch)->reported |= 1U << (kind);                             \
	} while (0)

/* Parse the request at `index` as far as it goes. True if it has memory. */
static inline bool watch_parse(const struct watch *watch, uint16_t index,
			       struct wqe *wqe)
{
	return !wqe_parse(watch->qp, index, wqe) && !wqe->local;
}

/* Whether `index` is short of `end`, even in a ring that was scribbled on. */
static inline bool watch_is_before(const struct watch *watch, uint16_t index,
				   uint16_t end)
{
	return (uint16_t)(end - index - 1) < watch->qp->send_queue.count;
}

static inline bool wqe_is_signaled(const struct wqe *wqe)
{
	return wqe->control & MLX5_WQE_CTRL_CQ_UPDATE;
}

/* requests.c: take note of what has been posted since the last call. */
void requests_notice(struct watch *watch);
/* False if the program may know, without a completion, that it is over. */
bool requests_is_pending(struct watch *watch, const struct wqe *wqe);
/*
 * Memory has gone from under a pending request. Under a datagram, that can do
 * no more than lose it and fail the QP, and UCX does so just before it destroys
 * the QP. So true means that it is reported only if the QP is used again.
 */
bool requests_defer_loss(struct watch *watch);
/* The program posts to the QP, or waits for its completions. */
void requests_note_use(struct watch *watch);
/* At the next post or poll: by its completion, a reply may have excused it. */
void requests_verify_newest(void);
/* Give the oldest request's memory back. Sets `wqe` to that request. */
void requests_return_oldest(struct watch *watch, struct wqe *wqe,
			    bool verifies);

/* holding.c: write the completions that are held. */
void holding_release(struct watch *watch);

/* capacity.c: so many more completions will come to `cq`. */
void capacity_promise(struct watch *watch, struct cq *cq, uint16_t count);
/* The QP's outstanding requests will not complete after all. */
void capacity_retract(struct watch *watch);

/* regions.c: whether some of the buffer's pinned memory is gone. */
bool regions_have_hole(const struct buffer *buffer);
/* Whether it is the program's, and safe to read if the buffer has no hole. */
bool regions_can_read(const struct piece *piece);
/* Report a request that is outstanding and names the region. */
void regions_verify_unused(const struct memory_key *region);
/* Report the posted receives whose memory is gone. */
void regions_verify_receives(struct watch *watch);
