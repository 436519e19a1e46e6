/*
 * A lock for short holds: one atomic to take and a plain store to release.
 * Zeroed means free, so a forked child can reset it.
 */
#pragma once

#include "base/debuggers.h"

struct lock {
	uint32_t held;
	uint32_t waiters;
};

void lock_wait(struct lock *lock);
/* Gives up after a while: a signal handler's own thread may hold the lock. */
bool lock_take_unless_stuck(struct lock *lock);
/* The nth pause of a wait on another thread: spin, then yield, then sleep. */
void back_off(unsigned int attempt);

static inline void lock_take(struct lock *lock)
{
	if (unlikely(exchange(&lock->held, 1)))
		lock_wait(lock);
	tsan_look_away();
}

/* Also fails while someone waits, so that pollers starve nobody. */
static inline bool lock_try(struct lock *lock)
{
	if (load_relaxed(&lock->held) || load_relaxed(&lock->waiters) ||
	    exchange(&lock->held, 1))
		return false;
	tsan_look_away();
	return true;
}

static inline void lock_release(struct lock *lock)
{
	store_release(&lock->held, 0);
	tsan_look_back();
}
