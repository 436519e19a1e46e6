#include "adapter/progress.h"

#include "adapter/completer.h"
#include "adapter/datagram.h"
#include "adapter/lookahead.h"
#include "adapter/raw.h"
#include "adapter/requester.h"
#include "adapter/responder.h"
#include "adapter/silence.h"
#include "link/loan.h"

/* One ring's share of a pass. */
#define PASS_SEGMENTS 64
#define PASS_BYTES (512 * KIB)
/* A batch of more than this is not waiting on its producer's cache misses. */
#define PACED_BYTES (4 * KIB)
/* Enough for a ring that is full of records, or of bytes. */
#define CATCH_UP_PASSES 16
#define TIMER_SCAN MILLISECOND

/* Returns false to leave the arrival in its ring. */
static bool dispatch(struct arrival *arrival)
{
	const struct segment *segment = &arrival->segment;
	bool datagram = segment->service == SERVICE_UD;
	struct qp *qp;

	if (segment->service == SERVICE_RAW)
		return raw_take(arrival);
	if (datagram && segment->dest_qpn == QPN_MULTICAST)
		return datagram_take_multicast(arrival);
	qp = qp_find(segment->dest_qpn);
	if (unlikely(!qp || !qp_admits(qp, segment))) {
		if (qp && segment->dest_port == FABRIC_NONE)
			return remote_take(qp, arrival);
		if (segment->service != SERVICE_RC &&
		    segment->dest_port != FABRIC_NONE)
			silence_explain_drop(segment);
		inbound_answer(arrival, RECEIPT_SILENT);
		return true;
	}
	if (datagram)
		return datagram_take(qp, arrival);
	if (unlikely(!arrival->payload))
		lookahead_fetch(qp, arrival);
	if (segment->operation < OP_READ_RESPONSE)
		return responder_take(qp, arrival);
	if (qp->service == SERVICE_RC)
		completer_take_response(qp, arrival);
	inbound_answer(arrival, RECEIPT_ACKNOWLEDGED);
	requester_run(qp);
	return true;
}

static HOT bool take_arrivals(struct peer *peer)
{
	struct arrival arrival;
	uint32_t count = 0, bytes = 0;

	while (inbound_peek(peer, &arrival) &&
	       ((count < PASS_SEGMENTS && bytes < PASS_BYTES) ||
		inbound_is_fetched(&arrival))) {
		/* As on a wire, an acknowledgement comes before the reply. */
		if (peer->out.urgent > peer->out.reaped)
			progress_take_receipts(peer, true);
		if (!dispatch(&arrival))
			break;
		count++;
		bytes += arrival.segment.length;
	}
	inbound_forget_fetched(peer);
	if (count == 1)
		outbound_prepare_reply(peer);
	if (count < PASS_SEGMENTS && bytes < PACED_BYTES)
		inbound_pace(peer, count);
	return count;
}

/* Go on with what its receipts allow. A waiter has its turn later. */
static void resume(struct qp *qp)
{
	if (qp && !qp->waiting_on)
		requester_run(qp);
}

static HOT void reap(struct peer *peer, uint64_t limit)
{
	const struct segment *segment;
	struct qp *qp = NULL;
	uint32_t receipt;

	while ((segment = outbound_reap(peer, limit, &receipt))) {
		struct qp *previous = qp;

		if (!qp || qp->number != segment->source_qpn)
			qp = qp_find(segment->source_qpn);
		if (likely(qp && qp_takes_packets(qp)))
			completer_take_receipt(qp, segment, receipt);
		if (qp != previous)
			resume(previous);
	}
	resume(qp);
}

/* In turn, until one finds no room: that one then stands last. */
static APART void run_waiters(struct peer *peer)
{
	struct qp *qp;

	while ((qp = list_first(&peer->out.waiters, struct qp, waiter_node))) {
		qp_stop_waiting(qp);
		qp_run(qp);
		if (qp->waiting_on == peer)
			return;
	}
}

bool progress_take_receipts(struct peer *peer, bool thorough)
{
	struct outbound *out = &peer->out;
	bool offered = loan_is_offered(peer), helped = false;
	uint64_t consumed;

	if (!thorough && !offered && !outbound_is_worth_a_look(peer))
		return false;
	consumed = outbound_consumed(peer);
	if (unlikely(offered)) {
		/* Read the clock first, or helping would skew the timing. */
		out->reaped_at = consumed > out->reaped ? clock_now() : 0;
		helped = loan_help(peer);
	}
	if (consumed <= out->reaped)
		return helped;
	reap(peer, consumed);
	if (!list_is_empty(&out->waiters))
		run_waiters(peer);
	return true;
}

/* What a peer sent and acknowledged before it died still counts. */
static void retire(struct peer *peer)
{
	struct list waiters = { 0 };
	uint32_t ignored;
	struct qp *qp;

	while (peer->in.ring && take_arrivals(peer))
		;
	if (peer->in.ring && inbound_has_work(peer)) {
		endpoint_make_stale(); /* Something waits there: try again. */
		return;
	}
	if (peer->out.ring) {
		reap(peer, outbound_consumed(peer));
		while (outbound_reap(peer, peer->out.head, &ignored))
			;
	}
	while ((qp = list_first(&peer->out.waiters, struct qp, waiter_node))) {
		qp_stop_waiting(qp);
		list_append(&waiters, &qp->waiter_node);
	}
	peer_destroy(peer);
	endpoint.epoch++;
	while ((qp = list_first(&waiters, struct qp, waiter_node))) {
		list_remove(&waiters, &qp->waiter_node);
		qp_run(qp);
	}
}

APART void progress_refresh(void)
{
	endpoint_refresh();
	list_for_each(struct hca, hca, &engine.hcas, node)
		port_events_notice(hca);
	peer_notice_arrivals();
	list_for_each(struct peer, peer, &endpoint.peers, node) {
		if (peer_is_alive(peer))
			continue;
		/* It may have introduced itself since the look above. */
		peer_notice_arrivals();
		retire(peer);
	}
}

static APART void fail_overrun_qps(void)
{
	engine.overrun = false;
	for (uint32_t i = 0; i < engine.qps.count; i++) {
		struct qp *qp = slots_get(&engine.qps, i);

		if (qp && qp_takes_packets(qp) &&
		    (qp->send_cq->overrun || qp->receive_cq->overrun)) {
			event_raise(&qp->events, qp->is_work_queue
							 ? IBV_EVENT_WQ_FATAL
							 : IBV_EVENT_QP_FATAL);
			qp_fail(qp);
		}
	}
}

bool progress_pass(bool thorough)
{
	struct member *self = endpoint.member;
	bool worked = false;

	store_relaxed(&self->heartbeat, self->heartbeat + 1);
	if (unlikely(endpoint_is_stale()))
		progress_refresh();
	if (unlikely(peer_has_arrivals()))
		peer_notice_arrivals();
	list_for_each(struct peer, peer, &endpoint.watched, watched_node)
		if ((thorough || !inbound_is_resting(peer)) &&
		    inbound_has_work(peer))
			worked |= take_arrivals(peer);
	list_for_each(struct peer, peer, &endpoint.owing, owing_node)
		worked |= progress_take_receipts(peer, thorough);
	if (unlikely(engine.overrun))
		fail_overrun_qps();
	return worked;
}

APART bool progress_try_pass(bool thorough)
{
	bool worked;

	if (!lock_try(&engine.lock))
		return false;
	worked = progress_pass(thorough);
	engine_unlock();
	return worked;
}

APART void progress_catch_up(void)
{
	for (int i = 0; i < CATCH_UP_PASSES && progress_pass(true); i++)
		;
}

/* Returns when the QP next needs a look, or 0 for never. */
static uint64_t tick(struct qp *qp, uint64_t now)
{
	uint64_t deadline = 0;

	if (qp->service == SERVICE_RC)
		deadline = completer_tick(qp, now);
	requester_run(qp);
	if (qp->service != SERVICE_RC)
		return qp->waiting_on ? UINT64_MAX : 0;
	/* Running may have sent more, whose timer the next scan starts. */
	if (!deadline && qp->requester.settled != qp->requester.sent)
		return UINT64_MAX;
	return deadline;
}

APART void progress_timers(uint64_t now)
{
	shipping_run(now);
	outbound_nudge_stalled(now);
	if (now < engine.next_timer_scan)
		return;
	engine.next_timer_scan = now + TIMER_SCAN;
	cq_end_moderation(now);
	list_for_each(struct qp, qp, &engine.timed, timed_node) {
		uint64_t deadline = tick(qp, now);

		if (deadline)
			engine.next_timer_scan =
				MIN(engine.next_timer_scan, deadline);
		else
			list_remove(&engine.timed, &qp->timed_node);
	}
}
