#include "adapter/standby.h"

#include <sched.h>

#include "adapter/progress.h"

#define SPIN_PASSES 8192
/* Enough for a peer that has to be woken. */
#define PATIENCE (64 * MICROSECOND)
#define SLICE MILLISECOND
#define REST_MAX (8 * MILLISECOND)
/* Nobody can wake a thread that has yielded, so slow yields must stay rare. */
#define SLOW_YIELD (500 * MICROSECOND)
#define REST_PER_SLOW_YIELD 64

static struct {
	/* Written by the program's threads. */
	bool has_armed;
	bool summoned;
	uint32_t passes_at_arm;
	/* Written by the background thread. */
	uint64_t rest;
	uint64_t rests_until;
} standby;

void standby_note_arm(void)
{
	store_relaxed(&standby.passes_at_arm, load_relaxed(&engine.passes));
	store_relaxed(&standby.has_armed, true);
}

bool standby_program_spins(void)
{
	uint32_t at_arm = load_relaxed(&standby.passes_at_arm);

	return load_relaxed(&engine.passes) - at_arm > SPIN_PASSES;
}

static bool pays(void)
{
	return load_relaxed(&standby.has_armed) && !standby_program_spins() &&
	       clock_now() >= load_relaxed(&standby.rests_until);
}

APART void standby_note_send(void)
{
	if (load_relaxed(&endpoint.member->sleep) != MEMBER_ASLEEP || !pays())
		return;
	store_relaxed(&standby.summoned, true);
	member_wake(endpoint.member, MEMBER_ASLEEP);
}

bool standby_is_due(bool worked)
{
	return (exchange(&standby.summoned, false) || worked) && pays();
}

static bool stand_down(uint64_t until)
{
	store_relaxed(&standby.rests_until, until);
	return false;
}

bool standby_run(void)
{
	uint64_t start = clock_now(), now = start, last = start;

	while (now - last < PATIENCE && !standby_program_spins()) {
		uint64_t before = now;

		if (now - start > SLICE) {
			store_relaxed(&standby.summoned, true);
			return true;
		}
		sched_yield();
		now = clock_now();
		if (now - before > SLOW_YIELD)
			return stand_down(
				now + MIN(REST_PER_SLOW_YIELD * (now - before),
					  SECOND));
		if (progress_try_pass(true))
			last = now = clock_now();
	}
	standby.rest =
		last == start ? MIN(2 * standby.rest + PATIENCE, REST_MAX) : 0;
	return stand_down(now + standby.rest);
}
