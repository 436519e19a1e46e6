#include "base/lock.h"

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"

#define SPINS 128
#define YIELDS 1024
#define NAPS 400
#define NAP (50 * MICROSECOND)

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

void lock_wait(struct lock *lock)
{
	add_relaxed(&lock->waiters, 1);
	for (unsigned int attempt = 0;
	     load_relaxed(&lock->held) || exchange(&lock->held, 1); attempt++)
		back_off(attempt);
	add_relaxed(&lock->waiters, -1);
}

bool lock_take_unless_stuck(struct lock *lock)
{
	for (unsigned int attempt = 0; attempt < SPINS + YIELDS + NAPS;
	     attempt++) {
		if (lock_try(lock))
			return true;
		back_off(attempt);
	}
	return false;
}
