/* The receive that a QP's responder holds, from taking it to completing it. */
#pragma once

#include "adapter/paging.h"
#include "adapter/qp.h"

/* What a receive completion says besides the segment's own fields. */
struct receive_source {
	uint16_t lid;
	uint8_t path_bits;
	uint8_t service_level;
	bool has_grh;
};

/* Hold a receive, unless one is held already. False when none is posted. */
static inline bool receive_take(struct qp *qp)
{
	struct responder *responder = &qp->responder;
	int index;

	if (responder->has_receive)
		return true;
	index = receive_queue_take(qp->receives);
	responder->has_receive = index >= 0;
	responder->receive_index = index;
	return responder->has_receive;
}

/* The held receive up to `end`, made ready to be written from `from`. */
static inline enum work_error receive_resolve(struct qp *qp, uint32_t from,
					      uint32_t end,
					      struct buffer *buffer)
{
	enum work_error error = receive_queue_resolve(
		qp->receives, qp->responder.receive_index, end, qp, buffer);

	if (unlikely(endpoint.fault_kinds & KINDS(COMPLETION)) && !error)
		error = faults_fail_receive(qp);
	if (likely(!error) && !page_in((struct paging){ qp, "a receive", true },
				       buffer, from, end))
		return WORK_RECEIVE_LKEY;
	return error;
}

/* Begin the held receive's CQE, as cq_open_entry() does. */
struct mlx5_cqe64 *receive_open_entry(struct qp *qp);
/* `last` ended a message of `length` bytes. */
void receive_complete(struct qp *qp, const struct segment *last,
		      uint32_t length, const struct receive_source *source);
/* Fail the held receive, and then the QP. */
void receive_fail(struct qp *qp, enum work_error error);
/* Flush the held receive, and all of the QP's own queue. */
void receive_flush(struct qp *qp, enum work_error error);

/*
 * An unreliable message has found no receive. Returns true to leave it in the
 * ring for now, because the program is only behind with its completions.
 */
bool receive_is_behind(struct qp *qp);

/* The same, before trying to take a receive. */
static inline bool receive_is_due(struct qp *qp)
{
	return !receive_queue_depth(qp->receives) && receive_is_behind(qp);
}
