#include "adapter/requester.h"

#include "adapter/completer.h"
#include "adapter/datagram.h"
#include "adapter/explain.h"
#include "adapter/one_sided.h"
#include "adapter/paging.h"
#include "adapter/raw.h"
#include "adapter/silence.h"
#include "adapter/window.h"

/* With one largest message more, this stays within half of the PSN space. */
#define WINDOW_PSNS (1U << 21)

void requester_start(struct qp *qp, uint32_t psn)
{
	struct requester *requester = &qp->requester;

	requester->done.psn = requester->next.psn = psn;
	requester->settled = requester->sent = requester->acknowledged = psn;
}

APART void requester_go_back(struct qp *qp, uint32_t psn)
{
	struct requester *requester = &qp->requester;
	struct cursor at = requester->done;
	struct wqe wqe;

	requester->fetches = 0;
	while (at.psn != psn && !wqe_parse(qp, at.index, &wqe)) {
		uint32_t end = at.psn + requester_packets(qp, wqe.length);

		if (psn_after(end, psn))
			break;
		requester->fetches += wqe_fetches(&wqe);
		at = (struct cursor){ at.index + wqe.blocks, end };
	}
	requester->next = at;
	requester->offset = (psn - at.psn) << qp->attributes.mtu_shift;
}

/* `length` more bytes of the request at `next` have gone. */
static void advance(struct qp *qp, const struct wqe *wqe, uint32_t length)
{
	struct requester *requester = &qp->requester;
	uint32_t psn;

	requester->offset += length;
	if (requester->offset == wqe->length) {
		requester->next.index += wqe->blocks;
		requester->next.psn += requester_packets(qp, wqe->length);
		requester->offset = 0;
		requester->fetches += wqe_fetches(wqe);
	}
	psn = requester_psn(qp);
	if (psn_after(psn, requester->sent))
		requester->sent = psn;
}

/* As advance(), when no acknowledgement will come. */
static void advance_settled(struct qp *qp, const struct wqe *wqe,
			    uint32_t length)
{
	advance(qp, wqe, length);
	completer_settle(qp, wqe, qp->requester.sent);
}

static void describe_remote(const struct wqe *wqe, uint32_t offset,
			    struct segment *segment)
{
	if (unlikely(wqe->srq))
		segment_set_srq(segment, be32toh(*wqe->srq) & QPN_MASK);
	if (!wqe->remote)
		return;
	segment->remote.address = be64toh(wqe->remote->raddr) + offset;
	segment->remote.key = be32toh(wqe->remote->rkey);
	segment->remote.length = wqe->length - offset;
}

static void note_sent(struct qp *qp, const struct segment *segment)
{
	path_count_segment(qp->path, segment);
	if (likely(qp->peer))
		qp->requester.ring_mark = qp->peer->out.head;
	if (qp->service == SERVICE_RC)
		list_append(&engine.timed, &qp->timed_node);
}

static bool send_segment(struct qp *qp, struct segment *segment,
			 const struct buffer *buffer, uint32_t offset,
			 unsigned int flags)
{
	if (!qp_send(qp, qp->peer, segment, buffer, offset, flags))
		return false;
	note_sent(qp, segment);
	if (unlikely(!qp->peer) && qp->service != SERVICE_RC)
		silence_explain_unsent(qp, segment);
	return true;
}

static APART bool send_fetch(struct qp *qp, const struct wqe *wqe)
{
	struct segment segment =
		qp_segment(qp, wqe->operation, requester_psn(qp));
	uint32_t offset = qp->requester.offset;
	struct atomic_operands operands;
	struct buffer payload;

	segment.flags = SEGMENT_FIRST | SEGMENT_LAST;
	describe_remote(wqe, offset, &segment);
	buffer_clear(&payload);
	if (wqe->atomic) {
		operands.swap_or_add = be64toh(wqe->atomic->swap_add);
		operands.compare = be64toh(wqe->atomic->compare);
		buffer_append(&payload, &operands, sizeof(operands), 0);
	}
	segment.length = payload.length;
	if (!send_segment(qp, &segment, &payload, 0, 0))
		return false;
	advance(qp, wqe, segment.remote.length);
	return true;
}

/* Send the next segment of a SEND or WRITE, which ends at `limit` at most. */
static bool send_data(struct qp *qp, const struct wqe *wqe,
		      const struct buffer *buffer, uint32_t limit)
{
	const struct requester *requester = &qp->requester;
	struct segment segment =
		qp_segment(qp, wqe->operation, requester_psn(qp));
	bool oldest = wqe->index == requester->done.index;
	bool reliable = qp->service == SERVICE_RC;
	uint32_t offset = requester->offset;
	unsigned int flags = 0;

	segment.length = limit - offset;
	segment.immediate = wqe->immediate;
	if (likely(limit == wqe->length))
		segment.flags = wqe->ending;
	/* To the responder, a message starts where direct placement ended. */
	if (offset == (oldest ? requester->placed : 0))
		segment.flags |= SEGMENT_FIRST;
	describe_remote(wqe, offset, &segment);
	if (reliable && limit == wqe->length)
		flags |= SEND_MAY_LEND;
	if (reliable && (wqe->control & MLX5_WQE_CTRL_CQ_UPDATE))
		flags |= SEND_URGENT;
	if (!send_segment(qp, &segment, buffer, offset, flags))
		return false;
	if (reliable)
		advance(qp, wqe, segment.length);
	else
		advance_settled(qp, wqe, segment.length);
	return true;
}

/* Requests complete in order, so a bad one waits to be the oldest. */
static APART bool fail_in_turn(struct qp *qp, const struct wqe *wqe,
			       enum work_error error,
			       const struct key_use *culprit)
{
	static const char *const length_limits[SERVICE_COUNT] = {
		[SERVICE_RC] = "the limit of 1 GiB",
		[SERVICE_UC] = "the limit of 1 GiB",
		[SERVICE_UD] = "the port's MTU",
		[SERVICE_RAW] = "what a frame or TSO can carry",
	};

	if (wqe->index != qp->requester.done.index)
		return false;
	if (culprit)
		explain_key(qp, operations[wqe->operation].name, culprit);
	else if (error == WORK_LOCAL_LENGTH && wqe->atomic)
		explain_qp(qp, "an atomic needs a buffer of 8 bytes, not %u",
			   wqe->length);
	else if (error == WORK_LOCAL_LENGTH)
		explain_qp(qp, "%s of %u bytes is outside %s",
			   operations[wqe->operation].name, wqe->length,
			   length_limits[qp->service]);
	else
		explain_qp(qp,
			   "a request with opcode %#x is malformed, or not for "
			   "this type of QP",
			   wqe->opcode);
	completer_fail(qp, error);
	return false;
}

/* Fault in what the next segment carries, or fail the request in its turn. */
static bool page_in_data(struct qp *qp, const struct wqe *wqe,
			 const struct buffer *buffer, uint32_t limit)
{
	bool oldest = wqe->index == qp->requester.done.index;
	struct paging copy = { oldest ? qp : NULL,
			       operations[wqe->operation].name };

	if (likely(page_in(copy, buffer, qp->requester.offset, limit)))
		return true;
	if (oldest)
		completer_fail(qp, WORK_PAST_REGION);
	return false;
}

/* It waits for all before it, as behind a fence. */
static APART bool execute_local(struct qp *qp, const struct wqe *wqe)
{
	if (wqe->index != qp->requester.done.index)
		return false;
	if (wqe->opcode == MLX5_OPCODE_UMR && !window_execute(qp, wqe)) {
		completer_fail(qp, WORK_BIND);
		return false;
	}
	completer_complete_local(qp, wqe);
	return true;
}

static bool may_send(const struct qp *qp, const struct wqe *wqe)
{
	const struct requester *requester = &qp->requester;

	if (unlikely(requester->fetches) &&
	    ((wqe->control & MLX5_WQE_CTRL_FENCE) ||
	     (wqe_fetches(wqe) &&
	      requester->fetches >= qp->attributes.send_fetches)))
		return false;
	return requester_psn(qp) - requester->settled < WINDOW_PSNS;
}

/* As on hardware, the whole packets before a bad scatter entry go out. */
static APART bool send_before_fault(struct qp *qp, const struct wqe *wqe,
				    const struct buffer *buffer)
{
	unsigned int shift = qp->attributes.mtu_shift;
	uint32_t limit = buffer->length >> shift << shift;

	if (!service_is_connected(qp->service) || wqe_fetches(wqe))
		return true;
	qp_peer(qp);
	while (qp->requester.offset < limit)
		if (!page_in_data(qp, wqe, buffer, limit) ||
		    !send_data(qp, wqe, buffer, limit))
			return false;
	return true;
}

static bool send_connected(struct qp *qp, const struct wqe *wqe,
			   const struct buffer *buffer)
{
	uint32_t placed, limit;

	qp_peer(qp);
	if (wqe->remote && !paging_applies(buffer) &&
	    one_sided_try(qp, wqe, buffer, &placed)) {
		qp->requester.placed = qp->requester.offset + placed;
		advance_settled(qp, wqe, placed);
		return true;
	}
	if (wqe_fetches(wqe))
		return send_fetch(qp, wqe);
	limit = paging_limit(buffer, qp->requester.offset, wqe->length);
	return page_in_data(qp, wqe, buffer, limit) &&
	       send_data(qp, wqe, buffer, limit);
}

/* Take one step with the request at `next`. Returns false if it must wait. */
static bool step(struct qp *qp)
{
	struct requester *requester = &qp->requester;
	struct key_use culprit;
	struct buffer buffer;
	struct wqe wqe;
	enum work_error error = wqe_parse(qp, requester->next.index, &wqe);

	if (unlikely(error))
		return fail_in_turn(qp, &wqe, error, NULL);
	if (unlikely(wqe.local))
		return execute_local(qp, &wqe);
	if (!may_send(qp, &wqe) ||
	    (unlikely(endpoint.fault_kinds & KINDS_FOR_REQUESTS) &&
	     faults_stop_request(qp, &wqe)))
		return false;
	buffer_clear(&buffer);
	error = wqe_resolve(qp, &wqe, &buffer, &culprit);
	if (unlikely(error))
		return send_before_fault(qp, &wqe, &buffer) &&
		       fail_in_turn(qp, &wqe, error, &culprit);
	if (service_is_connected(qp->service))
		return send_connected(qp, &wqe, &buffer);

	if (!page_in_data(qp, &wqe, &buffer, wqe.length))
		return false;
	if (qp->service == SERVICE_RAW ? !raw_send(qp, &wqe, &buffer)
				       : !datagram_send(qp, &wqe, &buffer))
		return false;
	advance_settled(qp, &wqe, wqe.length);
	return true;
}

/* In SQD, only what has begun goes on. */
static bool has_begun(const struct requester *requester)
{
	return requester->offset || requester->next.psn != requester->sent;
}

static bool has_work(const struct qp *qp)
{
	const struct requester *requester = &qp->requester;

	return requester->next.index != send_queue_posted(&qp->send_queue) &&
	       !requester->rnr_waiting &&
	       (likely(qp->state == IBV_QPS_RTS) ||
		(qp->state == IBV_QPS_SQD && has_begun(requester)));
}

static HOT void run(struct qp *qp)
{
	const struct requester *requester = &qp->requester;

	while (has_work(qp) && step(qp))
		;
	if (likely(qp->state == IBV_QPS_RTS))
		return;
	if (qp->state == IBV_QPS_SQE || qp->state == IBV_QPS_ERR) {
		completer_flush(qp);
	} else if (qp->draining && requester->done.psn == requester->sent) {
		qp->draining = false;
		if (qp->attributes.notify_drained)
			event_raise(&qp->events, IBV_EVENT_SQ_DRAINED);
	}
}

/* As step(), for a small SEND or WRITE that goes by ring. False did nothing. */
static bool step_plain(struct qp *qp)
{
	const struct requester *requester = &qp->requester;
	const uint8_t *payload;
	struct segment segment;
	struct wqe wqe;

	wqe_skim(qp, requester->next.index, &wqe);
	/* The oldest request may be one to place directly. */
	if (wqe_fetches(&wqe) || requester->offset ||
	    (wqe.operation == OP_WRITE && wqe.index == requester->done.index) ||
	    !may_send(qp, &wqe))
		return false;
	payload = wqe_parse_plain(qp, &wqe);
	if (unlikely(!payload))
		return false;
	segment = qp_segment(qp, wqe.operation, requester_psn(qp));
	segment.flags = SEGMENT_FIRST | wqe.ending;
	segment.length = wqe.length;
	segment.immediate = wqe.immediate;
	describe_remote(&wqe, 0, &segment);
	if (!outbound_send_small(qp->peer, &segment, payload,
				 wqe.control & MLX5_WQE_CTRL_CQ_UPDATE))
		return false;
	note_sent(qp, &segment);
	if (wqe.remote)
		one_sided_note_passed(qp, &wqe);
	advance(qp, &wqe, wqe.length);
	return true;
}

static HOT void run_plain(struct qp *qp)
{
	do {
		if (!step_plain(qp)) {
			run(qp);
			return;
		}
	} while (has_work(qp));
}

void requester_run(struct qp *qp)
{
	bool ready = qp->state == IBV_QPS_RTS;

	if (likely(ready) && !has_work(qp))
		return;
	if (ready && qp->peer_epoch == endpoint.epoch && qp->peer &&
	    qp_is_plain(qp))
		run_plain(qp);
	else
		run(qp);
}
