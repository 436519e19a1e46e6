/* An array on the heap that grows at its end. NULL and 0 make an empty one. */
#pragma once

#include <stdlib.h>

#include "base/util.h"

/* For qsort(): -1, 0 or 1. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/*
 * `array`, perhaps moved, with room for one more than its `count` entries; or
 * NULL, and then it stays as it was. Only this function may allocate it.
 */
static inline void *array_make_room(void *array, size_t count, size_t size)
{
	if (count && !is_power_of_two(count))
		return array;
	return reallocarray(array, MAX(2 * count, 1), size);
}

/*
 * Grow a buffer to hold `needed` bytes. False past `limit`, or with no memory.
 */
static inline bool bytes_reserve(uint8_t **bytes, size_t *capacity,
				 size_t needed, size_t limit)
{
	size_t grown = MIN(MAX(needed, 2 * *capacity), limit);
	uint8_t *moved;

	if (needed <= *capacity)
		return true;
	moved = needed <= limit ? realloc(*bytes, grown) : NULL;
	if (!moved)
		return false;
	*bytes = moved;
	*capacity = grown;
	return true;
}
