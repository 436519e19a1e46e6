#include "adapter/drive.h"

#include <sched.h>

#include "adapter/check/check.h"
#include "adapter/chores.h"
#include "adapter/progress.h"
#include "adapter/requester.h"
#include "adapter/standby.h"

/* After this many polls in vain, whoever we wait for may need this core. */
#define IDLE_POLLS 64

static __thread unsigned int idle_polls
	__attribute__((tls_model("initial-exec")));

void drive_after_send(struct qp *qp)
{
	engine_lock();
	if (unlikely(endpoint_is_stale()))
		progress_refresh();
	if (unlikely(checking))
		check_posted_send(qp);
	if (likely(!qp->waiting_on))
		requester_run(qp);
	/* Room comes from reaping, and the program may never poll. */
	if (unlikely(qp->waiting_on))
		progress_take_receipts(qp->waiting_on, true);
	engine_unlock();
	if (unlikely(load_relaxed(&engine.armed_cqs)))
		standby_note_send();
}

void drive_after_receive(struct qp *qp)
{
	if (likely(load_relaxed(&qp->state) != IBV_QPS_ERR && !checking))
		return;
	engine_lock();
	if (checking)
		check_posted_receive(qp);
	qp_run(qp);
	engine_unlock();
}

void drive_after_arm(struct cq *cq)
{
	engine_lock();
	cq_notice_arm(cq);
	standby_note_arm();
	if (unlikely(checking))
		check_arm(cq);
	/*
	 * The program is about to sleep, so from now on peers wake the thread.
	 */
	if (engine.armed_cqs && compare_and_swap(&endpoint.member->sleep,
						 MEMBER_POLLING, MEMBER_ASLEEP))
		progress_pass(true);
	engine_unlock();
}

HOT bool drive_before_poll(struct cq *cq)
{
	bool idle, worked = false;

	store_relaxed(&engine.polls, load_relaxed(&engine.polls) + 1);
	if (cq_backlog(cq)) {
		idle_polls = 0;
		return true;
	}
	idle = ++idle_polls % IDLE_POLLS == 0;
	if (lock_try(&engine.lock)) {
		store_relaxed(&engine.passes, engine.passes + 1);
		if (unlikely(checking))
			check_poll(cq);
		worked = progress_pass(idle);
		if (unlikely(idle)) {
			worked |= chores_answer_doorbells();
			progress_timers(clock_now());
			path_publish_counters();
		}
		engine_unlock();
	}
	if (worked) {
		idle_polls = 0;
	} else if (unlikely(idle)) {
		sched_yield();
		/* That may have lasted, and "nothing" must be true of now. */
		progress_try_pass(true);
	}
	return cq_backlog(cq);
}
