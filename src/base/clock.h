/* Time, in nanoseconds. */
#pragma once

#include <stdint.h>
#include <time.h>

#define MICROSECOND 1000ULL
#define MILLISECOND (1000 * MICROSECOND)
#define SECOND (1000 * MILLISECOND)

static inline uint64_t clock_read(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * SECOND + now.tv_nsec;
}

static inline uint64_t clock_now(void)
{
	return clock_read(CLOCK_MONOTONIC);
}

/* The most that `--time-scale` can stretch a timer. */
#define TIME_SCALE_MAX 1000

/* `factor` may come from another process, or from the environment. */
static inline uint64_t duration_scale(uint64_t duration, double factor)
{
	return (uint64_t)((double)duration *
			  (factor < TIME_SCALE_MAX ? factor : TIME_SCALE_MAX));
}

static inline struct timespec to_timespec(uint64_t duration)
{
	return (struct timespec){ .tv_sec = (time_t)(duration / SECOND),
				  .tv_nsec = (long)(duration % SECOND) };
}
