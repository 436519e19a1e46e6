/*
 * Preloaded into perftest, to spare it a calibration.
 *
 * Before each result row, perftest spins on gettimeofday() for 0.22 s to
 * measure the processor's frequency: five seconds for one run with -a. When
 * every interval has the same length, its regression has no solution, and it
 * takes the frequency from /proc/cpuinfo. perftest uses gettimeofday() for
 * nothing else, and softhca not at all.
 */
#include <sys/time.h>

/* Longer than any interval, and a power of two, so that the sums are exact. */
#define STEP_MICROSECONDS 4096

__attribute__((visibility("default"))) int
gettimeofday(struct timeval *restrict now, void *restrict zone)
{
	static long long microseconds;

	microseconds += STEP_MICROSECONDS;
	now->tv_sec = microseconds / 1000000;
	now->tv_usec = microseconds % 1000000;
	return 0;
}
