#include "link/pool.h"

#include <errno.h>

#define CHUNKS_PER_PEER 16

static int open_chunk(struct outbound *out)
{
	if (out->chunk_count == CHUNKS_PER_PEER)
		return -EAGAIN;
	if (endpoint.free_chunk_count)
		out->chunk = endpoint.free_chunks[--endpoint.free_chunk_count];
	else if (endpoint.untouched_chunk < POOL_CHUNKS)
		out->chunk = endpoint.untouched_chunk++;
	else
		return -ENOSPC;
	out->chunk_count++;
	out->chunk_room = CHUNK_SIZE;
	return 0;
}

int pool_take(struct outbound *out, uint32_t size)
{
	uint32_t offset;

	size = ALIGN_UP(size, CACHE_LINE);
	if (out->chunk_room < size) {
		int err = open_chunk(out);

		if (err)
			return err;
	}
	offset = (out->chunk + 1) * CHUNK_SIZE - out->chunk_room;
	out->chunk_room -= size;
	endpoint.chunk_users[out->chunk]++;
	return (int)offset;
}

void pool_give_back(struct outbound *out, uint32_t offset)
{
	uint32_t chunk = offset / CHUNK_SIZE;

	if (chunk >= POOL_CHUNKS || !endpoint.chunk_users[chunk] ||
	    --endpoint.chunk_users[chunk])
		return;
	endpoint.free_chunks[endpoint.free_chunk_count++] = chunk;
	out->chunk_count--;
	if (chunk == out->chunk)
		out->chunk_room = 0;
}
