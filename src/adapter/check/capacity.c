/*
 * Whether a CQ could overrun: it has to hold a completion for each receive and
 * each signaled request that is outstanding, however late the program polls.
 * What an SRQ or a flush adds is not foreseen, so the count errs low.
 */
#include "adapter/check/watch.h"

void capacity_promise(struct watch *watch, struct cq *cq, uint16_t count)
{
	uint32_t outstanding;

	if ((int32_t)(cq->produced - cq->promised) > 0)
		cq->promised = cq->produced;
	cq->promised += count;
	outstanding = cq->promised - cq->produced + cq_backlog(cq);
	if (outstanding > cq->ring.count && !cq->ignores_overrun)
		watch_report(watch, FINDING_CQ,
			     "%u completions are due on a CQ of %u entries, "
			     "which overruns if they come before the next poll",
			     outstanding, cq->ring.count - 1);
}

void capacity_retract(struct watch *watch)
{
	struct qp *qp = watch->qp;
	struct wqe wqe;

	while (watch_is_before(watch, watch->returned, watch->noticed)) {
		requests_return_oldest(watch, &wqe, false);
		qp->send_cq->promised -= wqe_is_signaled(&wqe);
	}
	if (qp->own_receives.count)
		qp->receive_cq->promised -=
			receive_queue_depth(&qp->own_receives) +
			qp->responder.has_receive;
}

void check_posted_receive(struct qp *qp)
{
	const struct receive_queue *queue = &qp->own_receives;
	uint16_t depth = receive_queue_depth(queue);
	uint16_t posted = queue->taken + depth, fresh;
	struct watch *watch = watch_of(qp);

	if (!watch || !queue->count)
		return;
	/* The thread may have completed some of them already. */
	fresh = posted - watch->receives_noticed;
	watch->receives_noticed = posted;
	capacity_promise(watch, qp->receive_cq, MIN(fresh, depth));
}
