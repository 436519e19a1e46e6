#include "link/bulk.h"

#include "base/clock.h"

#define FIRST_ROUND (8 * MIB)
#define MOST_DOUBLINGS 6
#define TRIAL (4 * MIB)
/* The first bytes after a change meet cold caches, and are not timed. */
#define WARM_UP MIB
#define SAMPLE (2 * MIB)

static uint64_t round_length(const struct bulk_choice *choice)
{
	return (uint64_t)FIRST_ROUND << choice->wins;
}

bool bulk_uses_pool(const struct bulk_choice *choice)
{
	return choice->prefers_pool != (choice->sent >= round_length(choice));
}

void bulk_note_sent(struct bulk_choice *choice, uint32_t length)
{
	choice->sent += length;
	if (choice->sent < round_length(choice) + TRIAL)
		return;
	choice->sent = 0;
	choice->wins += choice->wins < MOST_DOUBLINGS;
}

static void take_sample(struct bulk_choice *choice, uint32_t rate)
{
	if (choice->timing_pool == choice->prefers_pool) {
		/* A stall lowers one sample, so the best of late counts. */
		choice->rate = MAX(rate, choice->rate - choice->rate / 16);
	} else if (rate > choice->rate) {
		choice->prefers_pool = choice->timing_pool;
		choice->rate = rate;
		choice->sent = 0;
		choice->wins = 0;
	}
}

APART void bulk_note_reaped(struct bulk_choice *choice, bool pooled,
			    uint32_t length, uint64_t now)
{
	uint64_t batch = choice->last_reaped;

	/* Records reaped together count together, so samples end at a batch. */
	if (now != batch &&
	    choice->timed_bytes >= (choice->timed_since ? SAMPLE : WARM_UP)) {
		if (choice->timed_since)
			take_sample(choice,
				    choice->timed_bytes * MICROSECOND /
					    (batch - choice->timed_since + 1));
		choice->timed_bytes = 0;
		choice->timed_since = batch;
	}
	if (choice->timing_pool != pooled) {
		choice->timing_pool = pooled;
		choice->timed_bytes = 0;
		choice->timed_since = 0;
	}
	choice->timed_bytes += length;
	choice->last_reaped = now;
}
