/* The Toeplitz hash of receive-side scaling, by tables. */
#pragma once

#include <endian.h>
#include <string.h>

#include "base/util.h"

#define TOEPLITZ_KEY_SIZE 40
#define TOEPLITZ_MAX_INPUT (TOEPLITZ_KEY_SIZE - 4)

/* The hash is linear: this is what each byte adds, at each position. */
struct toeplitz {
	uint32_t of_byte[TOEPLITZ_MAX_INPUT][256];
};

void toeplitz_init(struct toeplitz *tables,
		   const uint8_t key[TOEPLITZ_KEY_SIZE]);

/*
 * What `size` bytes add to the hash. `*position` starts at `of_byte`, and is
 * moved past them.
 */
static inline uint32_t toeplitz_hash(const uint32_t (**position)[256],
				     const void *input, size_t size)
{
	const uint32_t(*tables)[256] = *position;
	uint32_t hash = 0;

	/* Loads are the limit, so the input is read by words. */
#pragma GCC unroll 4
	for (size_t at = 0; at < size; at += sizeof(uint32_t)) {
		size_t count = MIN(size - at, sizeof(uint32_t));
		uint32_t word = 0;

		memcpy(&word, (const uint8_t *)input + at, count);
		word = le32toh(word);
#pragma GCC unroll 4
		for (size_t i = 0; i < count; i++)
			hash ^= tables[at + i][word >> 8 * i & 0xff];
	}
	*position += size;
	return hash;
}
