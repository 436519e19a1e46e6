#include "base/lock.h"

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"

#define SPINS 128
#define YIELDS 1024
#define STUCK_NAPS 20000
#define NAP (50 * MICROSECOND)

__thread char lock_token;

void back_off(unsigned int attempt)
{
	struct timespec nap = to_timespec(NAP);

	if (attempt < SPINS)
		cpu_relax();
	else if (attempt < SPINS + YIELDS)
		sched_yield();
	else
		syscall(SYS_nanosleep, &nap, NULL);
}

static bool wait_for(struct lock *lock, uint64_t attempts)
{
	uint64_t attempt = 0;

	add_relaxed(&lock->waiters, 1);
	for (; attempt < attempts &&
	       (load_relaxed(&lock->held) || !lock_seize(lock));
	     attempt++)
		back_off(MIN(attempt, SPINS + YIELDS));
	add_relaxed(&lock->waiters, -1);
	return attempt < attempts;
}

void lock_wait(struct lock *lock)
{
	wait_for(lock, UINT64_MAX);
}

bool lock_take_unless_stuck(struct lock *lock)
{
	if (lock_try(lock))
		return true;
	if (load_relaxed(&lock->held) == (uintptr_t)&lock_token ||
	    !wait_for(lock, SPINS + YIELDS + STUCK_NAPS))
		return false;
	tsan_look_away();
	return true;
}
