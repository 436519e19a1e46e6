/* The Internet checksum (RFC 1071). Sums are in memory order. */
#pragma once

#include <string.h>

#include "base/util.h"

/* Only the last part of a sum may have an odd size. */
static inline uint64_t checksum_add(uint64_t sum, const void *data, size_t size)
{
	const uint8_t *bytes = data;
	uint32_t word;
	uint16_t half;

	for (; size >= sizeof(word); size -= sizeof(word)) {
		memcpy(&word, bytes, sizeof(word));
		sum += word;
		bytes += sizeof(word);
	}
	if (size & 2) {
		memcpy(&half, bytes, sizeof(half));
		sum += half;
	}
	if (size & 1) {
		memcpy(&half, (uint8_t[]){ bytes[size - 1], 0 }, sizeof(half));
		sum += half;
	}
	return sum;
}

/* The field's value; 0 when the sum included a field that was right. */
static inline uint16_t checksum_finish(uint64_t sum)
{
	sum = (sum & 0xffffffff) + (sum >> 32);
	sum = (sum & 0xffff) + (sum >> 16);
	sum = (sum & 0xffff) + (sum >> 16);
	return ~(sum + (sum >> 16));
}
