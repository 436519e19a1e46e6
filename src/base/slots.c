#include "base/slots.h"

#include <errno.h>
#include <stdlib.h>

#define RESTING 255
#define PAGE_COUNT (SLOTS_MAX / SLOTS_PER_PAGE)

#define FIELD(slots, field, number)                                            \
	((slots)->pages[(number) / SLOTS_PER_PAGE]                             \
		 ->field[(number) % SLOTS_PER_PAGE])

static int reuse_oldest(struct slots *slots, void *object)
{
	uint32_t number = slots->oldest_free;

	slots->oldest_free = FIELD(slots, next_free, number);
	slots->free_count--;
	FIELD(slots, reuses, number)++;
	FIELD(slots, object, number) = object;
	return (int)number;
}

int slots_insert(struct slots *slots, void *object, uint32_t limit)
{
	uint32_t number = slots->count;
	struct slots_page **page;

	if (slots->free_count > (number < limit ? RESTING : 0))
		return reuse_oldest(slots, object);
	if (number >= limit)
		return -ENOMEM;
	if (!slots->pages)
		slots->pages = calloc(PAGE_COUNT, sizeof(void *));
	if (!slots->pages)
		return -ENOMEM;
	page = &slots->pages[number / SLOTS_PER_PAGE];
	if (!*page)
		*page = calloc(1, sizeof(**page));
	if (!*page)
		return -ENOMEM;
	FIELD(slots, object, number) = object;
	store_release(&slots->count, number + 1);
	return (int)number;
}

void slots_remove(struct slots *slots, uint32_t number)
{
	FIELD(slots, object, number) = NULL;
	if (slots->free_count++)
		FIELD(slots, next_free, slots->newest_free) = number;
	else
		slots->oldest_free = number;
	slots->newest_free = number;
}

uint8_t slots_reuses(const struct slots *slots, uint32_t number)
{
	return FIELD(slots, reuses, number);
}

void slots_release(struct slots *slots)
{
	for (uint32_t i = 0; i < howmany(slots->count, SLOTS_PER_PAGE); i++)
		free(slots->pages[i]);
	free(slots->pages);
	*slots = (struct slots){ 0 };
}
