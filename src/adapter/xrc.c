#include "adapter/xrc.h"

#include "adapter/explain.h"

#define NO_PD UINT32_MAX

int xrc_srq_create(struct xrc_srq *srq)
{
	int slot = slots_insert(&engine.xrc_srqs, srq, SRQ_NUMBER_MAX);

	srq->number = slot + 1;
	return MIN(slot, 0);
}

void xrc_deselect(struct qp *qp)
{
	/* Never written: there is no request to complete. */
	static struct cq no_cq;

	qp->receives = &qp->own_receives;
	qp->send_cq = qp->receive_cq = &no_cq;
	qp->pd = NO_PD;
	qp->responder.has_receive = false;
}

void xrc_srq_destroy(struct xrc_srq *srq)
{
	slots_remove(&engine.xrc_srqs, srq->number - 1);
	list_for_each(struct qp, qp, &engine.xrc_targets, target_node)
		if (qp->receives == srq->queue)
			xrc_deselect(qp);
}

APART bool xrc_select(struct qp *qp, const struct segment *request)
{
	uint32_t number = segment_srq(request);
	const struct xrc_srq *srq = slots_get(&engine.xrc_srqs, number - 1);

	if (qp->xrc != XRC_TARGET || !(request->flags & SEGMENT_XRC))
		return qp_refuse(false, qp,
				 "got a request from QP %#x, but XRC requests "
				 "go from an XRC_SEND QP to an XRC_RECV QP",
				 request->source_qpn);
	if (!srq || srq->domain != qp->xrc_domain)
		return qp_refuse(false, qp,
				 "QP %#x asks for SRQ %#x, which this process "
				 "does not have in the QP's XRC domain",
				 request->source_qpn, number);
	if (qp->receives == srq->queue)
		return true;
	if (qp->responder.in_message || qp->responder.has_receive)
		return qp_refuse(false, qp,
				 "a message from QP %#x lost its SRQ midway",
				 request->source_qpn);
	qp->receives = srq->queue;
	qp->receive_cq = srq->cq;
	qp->user_index = srq->user_index;
	qp->pd = srq->queue->pd;
	return true;
}
