/*
 * A lock for short holds: one atomic to take and a plain store to release.
 * Zeroed means free, so a forked child can reset it.
 */
#pragma once

#include "base/debuggers.h"

struct lock {
	/* Names the thread that has it, or is 0. */
	uintptr_t held;
	uint32_t waiters;
};

/* Only its address counts. */
extern __thread char lock_token __attribute__((tls_model("initial-exec")));

void lock_wait(struct lock *lock);
/* Fails if this thread has it, as in a signal handler; or after a long wait. */
bool lock_take_unless_stuck(struct lock *lock);
/* The nth pause of a wait on another thread: spin, then yield, then sleep. */
void back_off(unsigned int attempt);

static inline bool lock_seize(struct lock *lock)
{
	return compare_and_swap(&lock->held, 0, (uintptr_t)&lock_token);
}

static inline void lock_take(struct lock *lock)
{
	if (unlikely(!lock_seize(lock)))
		lock_wait(lock);
	tsan_look_away();
}

/* Also fails while someone waits, so that pollers starve nobody. */
static inline bool lock_try(struct lock *lock)
{
	if (load_relaxed(&lock->held) || load_relaxed(&lock->waiters) ||
	    !lock_seize(lock))
		return false;
	tsan_look_away();
	return true;
}

static inline void lock_release(struct lock *lock)
{
	store_release(&lock->held, 0);
	tsan_look_back();
}
