/* Sleeping on a word, which may be in memory shared between processes. */
#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"

/* Sleep while `*word` is `value`, for `duration` at the most. */
static inline void futex_wait(uint32_t *word, uint32_t value, uint64_t duration)
{
	struct timespec timeout = to_timespec(duration);

	syscall(SYS_futex, word, FUTEX_WAIT, value, &timeout, NULL, 0);
}

static inline void futex_wake(uint32_t *word)
{
	syscall(SYS_futex, word, FUTEX_WAKE, 1, NULL, NULL, 0);
}
