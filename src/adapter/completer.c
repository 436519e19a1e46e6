#include "adapter/completer.h"

#include "adapter/check/check.h"
#include "adapter/explain.h"
#include "adapter/paging.h"
#include "adapter/requester.h"
#include "adapter/silence.h"

#define RNR_RETRY_FOREVER 7
#define TIMEOUT_UNIT 4096ULL
#define ROCE_LOWEST_TIMEOUT 16
#define ROCE_QUICK_TIMEOUT 10

void completer_write_cqe(struct qp *qp, const struct wqe *wqe,
			 enum work_error error)
{
	struct mlx5_cqe64 *entry = cq_open_entry(qp->send_cq);

	if (unlikely(!entry))
		return;
	entry->srqn_uidx = htobe32(qp->user_index);
	entry->sop_drop_qpn = htobe32((uint32_t)wqe->opcode << 24 | qp->number);
	entry->wqe_counter = htobe16(wqe->index);
	if (likely(!error)) {
		entry->byte_cnt = htobe32(wqe->length);
		cq_close_entry(qp->send_cq, entry, MLX5_CQE_REQ, false);
		return;
	}
	qp_count(qp, COUNTER_REQ_CQE_ERROR);
	if (work_is_flushed(error))
		qp_count(qp, COUNTER_REQ_CQE_FLUSH_ERROR);
	cq_close_failed_entry(qp->send_cq, entry, MLX5_CQE_REQ_ERR, error);
}

/* The oldest request is over, and the next one starts at `psn`. */
static void retire(struct qp *qp, const struct wqe *wqe, uint32_t psn,
		   enum work_error error)
{
	struct requester *requester = &qp->requester;
	bool overtakes = requester->next.index == wqe->index;

	requester->done = (struct cursor){ wqe->index + wqe->blocks, psn };
	requester->placed = 0;
	if (unlikely(overtakes)) {
		requester->next = requester->done;
		requester->offset = 0;
	} else if (!error) {
		requester->fetches -= wqe_fetches(wqe);
	}
	if ((error || (wqe->control & MLX5_WQE_CTRL_CQ_UPDATE)) &&
	    !(unlikely(checking) && check_holds_completion(qp, wqe, error)))
		completer_write_cqe(qp, wqe, error);
}

void completer_settle(struct qp *qp, const struct wqe *wqe, uint32_t psn)
{
	struct requester *requester = &qp->requester;

	requester->settled = psn;
	if (psn_after(psn, requester->acknowledged))
		requester->acknowledged = psn;
	requester->retries_used = 0;
	requester->rnr_retries_used = 0;
	requester->rnr_waiting = false;
	requester->gap_resent = false;
	requester->resent_for_free = false;
	requester->deadline = 0;
	if (likely(psn - requester->done.psn ==
		   requester_packets(qp, wqe->length))) {
		census_count_request(qp->census, wqe->operation == OP_READ,
				     wqe->length, psn);
		retire(qp, wqe, psn, WORK_OK);
	} else if (psn_after(psn, requester_psn(qp))) {
		requester_go_back(qp, psn);
	}
}

void completer_complete_local(struct qp *qp, const struct wqe *wqe)
{
	retire(qp, wqe, qp->requester.done.psn, WORK_OK);
}

static void fail_oldest(struct qp *qp, enum work_error error)
{
	struct wqe wqe;

	wqe_parse(qp, qp->requester.done.index, &wqe);
	retire(qp, &wqe, qp->requester.sent, error);
}

APART void completer_flush(struct qp *qp)
{
	uint16_t posted = send_queue_posted(&qp->send_queue);

	while (qp->requester.done.index != posted &&
	       (uint16_t)(posted - qp->requester.done.index) <=
		       qp->send_queue.count)
		fail_oldest(qp, qp->flush_error);
	qp->requester.listeners_reached = 0;
	frames_discard(&qp->frames);
	requester_start(qp, qp->requester.sent);
}

APART void completer_fail(struct qp *qp, enum work_error error)
{
	/* The program may reuse its memory as soon as it sees the entry. */
	if (qp->service == SERVICE_RC)
		qp_halt(qp);
	fail_oldest(qp, error);
	if (qp->service == SERVICE_RC) {
		qp_fail(qp);
		return;
	}
	qp_set_state(qp, IBV_QPS_SQE);
	qp->draining = false;
	qp->flush_error = WORK_FLUSHED;
}

/* The responder has everything before `psn`. */
static void acknowledge(struct qp *qp, uint32_t psn)
{
	struct requester *requester = &qp->requester;
	struct wqe wqe;

	/* This is progress, even behind a READ whose response is missing. */
	if (psn_after(psn, requester->acknowledged)) {
		requester->acknowledged = psn;
		requester->retries_used = 0;
	}
	while (psn_after(requester->acknowledged, requester->settled) &&
	       !wqe_parse(qp, requester->done.index, &wqe) &&
	       !wqe_fetches(&wqe)) {
		uint32_t end =
			requester->done.psn + requester_packets(qp, wqe.length);

		completer_settle(qp, &wqe,
				 psn_after(end, requester->acknowledged)
					 ? requester->acknowledged
					 : end);
	}
}

/* Widen a PSN from the wire. */
static uint32_t widen(const struct qp *qp, uint32_t psn)
{
	return qp->requester.settled + psn_distance(psn, qp->requester.settled);
}

static bool is_outstanding(const struct qp *qp, uint32_t psn)
{
	const struct requester *requester = &qp->requester;

	return psn - requester->settled < requester->sent - requester->settled;
}

static APART void retry(struct qp *qp, uint32_t psn)
{
	struct requester *requester = &qp->requester;

	if (requester->retries_used == qp->attributes.retry_count) {
		silence_explain_retries(qp);
		completer_fail(qp, WORK_RETRIES);
		return;
	}
	requester->retries_used++;
	requester->deadline = 0;
	requester_go_back(qp, psn);
}

static APART void take_rnr(struct qp *qp, uint32_t psn, unsigned int timer)
{
	struct requester *requester = &qp->requester;
	uint8_t allowed = qp->attributes.rnr_retry;
	char place[PLACE_SIZE];

	if (requester->rnr_waiting)
		return;
	qp_count(qp, COUNTER_RNR_NAK_RETRY_ERR);
	/* Behind an unfinished READ it is not this request's turn to fail. */
	if (allowed != RNR_RETRY_FOREVER && psn == requester->settled &&
	    requester->rnr_retries_used++ == allowed) {
		explain_qp(
			qp,
			"QP %#x on %s has no receive posted, after %u retries",
			qp->attributes.dest_qpn,
			explain_port(qp->path->dest, place), allowed);
		completer_fail(qp, WORK_RNR_RETRIES);
		return;
	}
	/* The first since there was progress starts the wait. */
	if (allowed == RNR_RETRY_FOREVER) {
		if (!requester->rnr_retries_used)
			requester->unheard_since = 0;
		requester->rnr_retries_used = 1;
		silence_explain_rnr(qp);
	}
	requester->retries_used = 0;
	requester->rnr_waiting = true;
	requester->deadline = clock_now() + endpoint_scale(rnr_delay(timer));
	engine.next_timer_scan =
		MIN(engine.next_timer_scan, requester->deadline);
	requester_go_back(qp, psn);
}

static void take_refusal(struct qp *qp, uint8_t syndrome)
{
	enum work_error error = WORK_REMOTE_OPERATION;
	const char *name = "remote operation error";

	if (syndrome == SYNDROME_INVALID_REQUEST) {
		error = WORK_REMOTE_INVALID;
		name = "invalid request error";
		qp_count(qp, COUNTER_REQ_REMOTE_INVALID_REQUEST);
	} else if (syndrome == SYNDROME_REMOTE_ACCESS) {
		error = WORK_REMOTE_ACCESS;
		name = "remote access error";
		qp_count(qp, COUNTER_REQ_REMOTE_ACCESS_ERRORS);
	}
	explain_refusal(qp, name);
	completer_fail(qp, error);
}

static APART void take_acknowledgement(struct qp *qp, uint8_t syndrome,
				       uint32_t wire_psn)
{
	uint8_t kind = syndrome & SYNDROME_KIND_MASK;
	uint32_t psn = widen(qp, wire_psn);

	if (unlikely(!is_outstanding(qp, psn)))
		return;
	if (likely(kind == (SYNDROME_ACK & SYNDROME_KIND_MASK))) {
		acknowledge(qp, psn + 1);
		return;
	}
	/* A NAK acknowledges everything before it. */
	acknowledge(qp, psn);
	if (kind == SYNDROME_RNR) {
		take_rnr(qp, psn, syndrome & ~SYNDROME_KIND_MASK);
	} else if (syndrome == SYNDROME_SEQUENCE) {
		qp_count(qp, COUNTER_PACKET_SEQ_ERR);
		shipping_note_gap(qp);
		retry(qp, psn);
	} else if (psn == qp->requester.settled) {
		take_refusal(qp, syndrome);
	}
}

/* Whether `segment` is the whole of the oldest request, as is usual. */
static bool is_oldest(const struct qp *qp, const struct segment *segment)
{
	const struct requester *requester = &qp->requester;

	return (segment->flags & SEGMENT_FIRST) &&
	       (segment->flags & SEGMENT_LAST) &&
	       segment->psn == (requester->done.psn & PSN_MASK) &&
	       requester->acknowledged == requester->done.psn &&
	       requester->sent != requester->done.psn;
}

void completer_take_receipt(struct qp *qp, const struct segment *segment,
			    uint32_t receipt)
{
	if (unlikely(receipt == RECEIPT_SILENT)) {
		qp->requester.response_promised = false;
	} else if (unlikely(receipt != RECEIPT_ACKNOWLEDGED)) {
		take_acknowledgement(qp, receipt >> 24, receipt);
	} else if (segment->operation >= OP_READ) {
		qp->requester.response_promised = true;
		take_acknowledgement(qp, SYNDROME_ACK, segment->psn - 1);
	} else if (likely(is_oldest(qp, segment))) {
		struct wqe wqe;

		wqe_skim(qp, qp->requester.done.index, &wqe);
		wqe.length = segment->length;
		completer_settle(qp, &wqe,
				 qp->requester.done.psn +
					 segment_packets(segment));
	} else {
		take_acknowledgement(qp, SYNDROME_ACK,
				     segment->psn + segment_packets(segment) -
					     1);
	}
}

static bool fits_request(const struct qp *qp, const struct wqe *wqe,
			 const struct segment *segment, uint32_t offset)
{
	uint32_t mtu = 1U << qp->attributes.mtu_shift;

	if (!wqe_fetches(wqe) ||
	    (segment->operation == OP_READ_RESPONSE) !=
		    (wqe->operation == OP_READ) ||
	    offset > wqe->length || segment->length > wqe->length - offset)
		return false;
	return offset + segment->length == wqe->length ||
	       (segment->length && segment->length % mtu == 0);
}

/* The response starts at `psn`, and covers `settled`. */
static void place_response(struct qp *qp, const struct arrival *arrival,
			   uint32_t psn)
{
	const struct segment *segment = &arrival->segment;
	struct requester *requester = &qp->requester;
	unsigned int shift = qp->attributes.mtu_shift;
	uint32_t offset = (psn - requester->done.psn) << shift;
	uint32_t seen = (requester->settled - psn) << shift;
	enum work_error error;
	struct key_use culprit;
	struct buffer buffer;
	struct wqe wqe;

	if (wqe_parse(qp, requester->done.index, &wqe) ||
	    !fits_request(qp, &wqe, segment, offset)) {
		explain_qp(qp, "a %s of %u bytes does not fit its request",
			   operations[segment->operation].name,
			   segment->length);
		completer_fail(qp, WORK_BAD_RESPONSE);
		return;
	}
	buffer_clear(&buffer);
	error = wqe_resolve(qp, &wqe, &buffer, &culprit);
	if (unlikely(error)) {
		explain_key(qp, operations[wqe.operation].name, &culprit);
		completer_fail(qp, error);
	} else if (!page_in((struct paging){ qp, operations[wqe.operation].name,
					     true },
			    &buffer, offset, offset + segment->length)) {
		completer_fail(qp, WORK_PAST_REGION);
	} else if (inbound_scatter(arrival, seen, &buffer, offset + seen,
				   segment->length - seen)) {
		completer_settle(qp, &wqe,
				 psn + requester_packets(qp, segment->length));
		acknowledge(qp, requester->settled);
	} else {
		requester->response_promised = false;
	}
}

HOT void completer_take_response(struct qp *qp, const struct arrival *arrival)
{
	const struct segment *segment = &arrival->segment;
	struct requester *requester = &qp->requester;
	uint32_t psn = widen(qp, segment->psn);

	if (segment->operation == OP_ACKNOWLEDGE) {
		take_acknowledgement(qp, segment->syndrome, segment->psn);
		return;
	}
	if (!is_outstanding(qp,
			    psn + requester_packets(qp, segment->length) - 1))
		return;
	acknowledge(qp, psn);
	if (!psn_after(psn, requester->settled)) {
		place_response(qp, arrival, psn);
	} else if (!requester->gap_resent) {
		/* An earlier response was lost. */
		qp_count(qp, COUNTER_IMPLIED_NAK_SEQ_ERR);
		shipping_note_gap(qp);
		requester->gap_resent = true;
		retry(qp, requester->settled);
	}
}

static uint64_t timeout_of(const struct qp *qp)
{
	unsigned int exponent = qp->attributes.timeout;

	if (!qp->hca->ethernet)
		return TIMEOUT_UNIT << exponent;
	/* On RoCE a ConnectX retries once quickly, and then slowly. */
	if (!qp->requester.retries_used && qp->attributes.retry_count &&
	    !qp->path->remote)
		return TIMEOUT_UNIT << MIN(exponent, ROCE_QUICK_TIMEOUT);
	return 2 * TIMEOUT_UNIT << MAX(exponent, ROCE_LOWEST_TIMEOUT);
}

/*
 * Slow is not lost. While a request or its response may wait in a ring, time
 * does not count. A response that the peer promised is asked for again without
 * using a retry: once, and again whenever the peer is busy sending us other
 * things.
 */
static void expire(struct qp *qp)
{
	struct requester *requester = &qp->requester;
	const struct peer *peer = qp_peer(qp);
	bool promised = requester->response_promised;

	requester->deadline = 0;
	if (peer &&
	    (peer->out.reaped < requester->ring_mark || qp->waiting_on ||
	     (promised && peer->in.ring && inbound_has_work(peer) &&
	      !qp->path->lossy)))
		return;
	requester->response_promised = false;
	if (peer && promised &&
	    (!requester->resent_for_free ||
	     (!qp->path->lossy && peer->in.tail != requester->inbound_mark))) {
		requester->resent_for_free = true;
		requester->inbound_mark = peer->in.tail;
		requester_go_back(qp, requester->settled);
		return;
	}
	if (shipping_excuses_timeout(qp))
		return;
	qp_count(qp, COUNTER_LOCAL_ACK_TIMEOUT_ERR);
	retry(qp, requester->settled);
}

uint64_t completer_tick(struct qp *qp, uint64_t now)
{
	struct requester *requester = &qp->requester;

	if (requester->deadline && now >= requester->deadline) {
		if (requester->rnr_waiting) {
			requester->rnr_waiting = false;
			requester->deadline = 0;
		} else {
			expire(qp);
		}
	}
	if (qp->state == IBV_QPS_ERR || requester->settled == requester->sent)
		return 0;
	/* A timeout of 0 means to wait for ever. */
	if (!requester->deadline && qp->attributes.timeout)
		requester->deadline =
			now + shipping_timeout(qp, timeout_of(qp));
	if (unlikely(qp->path->remote) && requester->deadline) {
		uint64_t probe = remote_tick(qp, now);

		return MIN(requester->deadline, probe);
	}
	return requester->deadline ? requester->deadline : UINT64_MAX;
}
