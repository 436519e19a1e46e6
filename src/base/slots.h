/*
 * Numbers for objects. A freed number rests before it is given out again, so
 * that a stale one finds nothing. Zeroed means empty.
 *
 * The caller serialises changes. Looking up a live object needs no lock.
 */
#pragma once

#include "base/util.h"

#define SLOTS_MAX (1U << 24)
#define SLOTS_PER_PAGE 1024

struct slots_page {
	void *object[SLOTS_PER_PAGE];
	uint32_t next_free[SLOTS_PER_PAGE];
	uint8_t reuses[SLOTS_PER_PAGE];
};

struct slots {
	/* How many numbers have ever been given out. */
	uint32_t count;
	uint32_t free_count;
	uint32_t oldest_free;
	uint32_t newest_free;
	struct slots_page **pages;
};

/* Returns a number below `limit`, or -ENOMEM. */
int slots_insert(struct slots *slots, void *object, uint32_t limit);
void slots_remove(struct slots *slots, uint32_t number);
/* How often a number in use was used before, modulo 256. */
uint8_t slots_reuses(const struct slots *slots, uint32_t number);
/* Free the table, but not its objects. */
void slots_release(struct slots *slots);

static inline void *slots_get(const struct slots *slots, uint32_t number)
{
	if (unlikely(number >= load_acquire(&slots->count)))
		return NULL;
	return slots->pages[number / SLOTS_PER_PAGE]
		->object[number % SLOTS_PER_PAGE];
}
