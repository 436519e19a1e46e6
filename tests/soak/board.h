/* What the soak and its workers tell each other, in a file that all map. */
#pragma once

#include <infiniband/verbs.h>
#include <stdio.h>
#include <stdlib.h>

#include "../entries.h"
#include "base/clock.h"
#include "base/random.h"
#include "base/util.h"

#define WORKERS 16
/* Nothing is stopped for nearly this long, so it is a hang. */
#define PATIENCE (60 * SECOND)

/* One end of a connection. `session` is 0 while the rest changes. */
struct offer {
	uint64_t session;
	/* The session that it has connected, and the one that it gives up. */
	uint64_t connected;
	uint64_t doomed;
	struct terms {
		union ibv_gid gid;
		uint64_t memory;
		uint32_t life, lid, qpn, psn, rkey;
	} terms;
};

struct desk {
	/* Raised before the worker is killed. */
	uint32_t life;
	/* Raised before its link goes down, and again once that is back. */
	uint32_t flaps;
	uint32_t is_ready;
	uint64_t turns;
	uint64_t operations, bytes, sessions;
	struct offer offers[WORKERS];
};

enum phase {
	PHASE_WORK,
	PHASE_LEAVE,
	PHASE_DAEMON_KILLED,
};

struct board {
	uint32_t phase;
	uint64_t sessions;
	struct desk desks[WORKERS];
};

#define require(condition, ...)                                                \
	do {                                                                   \
		if (!(condition)) {                                            \
			fprintf(stderr, "soak: %s:%d: ", __FILE__, __LINE__);  \
			fprintf(stderr, __VA_ARGS__);                          \
			fputc('\n', stderr);                                   \
			exit(1);                                               \
		}                                                              \
	} while (0)

/* A clock that all but stands while the caller is stopped. */
static inline uint64_t running_time(void)
{
	static uint64_t last, total;
	uint64_t now = clock_now();

	total += last ? MIN(now - last, SECOND) : 0;
	last = now;
	return total;
}
