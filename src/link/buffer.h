/* A message's bytes in this process's memory, in pieces. */
#pragma once

#include <string.h>

#include "base/util.h"

/* The most that a WQE can list, and one for a datagram's GRH. */
#define BUFFER_MAX_PIECES 64

struct piece {
	uint8_t *start;
	uint32_t length;
	/* The region's key, or 0 for memory that cannot be lent. */
	uint32_t key;
};

struct buffer {
	uint32_t count;
	/* The sum of the pieces' lengths. None is empty. */
	uint32_t length;
	struct piece pieces[BUFFER_MAX_PIECES];
};

static inline void buffer_clear(struct buffer *buffer)
{
	buffer->count = 0;
	buffer->length = 0;
}

static inline void buffer_append(struct buffer *buffer, void *start,
				 uint32_t length, uint32_t key)
{
	if (!length)
		return;
	buffer->pieces[buffer->count++] = (struct piece){ start, length, key };
	buffer->length += length;
}

static inline void buffer_set(struct buffer *buffer, void *start,
			      uint32_t length, uint32_t key)
{
	buffer_clear(buffer);
	buffer_append(buffer, start, length, key);
}

/* The contiguous bytes from `offset`, which is below the buffer's length. */
static inline struct piece buffer_at(const struct buffer *buffer,
				     uint32_t offset)
{
	const struct piece *piece = buffer->pieces;

	for (; offset >= piece->length; piece++)
		offset -= piece->length;
	return (struct piece){ piece->start + offset, piece->length - offset,
			       piece->key };
}

/* A call to memcpy costs more than the smallest payloads' copy. */
static inline void copy_bytes(uint8_t *to, const uint8_t *from, uint32_t size)
{
	if (size == sizeof(uint64_t))
		memcpy(to, from, sizeof(uint64_t));
	else
		memcpy(to, from, size);
}

static inline void buffer_gather(const struct buffer *buffer, uint32_t offset,
				 uint32_t length, uint8_t *to)
{
	while (length) {
		struct piece piece = buffer_at(buffer, offset);
		uint32_t size = MIN(piece.length, length);

		copy_bytes(to, piece.start, size);
		to += size;
		offset += size;
		length -= size;
	}
}
