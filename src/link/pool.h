/* The chunks in this process's home that carry mid-sized payloads. */
#pragma once

#include "link/peer.h"

/*
 * Find `size` bytes, at most a chunk, for a payload to one peer. Returns their
 * offset in the pool, -EAGAIN while that peer has its quota, or -ENOSPC when
 * other peers hold every chunk.
 */
int pool_take(struct outbound *out, uint32_t size);
void pool_give_back(struct outbound *out, uint32_t offset);
