/*
 * The completer: takes acknowledgements and responses, completes requests in
 * order, and decides when to send again. Callers run the QP afterwards.
 */
#pragma once

#include "adapter/qp.h"

/* `receipt` is the peer's answer to `segment`, a request of this QP. */
void completer_take_receipt(struct qp *qp, const struct segment *segment,
			    uint32_t receipt);
/* A response or acknowledgement segment. It does not answer the arrival. */
void completer_take_response(struct qp *qp, const struct arrival *arrival);

/* `wqe`, the oldest request, is finished up to `psn`, perhaps to its end. */
void completer_settle(struct qp *qp, const struct wqe *wqe, uint32_t psn);
/* Complete the oldest request, which sends nothing. */
void completer_complete_local(struct qp *qp, const struct wqe *wqe);

/* Only the entry, for a request that is over. */
void completer_write_cqe(struct qp *qp, const struct wqe *wqe,
			 enum work_error error);

/* Fail the oldest request, and the QP or its send queue with it. */
void completer_fail(struct qp *qp, enum work_error error);
void completer_flush(struct qp *qp);

/* Start or act on a timed QP's timer. Returns when to call again, or 0. */
uint64_t completer_tick(struct qp *qp, uint64_t now);
