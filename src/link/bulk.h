/*
 * Whether bulk goes to a peer as loans or through the pool.
 *
 * Which is faster depends on the price of a system call and on how far apart
 * the two cores are, and that changes while a program runs. So the sender
 * measures both: it uses the faster, and tries the other now and then.
 */
#pragma once

#include "base/util.h"

/* Zeroed means that nothing is known. */
struct bulk_choice {
	bool prefers_pool;
	/* Bytes sent in this round, whose end is the trial of the other way. */
	uint64_t sent;
	/* Rounds double in length while the winner stays the same. */
	uint8_t wins;

	/* The run of one kind that is being timed, as it is reaped. */
	bool timing_pool;
	uint64_t timed_bytes;
	uint64_t timed_since;
	uint64_t last_reaped;
	/* Bytes a microsecond, of the preferred way. */
	uint32_t rate;
};

bool bulk_uses_pool(const struct bulk_choice *choice);
void bulk_note_sent(struct bulk_choice *choice, uint32_t length);
/* `now` is when the record was seen to have been consumed. */
void bulk_note_reaped(struct bulk_choice *choice, bool pooled, uint32_t length,
		      uint64_t now);
