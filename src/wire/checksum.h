/* The Internet checksum (RFC 1071). Sums are in memory order. */
#pragma once

#include <string.h>

#include "base/util.h"

/* One's complement addition: the carry comes round. */
static inline uint64_t checksum_add_word(uint64_t sum, uint64_t word)
{
	sum += word;
	return sum + (sum < word);
}

/* Only the last part of a sum may have an odd size. */
static inline uint64_t checksum_add(uint64_t sum, const void *data, size_t size)
{
	const uint8_t *bytes = data;
	uint64_t word, tail = 0;
	uint32_t half;
	uint16_t quarter;

#pragma GCC unroll 4
	for (; size >= sizeof(word); size -= sizeof(word)) {
		memcpy(&word, bytes, sizeof(word));
		sum = checksum_add_word(sum, word);
		bytes += sizeof(word);
	}
	if (size & sizeof(half)) {
		memcpy(&half, bytes, sizeof(half));
		tail += half;
		bytes += sizeof(half);
	}
	if (size & sizeof(quarter)) {
		memcpy(&quarter, bytes, sizeof(quarter));
		tail += quarter;
	}
	if (size & 1) {
		memcpy(&quarter, (uint8_t[]){ bytes[size & 2], 0 },
		       sizeof(quarter));
		tail += quarter;
	}
	return checksum_add_word(sum, tail);
}

/* The sum of an IPv4 header's first 20 bytes, with no loop and no carries. */
static inline uint64_t checksum_add_ipv4(const void *header)
{
	uint32_t words[5];
	uint64_t sum = 0;

#pragma GCC unroll 5
	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		memcpy(&words[i], (const uint8_t *)header + i * sizeof(*words),
		       sizeof(*words));
		sum += words[i];
	}
	return sum;
}

/* The field's value; 0 when the sum included a field that was right. */
static inline uint16_t checksum_finish(uint64_t sum)
{
	/* Added to its own rotation, a word has its folded sum on top. */
	uint32_t half = (sum + (sum << 32 | sum >> 32)) >> 32;

	return ~((half + (half << 16 | half >> 16)) >> 16);
}
