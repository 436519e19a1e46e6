/*
 * A count in shared memory that any member may add to.
 *
 * An atomic add costs as much as the rest of steering, and most counts have one
 * sender. So one member, the holder, has a word that only it writes, with plain
 * stores. All others share a second word.
 */
#pragma once

#include "fabric/member.h"

struct tally {
	uint64_t held;
	uint64_t shared;
};

/*
 * Whether `member` holds the tallies that `holder` stands for. It takes them
 * over if nobody alive does.
 */
static inline bool tally_hold(uint32_t *holder, struct fabric *fabric,
			      uint32_t member)
{
	uint32_t current = load_relaxed(holder);

	return likely(current == member) ||
	       (!member_is_alive(fabric, current) &&
		compare_and_swap(holder, current, member));
}

static inline void tally_add(struct tally *tally, bool held, uint64_t amount)
{
	if (likely(held))
		store_relaxed(&tally->held,
			      load_relaxed(&tally->held) + amount);
	else
		add_relaxed(&tally->shared, amount);
}

static inline uint64_t tally_read(const struct tally *tally)
{
	return load_relaxed(&tally->held) + load_relaxed(&tally->shared);
}

/* It leaves the holder's word alone, which a late add would write back. */
static inline void tally_clear(struct tally *tally)
{
	store_relaxed(&tally->shared, -load_relaxed(&tally->held));
}
