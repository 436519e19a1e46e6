/* The Toeplitz hash of receive-side scaling, by tables. */
#pragma once

#include "base/util.h"

#define TOEPLITZ_KEY_SIZE 40
#define TOEPLITZ_MAX_INPUT (TOEPLITZ_KEY_SIZE - 4)

/* The hash is linear: this is what each byte adds, at each position. */
struct toeplitz {
	uint32_t of_byte[TOEPLITZ_MAX_INPUT][256];
};

void toeplitz_init(struct toeplitz *tables,
		   const uint8_t key[TOEPLITZ_KEY_SIZE]);

/* The part of the hash that comes from `size` bytes at `position`. */
static inline uint32_t toeplitz_hash(const struct toeplitz *tables,
				     size_t position, const void *input,
				     size_t size)
{
	const uint8_t *bytes = input;
	uint32_t hash = 0;

#pragma GCC unroll 16
	for (size_t i = 0; i < size; i++)
		hash ^= tables->of_byte[position + i][bytes[i]];
	return hash;
}
