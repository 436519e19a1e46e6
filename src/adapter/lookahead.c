#include "adapter/lookahead.h"

#include "adapter/paging.h"
#include "adapter/responder.h"

#define WHOLE_MESSAGE (SEGMENT_FIRST | SEGMENT_LAST)
/* Taking one of these changes what the next may touch. */
#define UNFORESEEABLE (SEGMENT_INVALIDATE | SEGMENT_XRC)
#define BATCH_BYTES (512 * KIB)

/* The QP as it will be once the messages so far have been taken. */
struct forecast {
	struct qp *qp;
	uint32_t psn;
	/* Of the next receive, or of the next request in the send queue. */
	uint16_t index;
};

static bool place_send(struct forecast *forecast, const struct segment *segment,
		       struct buffer *place)
{
	const struct receive_queue *queue = forecast->qp->receives;

	return !queue->shared &&
	       (uint16_t)(forecast->index - queue->taken) <
		       receive_queue_depth(queue) &&
	       !receive_queue_resolve(queue, forecast->index++, segment->length,
				      NULL, place);
}

static bool place_write(const struct qp *qp, const struct segment *segment,
			struct buffer *place)
{
	uint8_t *start = responder_place_write(qp, segment);

	buffer_set(place, start, segment->length, segment->remote.key);
	return start;
}

static bool place_response(struct forecast *forecast,
			   const struct segment *segment, struct buffer *place)
{
	const struct qp *qp = forecast->qp;
	struct key_use culprit;
	struct wqe wqe;

	if (forecast->psn == qp->requester.sent ||
	    wqe_parse(qp, forecast->index, &wqe) || wqe.operation != OP_READ ||
	    wqe.length != segment->length)
		return false;
	forecast->index += wqe.blocks;
	buffer_clear(place);
	return !wqe_resolve(qp, &wqe, place, &culprit);
}

/* Where the message will go, in one piece, or NULL if that is not certain. */
static uint8_t *foresee(struct forecast *forecast,
			const struct segment *segment)
{
	struct qp *qp = forecast->qp;
	struct buffer place;
	bool placed = false;

	if ((segment->flags & (WHOLE_MESSAGE | UNFORESEEABLE)) !=
		    WHOLE_MESSAGE ||
	    segment->psn != (forecast->psn & PSN_MASK) ||
	    segment->mtu_shift != qp->attributes.mtu_shift)
		return NULL;
	if (segment->operation == OP_SEND)
		placed = place_send(forecast, segment, &place);
	else if (segment->operation == OP_WRITE)
		placed = place_write(qp, segment, &place);
	else if (segment->operation == OP_READ_RESPONSE)
		placed = place_response(forecast, segment, &place);
	forecast->psn += segment_packets(segment);
	return placed && place.count == 1 && !paging_applies(&place)
		       ? place.pieces[0].start
		       : NULL;
}

/* Returns false unless the QP is between messages, with nothing amiss. */
static bool begin(struct qp *qp, const struct segment *segment,
		  struct forecast *forecast)
{
	const struct requester *requester = &qp->requester;
	const struct responder *responder = &qp->responder;

	if (segment->operation == OP_READ_RESPONSE) {
		*forecast = (struct forecast){ qp, requester->done.psn,
					       requester->done.index };
		return requester->settled == requester->done.psn;
	}
	*forecast = (struct forecast){ qp, qp->gate->sequence.expected_psn,
				       qp->receives->taken };
	return !responder->in_message && !responder->has_receive &&
	       !responder->refusal.syndrome;
}

static bool is_like(const struct arrival *arrival, const struct arrival *first)
{
	const struct segment *a = &arrival->segment, *b = &first->segment;

	return arrival->loan.key == first->loan.key &&
	       a->operation == b->operation && a->dest_qpn == b->dest_qpn &&
	       a->source_qpn == b->source_qpn && a->dest_port == b->dest_port &&
	       a->pkey == b->pkey;
}

/* Equal ranges are cut alike, so each byte still has its writes in order. */
static bool overlaps(const struct arrival *arrivals, uint8_t *const *places,
		     uint32_t last)
{
	uint32_t length = arrivals[last].segment.length;

	for (uint32_t i = 0; i < last; i++) {
		uint32_t other = arrivals[i].segment.length;

		if (places[i] < places[last] + length &&
		    places[last] < places[i] + other &&
		    (places[i] != places[last] || other != length))
			return true;
	}
	return false;
}

APART void lookahead_fetch(struct qp *qp, const struct arrival *first)
{
	struct arrival arrivals[LOAN_BATCH] = { *first };
	uint8_t *places[LOAN_BATCH];
	struct forecast forecast;
	uint32_t count = 0, bytes = 0;

	if (inbound_is_fetched(first) || !begin(qp, &first->segment, &forecast))
		return;
	do {
		bytes += arrivals[count].segment.length;
		if (bytes > BATCH_BYTES || !is_like(&arrivals[count], first))
			break;
		places[count] = foresee(&forecast, &arrivals[count].segment);
		if (!places[count] || overlaps(arrivals, places, count))
			break;
	} while (++count < LOAN_BATCH &&
		 inbound_peek_loan_after(&arrivals[count - 1],
					 &arrivals[count]));
	if (count > 1)
		inbound_fetch_ahead(arrivals, places, count);
}
