#include "adapter/shipping.h"

#include "adapter/requester.h"
#include "link/transit.h"

/* A long message is acknowledged each time that it has grown by 64 packets. */
#define ACK_INTERVAL_SHIFT 6
/* Each early try waits twice as long as the one before. */
#define EARLY_TIMEOUT (64 * MICROSECOND)
#define EARLY_TRIES 4
#define GAP_MEMORY_PSNS 65536

static struct shipment shipment_of(const struct qp *qp, struct peer *peer,
				   struct segment *segment,
				   const struct buffer *buffer)
{
	const struct qp_attributes *attributes = &qp->attributes;

	return (struct shipment){
		.path = qp->path,
		.peer = peer,
		.segment = segment,
		.buffer = buffer,
		.service_level = attributes->service_level,
		.traffic_class = attributes->traffic_class,
		.hop_limit = attributes->hop_limit,
		.flow_label = attributes->flow_label,
		.msn = qp->responder.messages,
	};
}

APART enum shipped shipping_send(struct qp *qp, struct peer *peer,
				 struct segment *segment,
				 const struct buffer *buffer, uint32_t offset,
				 unsigned int flags)
{
	struct shipment shipment = shipment_of(qp, peer, segment, buffer);

	shipment.offset = offset;
	shipment.flags = flags;
	return intercept_send(&shipment);
}

APART void shipping_show_multicast(const struct qp *qp,
				   const struct segment *segment,
				   const struct buffer *payload)
{
	struct segment copy = *segment;
	struct shipment shipment = shipment_of(qp, NULL, &copy, payload);

	intercept_multicast(&shipment);
}

APART bool shipping_acknowledge(const struct qp *qp, struct peer *peer,
				struct segment *ack)
{
	struct shipment shipment;
	struct buffer nothing;

	buffer_clear(&nothing);
	shipment = shipment_of(qp, peer, ack, &nothing);
	return intercept_receipt(&shipment);
}

static bool is_due_an_ack(const struct qp *qp, const struct segment *request)
{
	unsigned int shift = request->mtu_shift + ACK_INTERVAL_SHIFT;
	uint32_t after = qp->responder.received;
	uint32_t before = after - MIN(after, request->length);

	return request->operation < OP_READ &&
	       before >> shift != after >> shift;
}

struct segment shipping_ack_for(const struct qp *qp,
				const struct segment *request, uint32_t receipt)
{
	struct segment ack = qp_segment(qp, OP_ACKNOWLEDGE, receipt);

	ack.flags = SEGMENT_FIRST | SEGMENT_LAST | (qp->xrc ? SEGMENT_XRC : 0);
	ack.syndrome = receipt >> 24;
	if (receipt == RECEIPT_ACKNOWLEDGED) {
		ack.syndrome = SYNDROME_ACK;
		ack.psn = request->psn + segment_packets(request) - 1;
	}
	return ack;
}

APART uint32_t shipping_answer(struct qp *qp, const struct arrival *arrival,
			       uint32_t receipt, bool is_packet)
{
	const struct segment *request = &arrival->segment;
	struct segment ack = shipping_ack_for(qp, request, receipt);

	if (!is_packet) {
		if (!qp->path->lossy)
			return receipt;
		/* A receipt must not say what no packet has said. */
		if (receipt == RECEIPT_SILENT || !is_due_an_ack(qp, request))
			return RECEIPT_SILENT;
		path_count_acknowledgement(qp->path);
	}
	return shipping_acknowledge(qp, arrival->peer, &ack) ? receipt
							     : RECEIPT_SILENT;
}

/* Its packets have just gone into the ring, where its timer does not count. */
static void resume(uint32_t qpn)
{
	struct qp *qp = qp_find(qpn);

	if (!qp)
		return;
	if (qp->service == SERVICE_RC && qp_takes_packets(qp) && qp_peer(qp))
		qp->requester.ring_mark = qp->peer->out.head;
	qp_run(qp);
}

APART void shipping_run(uint64_t now)
{
	transit_run(now, resume);
}

APART void shipping_note_gap(struct qp *qp)
{
	qp->requester.recovery.had_gap = true;
	qp->requester.recovery.gap = qp->requester.settled;
}

/* Where packets are merely late, sending them again would only add to them. */
static bool may_try_early(struct qp *qp)
{
	struct recovery *recovery = &qp->requester.recovery;

	if (recovery->psn != qp->requester.settled) {
		recovery->psn = qp->requester.settled;
		recovery->tries = 0;
	}
	return recovery->had_gap &&
	       recovery->psn - recovery->gap < GAP_MEMORY_PSNS &&
	       recovery->tries < EARLY_TRIES && qp->path->lossy && qp->peer &&
	       !(endpoint.fault_kinds & (KINDS(DELAY) | KINDS(RATE)));
}

APART uint64_t shipping_timeout(struct qp *qp, uint64_t timeout)
{
	timeout = endpoint_scale(timeout);
	return may_try_early(qp)
		       ? MIN(timeout,
			     EARLY_TIMEOUT << qp->requester.recovery.tries)
		       : timeout;
}

APART bool shipping_excuses_timeout(struct qp *qp)
{
	struct requester *requester = &qp->requester;

	if (transit_has_waiting(qp->number))
		return true;
	if (!may_try_early(qp)) {
		if (qp->hca->ethernet && !requester->retries_used)
			qp_count(qp, COUNTER_ROCE_ADP_RETRANS);
		return false;
	}
	/* The answer may be among what is yet to be looked at. */
	if (qp->peer->in.ring && inbound_has_work(qp->peer))
		return true;
	qp_count(qp, qp->hca->ethernet ? COUNTER_ROCE_ADP_RETRANS
				       : COUNTER_LOCAL_ACK_TIMEOUT_ERR);
	requester->recovery.tries++;
	requester_go_back(qp, requester->settled);
	return true;
}
