/* Reading work requests from a send queue. */
#pragma once

#include "adapter/cq.h"
#include "adapter/key.h"
#include "adapter/limits.h"

/* The provider's ring of 64-byte blocks, and its doorbell record. */
struct send_queue {
	uint8_t *blocks;
	const __be32 *doorbell;
	/* A power of two, or 0 for no queue. */
	uint32_t count;
};

static inline uint16_t send_queue_posted(const struct send_queue *queue)
{
	return queue->count ? be32toh(load_acquire(queue->doorbell)) : 0;
}

/*
 * A request stays in the ring until its completion is polled, so it is parsed
 * again whenever it is needed, and a QP keeps nothing for each request.
 */
struct wqe {
	/* These five are set even when the request is malformed. */
	uint16_t index;
	uint16_t blocks;
	uint8_t opcode;
	/* MLX5_WQE_CTRL_*. */
	uint8_t control;
	uint8_t operation;

	/* The flags of the message's last segment. */
	uint8_t ending;
	/* It sends nothing, and completes when its turn comes. */
	bool local;
	uint32_t length;
	uint32_t immediate;
	/* Each is NULL unless the request has it. */
	const __be32 *srq;
	const struct mlx5_wqe_av *address;
	const struct mlx5_wqe_eth_seg *ethernet;
	const struct mlx5_wqe_raddr_seg *remote;
	const struct mlx5_wqe_atomic_seg *atomic;
	const uint8_t *data;
	const uint8_t *end;
	/* For a request that wraps round the ring. */
	_Alignas(16) uint8_t unwrapped[MAX_SEND_WQE_SIZE];
};

struct qp;

/* Only the first five fields, unchecked. */
void wqe_skim(const struct qp *qp, uint16_t index, struct wqe *wqe);
enum work_error wqe_parse(const struct qp *qp, uint16_t index, struct wqe *wqe);
/*
 * Finish parsing a plain QP's skimmed request, which does not fetch. Returns
 * its payload if that is in one piece and all is well, and otherwise NULL.
 */
const uint8_t *wqe_parse_plain(const struct qp *qp, struct wqe *wqe);

/*
 * Append the request's local memory to `buffer`. On an error, what came before
 * the fault is there, and `culprit` says what was asked of which key.
 */
enum work_error wqe_resolve(const struct qp *qp, const struct wqe *wqe,
			    struct buffer *buffer, struct key_use *culprit);

/*
 * Start loading the first bytes of the frame after `wqe`'s, if one is posted.
 */
void wqe_prefetch_next_frame(const struct qp *qp, const struct wqe *wqe);

static inline bool wqe_fetches(const struct wqe *wqe)
{
	return wqe->operation >= OP_READ;
}
