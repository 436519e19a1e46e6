/*
 * Holding send completions back. The specification promises only that they
 * come, and in order. So they come once the program has been seen to wait for
 * them, behind any receive that arrives meanwhile.
 */
#include "adapter/check/watch.h"
#include "adapter/completer.h"

/* How long the program has to wait. A peer's reply takes less. */
#define WAIT (50 * MICROSECOND)
/* Reading the CQ's ring directly is a kind of waiting that cannot be seen. */
#define PATIENCE (2 * SECOND)
#define PATIENCE_WITHOUT_VERBS (20 * MILLISECOND)

/* Keeps the events of released entries from walking the list again. */
static bool releasing;

void holding_release(struct watch *watch)
{
	struct wqe wqe;

	watch->held_since = watch->awaited_since = 0;
	list_remove(&engine.holding, &watch->holding_node);
	releasing = true;
	while (watch_is_before(watch, watch->returned, watch->finished)) {
		requests_return_oldest(watch, &wqe, true);
		if (wqe_is_signaled(&wqe))
			completer_write_cqe(watch->qp, &wqe, WORK_OK);
	}
	releasing = false;
}

/* The program sleeps on it, or has taken entries without libibverbs. */
static bool is_awaited_unseen(const struct cq *cq)
{
	return cq->arm != CQ_UNARMED ||
	       (!cq->polled_through_verbs && load_relaxed(&cq->doorbell[0]));
}

static void wake_thread_for(const struct cq *cq)
{
	if (!list_is_empty(&engine.holding) && is_awaited_unseen(cq))
		member_wake(endpoint.member, MEMBER_POLLING);
}

APART bool check_holds_completion(struct qp *qp, const struct wqe *wqe,
				  enum work_error error)
{
	uint16_t end = wqe->index + wqe->blocks;
	struct watch *watch = watch_of(qp);
	struct wqe returned;

	if (!watch)
		return false;
	requests_notice(watch);
	if (error) {
		holding_release(watch);
		while (watch_is_before(watch, watch->returned, end))
			requests_return_oldest(watch, &returned, false);
		watch->finished = end;
		return false;
	}
	watch->finished = end;
	if (!watch->held_since)
		watch->held_since = clock_now();
	list_append(&engine.holding, &watch->holding_node);
	wake_thread_for(qp->send_cq);
	return true;
}

static void note_waiting(struct watch *watch, uint64_t now)
{
	if (!watch->awaited_since)
		watch->awaited_since = now;
	else if (now >= watch->awaited_since + WAIT)
		holding_release(watch);
}

APART void check_poll(struct cq *cq)
{
	uint64_t now = clock_now();

	requests_verify_newest();
	cq->polled_through_verbs = true;
	if (cq_backlog(cq))
		return;
	list_for_each(struct watch, watch, &engine.holding, holding_node) {
		if (watch->qp->send_cq != cq)
			continue;
		note_waiting(watch, now);
		requests_note_use(watch);
	}
}

void check_arm(const struct cq *cq)
{
	wake_thread_for(cq);
}

/*
 * Programs with two CQs on a channel, perftest among them, count on the event
 * for a send coming before that for its reply, and would hang.
 */
APART void check_event(const struct cq *cq)
{
	if (releasing)
		return;
	list_for_each(struct watch, watch, &engine.holding, holding_node) {
		const struct cq *other = watch->qp->send_cq;

		if (other != cq && other->arm != CQ_UNARMED &&
		    other->completion_events.queue ==
			    cq->completion_events.queue)
			holding_release(watch);
	}
}

bool check_tick(uint64_t now)
{
	bool awaited = false;

	list_for_each(struct watch, watch, &engine.holding, holding_node) {
		uint64_t patience = watch->posts_through_verbs
					    ? PATIENCE
					    : PATIENCE_WITHOUT_VERBS;

		if (is_awaited_unseen(watch->qp->send_cq)) {
			awaited = true;
			note_waiting(watch, now);
		} else if (now >= watch->held_since + patience) {
			holding_release(watch);
		}
	}
	return awaited;
}
