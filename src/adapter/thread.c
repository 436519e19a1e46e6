#include "adapter/thread.h"

#include <sched.h>
#include <sys/prctl.h>

#include "adapter/chores.h"
#include "adapter/progress.h"
#include "adapter/standby.h"
#include "base/guest_thread.h"
#include "base/log.h"
#include "link/transit.h"

#define TICK_MIN (20 * MICROSECOND)
#define TICK_MAX (8 * MILLISECOND)
#define TICK_WHILE_POLLED (4 * MILLISECOND)
/* How long to look for more after some work. See serve_stream(). */
#define LINGER_MIN (8 * MICROSECOND)
#define LINGER_MAX (128 * MICROSECOND)
#define STREAM_SLICE MILLISECOND

struct thread {
	uint32_t passes_seen;
	uint64_t last_work;
	/* Work that woke nobody, such as a doorbell. */
	uint64_t last_chore;
	uint64_t linger;
};

static bool program_has_polled(const struct thread *thread)
{
	return load_relaxed(&engine.passes) != thread->passes_seen;
}

/*
 * Stay while work keeps arriving. Lingering in vain may keep the very thread
 * that would bring more off this core, so it lasts only as long as it pays.
 * Returns true if the stream is still going.
 */
static bool serve_stream(struct thread *thread)
{
	uint64_t start = clock_now(), now = start, last = start;

	while (now - last < thread->linger && !program_has_polled(thread)) {
		bool worked;

		if (now - start > STREAM_SLICE)
			return true;
		worked = progress_try_pass(false);
		/* The gateway, which brings more, may need this very core. */
		if (!worked && roce_is_on(&endpoint.fabric->roce))
			sched_yield();
		cpu_relax();
		now = clock_now();
		if (worked) {
			thread->linger = MIN(2 * thread->linger, LINGER_MAX);
			last = now;
		}
	}
	if (last == start)
		thread->linger = MAX(thread->linger / 4, LINGER_MIN);
	return false;
}

/* Peers wake us only when the program is not going to see their work itself. */
static enum member_sleep choose_sleep(struct thread *thread)
{
	bool polled = program_has_polled(thread);

	thread->passes_seen = load_relaxed(&engine.passes);
	return polled && (!engine.armed_cqs || standby_program_spins())
		       ? MEMBER_POLLING
		       : MEMBER_ASLEEP;
}

static uint64_t choose_tick(const struct thread *thread,
			    enum member_sleep depth, uint64_t now)
{
	uint64_t tick = TICK_WHILE_POLLED;

	if (depth == MEMBER_POLLING)
		return tick;
	tick = MIN((now - thread->last_work) / 2, TICK_MAX);
	tick = MIN(tick, (now - thread->last_chore) / 8);
	if (!list_is_empty(&engine.timed) || !list_is_empty(&engine.moderated))
		tick = MIN(tick, engine.next_timer_scan -
					 MIN(now, engine.next_timer_scan));
	return MAX(tick, TICK_MIN);
}

/* One look at everything. Returns whether there was work. */
static bool look(struct thread *thread)
{
	bool worked = progress_pass(true);
	uint64_t now = clock_now();

	progress_timers(now);
	if (chores_run(now)) {
		thread->last_chore = now;
		worked = true;
	}
	if (worked)
		thread->last_work = now;
	return worked;
}

static void rest_until_needed(struct thread *thread)
{
	uint32_t *sleep = &endpoint.member->sleep;
	enum member_sleep depth;
	uint64_t tick = 0;

	engine_lock();
	depth = choose_sleep(thread);
	exchange(sleep, depth);
	/* What came before that announcement has woken nobody. */
	if (!engine.stopping &&
	    (depth == MEMBER_POLLING || !progress_pass(true)))
		tick = transit_limit_sleep(
			choose_tick(thread, depth, clock_now()));
	engine_unlock();
	/* Arming a CQ deepens the sleep without ending it. */
	depth = load_relaxed(sleep);
	guest_thread_rest();
	if (tick && depth != MEMBER_AWAKE)
		futex_wait(sleep, depth, tick);
	store_relaxed(sleep, MEMBER_AWAKE);
}

static void run(void)
{
	struct thread thread = { .last_work = clock_now() - 2 * TICK_MAX,
				 .linger = LINGER_MIN };

	pthread_setname_np(pthread_self(), "softhca");
	/* By default each tick would last 50 microseconds longer. */
	prctl(PR_SET_TIMERSLACK, TICK_MIN / 4);
	while (!load_relaxed(&engine.stopping)) {
		bool worked, busy;

		engine_lock();
		worked = look(&thread);
		engine_unlock();
		if (standby_is_due(worked))
			busy = standby_run();
		else
			busy = worked && serve_stream(&thread);
		if (busy)
			guest_thread_rest();
		else
			rest_until_needed(&thread);
		guest_thread_work();
	}
}

int thread_start(void)
{
	int err;

	engine.stopping = false;
	err = guest_thread_start(&engine.thread, run);
	return err ? refuse(err, "cannot start a thread: %s", strerror(-err))
		   : 0;
}

void thread_stop(void)
{
	engine_lock();
	store_relaxed(&engine.stopping, true);
	engine_unlock();
	member_wake(endpoint.member, MEMBER_POLLING);
	guest_thread_join(engine.thread);
}
