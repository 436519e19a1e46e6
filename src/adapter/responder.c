#include "adapter/responder.h"

#include <inttypes.h>

#include "adapter/explain.h"
#include "adapter/receive.h"
#include "adapter/responses.h"
#include "adapter/silence.h"
#include "adapter/window.h"
#include "adapter/xrc.h"

/* What becomes of a request. Each check returns one. */
enum verdict {
	ACCEPTED,
	/* As if it had never arrived. */
	LOST,
	NO_RECEIVE,
	INVALID_REQUEST,
	ACCESS_DENIED,
	/* The receive that it took is at fault: see `receive_error`. */
	BAD_RECEIVE,
};

struct request_in {
	struct qp *qp;
	struct arrival *arrival;
	const struct segment *segment;
	/*
	 * Leading payload bytes that came before, in a segment cut otherwise.
	 */
	uint32_t seen;
	/* The payload bytes after those. */
	uint32_t length;
	enum work_error receive_error;
};

static uint32_t expected_psn(const struct qp *qp)
{
	return load_relaxed(&qp->gate->sequence.expected_psn);
}

static void expect(struct qp *qp, uint32_t psn)
{
	store_relaxed(&qp->gate->sequence.expected_psn, psn);
}

static const char *name_of(const struct request_in *in)
{
	return operations[in->segment->operation].name;
}

static APART enum verdict refuse_malformed(const struct request_in *in,
					   const char *fault)
{
	return qp_refuse(INVALID_REQUEST, in->qp, "a %s packet from QP %#x %s",
			 name_of(in), in->qp->attributes.dest_qpn, fault);
}

/* Opcodes follow in order, and packets fill the MTU. */
static enum verdict check_framing(const struct request_in *in)
{
	const struct responder *responder = &in->qp->responder;
	const struct segment *segment = in->segment;
	unsigned int shift = in->qp->attributes.mtu_shift;
	bool first = (segment->flags & SEGMENT_FIRST) && !in->seen;
	bool last = segment->flags & SEGMENT_LAST;
	uint32_t length = segment->operation == OP_READ ? segment->remote.length
							: segment->length;

	if (unlikely(first == responder->in_message ||
		     (!first && segment->operation != responder->operation) ||
		     length > MAX_MESSAGE_SIZE -
				      (first ? 0 : responder->received)))
		return refuse_malformed(in, "does not continue its message");
	if (unlikely(segment->mtu_shift != shift) &&
	    (!last || length > 1U << MIN(segment->mtu_shift, shift)))
		return qp_refuse(INVALID_REQUEST, in->qp,
				 "its path MTU is %u, and that of QP %#x is %u",
				 1U << shift, segment->source_qpn,
				 1U << segment->mtu_shift);
	return last || (length && length % (1U << shift) == 0)
		       ? ACCEPTED
		       : refuse_malformed(in, "does not fill the path MTU");
}

static APART enum verdict refuse_operation(const struct request_in *in,
					   uint32_t access)
{
	const struct qp *qp = in->qp;

	return qp_refuse(
		INVALID_REQUEST, qp,
		"%s from QP %#x needs %s in this QP's qp_access_flags%s",
		name_of(in), qp->attributes.dest_qpn, explain_right(access),
		access == IBV_ACCESS_REMOTE_WRITE
			? ""
			: ", and a max_dest_rd_atomic above 0");
}

/* `piece` is the leading part that may be used, even when access is denied. */
static enum verdict check_access(const struct request_in *in,
				 const struct key_use *use, struct piece *piece)
{
	const struct qp *qp = in->qp;
	enum key_fault fault;

	*piece = (struct piece){ 0 };
	if (unlikely(!(qp->attributes.access & use->access)))
		return refuse_operation(in, use->access);
	/* Nothing is touched, so the key does not matter. */
	if (!use->length)
		return ACCEPTED;
	fault = key_resolve(use, piece);
	if (unlikely(fault))
		explain_key(qp, name_of(in), use);
	/* A READ's pages are needed only as its response goes. */
	if (use->access != IBV_ACCESS_REMOTE_READ && piece->length &&
	    !page_in_piece((struct paging){ qp, name_of(in), true }, *piece)) {
		piece->length = 0;
		return ACCESS_DENIED;
	}
	return likely(!fault) ? ACCEPTED : ACCESS_DENIED;
}

static APART enum verdict check_invalidation(const struct request_in *in)
{
	uint32_t key = be32toh(in->segment->immediate);
	const char *fault = window_invalidation_fault(in->qp, key);

	if (!fault)
		return ACCEPTED;
	return qp_refuse(
		ACCESS_DENIED, in->qp,
		"a SEND from QP %#x cannot invalidate rkey %#x, which %s",
		in->qp->attributes.dest_qpn, key, fault);
}

static enum verdict take_send(struct request_in *in)
{
	struct qp *qp = in->qp;
	uint32_t received = qp->responder.received;
	struct buffer buffer;

	if (unlikely(!receive_take(qp)))
		return NO_RECEIVE;
	if (unlikely(in->segment->flags & SEGMENT_INVALIDATE) &&
	    check_invalidation(in))
		return ACCESS_DENIED;
	in->receive_error =
		receive_resolve(qp, received, received + in->length, &buffer);
	if (unlikely(in->receive_error))
		return BAD_RECEIVE;
	return inbound_scatter(in->arrival, in->seen, &buffer, received,
			       in->length)
		       ? ACCEPTED
		       : LOST;
}

static enum verdict take_write(struct request_in *in)
{
	const struct segment *segment = in->segment;
	struct qp *qp = in->qp;
	struct responder *responder = &qp->responder;
	unsigned int shift = qp->attributes.mtu_shift;
	enum verdict verdict;
	struct key_use use;
	struct piece piece;
	uint32_t left;

	if (!responder->in_message) {
		responder->address = segment->remote.address;
		responder->key = segment->remote.key;
		responder->length = segment->remote.length;
	}
	left = responder->length - responder->received;
	if (unlikely(segment->flags & SEGMENT_LAST ? in->length != left
						   : in->length >= left))
		return refuse_malformed(in,
					"does not fit its message's length");
	use = (struct key_use){ responder->key,
				qp->pd,
				IBV_ACCESS_REMOTE_WRITE,
				in->length,
				responder->address + responder->received,
				qp->number };
	verdict = check_access(in, &use, &piece);
	/* Hardware writes the whole packets that fit before it refuses. */
	if (unlikely(verdict))
		piece.length = piece.length >> shift << shift;
	else if ((segment->flags & SEGMENT_IMMEDIATE) && !receive_take(qp))
		return NO_RECEIVE;
	if (piece.length &&
	    !inbound_copy(in->arrival, in->seen, piece.start, piece.length))
		return LOST;
	return verdict;
}

static enum verdict check_fetch(const struct request_in *in, uint32_t access,
				struct piece *piece)
{
	const struct segment *segment = in->segment;
	struct key_use use = { segment->remote.key,
			       in->qp->pd,
			       access,
			       segment->remote.length,
			       segment->remote.address,
			       in->qp->number };

	if (!responses_prepare(in->qp))
		return LOST;
	if (responses_owed(in->qp) >= MAX(in->qp->attributes.served_fetches, 1))
		return qp_refuse(INVALID_REQUEST, in->qp,
				 "QP %#x has more READs and atomics under way "
				 "than this QP's max_dest_rd_atomic of %u",
				 in->qp->attributes.dest_qpn,
				 in->qp->attributes.served_fetches);
	return check_access(in, &use, piece);
}

static enum verdict take_read(struct request_in *in)
{
	struct piece piece;
	enum verdict verdict = check_fetch(in, IBV_ACCESS_REMOTE_READ, &piece);

	if (!verdict)
		responses_add(in->qp, in->segment, 0);
	return verdict;
}

static enum verdict take_atomic(struct request_in *in)
{
	const struct segment *segment = in->segment;
	struct atomic_operands operands;
	enum verdict verdict;
	struct piece piece;
	uint64_t *word, found;

	if (segment->length != sizeof(operands) ||
	    segment->remote.length != ATOMIC_SIZE)
		return refuse_malformed(in, "has the wrong length");
	if (segment->remote.address % ATOMIC_SIZE)
		return qp_refuse(INVALID_REQUEST, in->qp,
				 "%s at %#" PRIx64 " is not aligned to 8 bytes",
				 name_of(in), segment->remote.address);
	verdict = check_fetch(in, IBV_ACCESS_REMOTE_ATOMIC, &piece);
	if (verdict)
		return verdict;
	if (!inbound_copy(in->arrival, 0, (uint8_t *)&operands,
			  sizeof(operands)))
		return LOST;
	word = (uint64_t *)piece.start;
	if (segment->operation == OP_FETCH_ADD)
		found = __sync_fetch_and_add(word, operands.swap_or_add);
	else
		found = __sync_val_compare_and_swap(word, operands.compare,
						    operands.swap_or_add);
	responses_add(in->qp, segment, found);
	return ACCEPTED;
}

static enum verdict execute(struct request_in *in)
{
	enum verdict verdict = check_framing(in);

	if (unlikely(verdict))
		return verdict;
	if (unlikely(in->qp->xrc || (in->segment->flags & SEGMENT_XRC)) &&
	    !xrc_select(in->qp, in->segment))
		return INVALID_REQUEST;
	if (!in->qp->responder.in_message)
		in->qp->responder.received = 0;
	if (in->segment->operation == OP_SEND)
		return take_send(in);
	if (in->segment->operation == OP_WRITE)
		return take_write(in);
	if (in->qp->service != SERVICE_RC)
		return refuse_malformed(in, "has come to a UC QP");
	return in->segment->operation == OP_READ ? take_read(in)
						 : take_atomic(in);
}

static bool leads_back(const struct qp *qp, const struct segment *segment)
{
	return qp->path->dest == segment->source_port &&
	       qp->attributes.dest_qpn == segment->source_qpn;
}

/* The receipt stands for a packet, which has to find its way back. */
static void answer(const struct request_in *in, uint32_t receipt)
{
	const struct segment *segment = in->segment;
	struct qp *qp = in->qp;
	bool is_packet = receipt == RECEIPT_ACKNOWLEDGED
				 ? segment->operation < OP_READ &&
					   (segment->flags & SEGMENT_LAST)
				 : receipt != RECEIPT_SILENT;

	if (qp->service != SERVICE_RC) {
		inbound_answer(in->arrival, RECEIPT_ACKNOWLEDGED);
		return;
	}
	if (is_packet)
		path_count_acknowledgement(qp->path);
	if (unlikely(!leads_back(qp, segment))) {
		if (qp->path->remote)
			remote_answer(qp, segment, receipt);
		receipt = RECEIPT_SILENT;
	} else if (unlikely(qp->path->intercepted)) {
		receipt = shipping_answer(qp, in->arrival, receipt, is_packet);
	}
	inbound_answer(in->arrival, receipt);
}

/* Move past a request that brings its message to `received` bytes. */
static void advance(struct qp *qp, const struct segment *segment,
		    uint32_t received)
{
	struct responder *responder = &qp->responder;
	uint32_t length = segment->operation == OP_READ ? segment->remote.length
							: segment->length;

	expect(qp, segment->psn + packet_count(length, segment->mtu_shift));
	responder->nak_sent = false;
	responder->received = received;
	responder->operation = segment->operation;
	responder->in_message = !(segment->flags & SEGMENT_LAST);
	responder->messages += !responder->in_message;
}

/* After the answer: the program may exit as soon as it sees a CQE. */
static void end_message(struct qp *qp, const struct segment *last)
{
	uint32_t received = qp->responder.received;

	census_count_arrival(qp->census, last->operation == OP_READ,
			     last->operation >= OP_READ ? last->remote.length
							: received);
	if (last->operation != OP_SEND)
		path_count_served(qp->path, last->operation);
	if (last->operation >= OP_READ)
		responses_run(qp);
	else if (last->operation == OP_SEND ||
		 (last->flags & SEGMENT_IMMEDIATE))
		receive_complete(
			qp, last, received,
			&(struct receive_source){
				.lid = qp->attributes.address.lid,
				.service_level = qp->attributes.service_level,
			});
}

static void accept_request(const struct request_in *in)
{
	const struct segment *segment = in->segment;
	struct qp *qp = in->qp;

	advance(qp, segment, qp->responder.received + in->length);
	if (unlikely(segment->flags & SEGMENT_INVALIDATE) &&
	    segment->operation == OP_SEND)
		window_invalidate(be32toh(segment->immediate));
	answer(in, RECEIPT_ACKNOWLEDGED);
	if (!qp->responder.in_message)
		end_message(qp, segment);
}

static APART void reject_reliable(const struct request_in *in,
				  enum verdict verdict)
{
	struct qp *qp = in->qp;
	uint8_t syndrome = SYNDROME_INVALID_REQUEST;

	if (verdict == NO_RECEIVE) {
		qp->responder.nak_sent = true;
		answer(in, receipt_of(SYNDROME_RNR | qp->attributes.rnr_timer,
				      expected_psn(qp)));
		return;
	}
	answer(in, RECEIPT_SILENT);
	if (verdict == LOST)
		return;
	if (verdict == ACCESS_DENIED)
		syndrome = SYNDROME_REMOTE_ACCESS;
	else if (verdict == BAD_RECEIVE &&
		 in->receive_error != WORK_LOCAL_LENGTH)
		syndrome = SYNDROME_REMOTE_OPERATION;
	responses_refuse(qp, (struct refusal){ syndrome, expected_psn(qp),
					       in->receive_error });
}

/* UC drops the rest of the message, and keeps the receive for the next. */
static APART void reject_unreliable(const struct request_in *in,
				    enum verdict verdict)
{
	in->qp->responder.in_message = false;
	answer(in, RECEIPT_SILENT);
	if (verdict == BAD_RECEIVE)
		receive_fail(in->qp, in->receive_error);
	else if (verdict == NO_RECEIVE)
		silence_explain_no_receive(in->qp, in->segment);
}

/* Returns whether an RC request has anything new in it. If not, answers it. */
static APART bool resynchronise_reliable(struct request_in *in, int32_t ahead)
{
	const struct segment *segment = in->segment;
	struct qp *qp = in->qp;

	if (ahead > 0) {
		if (qp->responder.nak_sent) {
			answer(in, RECEIPT_SILENT);
			return false;
		}
		qp_count(qp, COUNTER_OUT_OF_SEQUENCE);
		qp->responder.nak_sent = true;
		answer(in, receipt_of(SYNDROME_SEQUENCE, expected_psn(qp)));
		return false;
	}
	qp_count(qp, COUNTER_DUPLICATE_REQUEST);
	if (segment->operation >= OP_READ) {
		answer(in, responses_repeat(qp, segment) ? RECEIPT_ACKNOWLEDGED
							 : RECEIPT_SILENT);
		responses_run(qp);
		return false;
	}
	if ((uint32_t)-ahead >= segment_packets(segment)) {
		answer(in, receipt_of(SYNDROME_ACK, expected_psn(qp) - 1));
		return false;
	}
	in->seen = (uint32_t)-ahead << segment->mtu_shift;
	in->length -= in->seen;
	return true;
}

/* UC starts afresh at any first packet. */
static bool resynchronise_unreliable(struct request_in *in)
{
	in->qp->responder.in_message = false;
	if (in->segment->flags & SEGMENT_FIRST)
		return true;
	answer(in, RECEIPT_SILENT);
	return false;
}

void responder_establish(struct qp *qp)
{
	if (qp->responder.established)
		return;
	qp->responder.established = true;
	event_raise(&qp->events, IBV_EVENT_COMM_EST);
}

uint8_t *responder_place_write(const struct qp *qp,
			       const struct segment *segment)
{
	struct key_use use = { segment->remote.key,	qp->pd,
			       IBV_ACCESS_REMOTE_WRITE, segment->length,
			       segment->remote.address, qp->number };

	return !(segment->flags & SEGMENT_IMMEDIATE) &&
			       segment->remote.length == segment->length &&
			       (qp->attributes.access & use.access)
		       ? key_resolve_whole(&use)
		       : NULL;
}

/* Where a whole message goes in one piece, or NULL if it is not that simple. */
static uint8_t *place_plain(struct qp *qp, const struct segment *segment)
{
	if (segment->operation == OP_WRITE)
		return responder_place_write(qp, segment);
	return segment->operation == OP_SEND && receive_take(qp)
		       ? receive_queue_resolve_first(
				 qp->receives, qp->responder.receive_index,
				 segment->length)
		       : NULL;
}

/* A whole message in its turn. False has at most taken hold of a receive. */
static bool take_plain(struct qp *qp, struct arrival *arrival)
{
	const struct segment *segment = &arrival->segment;
	uint8_t *place;

	if ((segment->flags & ~(SEGMENT_IMMEDIATE | SEGMENT_SOLICITED)) !=
		    (SEGMENT_FIRST | SEGMENT_LAST) ||
	    !arrival->payload || !qp_is_plain(qp) || qp->responder.in_message ||
	    qp->responder.refusal.syndrome ||
	    psn_distance(segment->psn, expected_psn(qp)) ||
	    segment->mtu_shift != qp->attributes.mtu_shift ||
	    !leads_back(qp, segment))
		return false;
	place = place_plain(qp, segment);
	if (!place)
		return false;
	inbound_copy(arrival, 0, place, segment->length);
	advance(qp, segment, segment->length);
	path_count_acknowledgement(qp->path);
	inbound_answer(arrival, RECEIPT_ACKNOWLEDGED);
	end_message(qp, segment);
	return true;
}

static HOT bool take(struct qp *qp, struct arrival *arrival)
{
	const struct segment *segment = &arrival->segment;
	struct request_in in = { qp, arrival, segment,
				 .length = segment->length };
	int32_t ahead = psn_distance(segment->psn, expected_psn(qp));
	bool reliable = qp->service == SERVICE_RC;
	enum verdict verdict;

	if (unlikely(qp->responder.refusal.syndrome)) {
		answer(&in, RECEIPT_SILENT);
		return true;
	}
	if (!reliable && (ahead || (segment->flags & SEGMENT_FIRST)) &&
	    !resynchronise_unreliable(&in))
		return true;
	if (reliable && unlikely(ahead) && !resynchronise_reliable(&in, ahead))
		return true;

	verdict = execute(&in);
	if (likely(verdict == ACCEPTED)) {
		accept_request(&in);
		return true;
	}
	if (verdict == NO_RECEIVE) {
		if (!reliable && receive_is_behind(qp))
			return false;
		qp_count(qp, COUNTER_OUT_OF_BUFFER);
	} else if (verdict == ACCESS_DENIED) {
		qp_count(qp, COUNTER_RESP_REMOTE_ACCESS_ERRORS);
	}
	if (reliable)
		reject_reliable(&in, verdict);
	else
		reject_unreliable(&in, verdict);
	return true;
}

bool responder_take(struct qp *qp, struct arrival *arrival)
{
	if (unlikely(qp->state == IBV_QPS_RTR))
		responder_establish(qp);
	return likely(take_plain(qp, arrival)) || take(qp, arrival);
}
