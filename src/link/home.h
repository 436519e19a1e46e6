/*
 * A member's home: the sparse shared memory that all of its peers map.
 * Each word has one writer, or changes by one atomic operation.
 */
#pragma once

#include <sys/uio.h>

#include "fabric/model.h"

#define CHUNK_SIZE (32 * KIB)
#define POOL_CHUNKS 128
/* Keys and QPs beyond this many are reached through the ring only. */
#define HOME_CELLS 65536
#define MEMBER_WORDS (FABRIC_MAX_MEMBERS / 64)

/* Besides these, a visit has the canary first and the message's tail last. */
#define VISIT_BODY_PIECES 32

/* Where a peer announces that it is copying to or from this process. */
struct visit {
	/* Odd while the visit lasts. */
	OWN_LINE uint32_t ticket;
	uint32_t member;
	int32_t thread;
	/* What the visit depends on. */
	uint32_t key;
	uint32_t qpn;
	/* The system call's own argument: the host stops it by zeroing it. */
	struct iovec pieces[VISIT_BODY_PIECES + 2];
};

/* Room for state that the adapter shows to peers. */
struct cell {
	_Alignas(CACHE_LINE) uint8_t bytes[CACHE_LINE];
};

/* Which way a payload went, for the QP that counts it. */
enum way {
	WAY_OUT,
	WAY_IN,
	WAY_COUNT,
};

struct traffic {
	uint64_t messages;
	uint64_t bytes;
};

/* What a QP's peer has placed or fetched itself. That peer is the writer. */
struct placed {
	_Alignas(CACHE_LINE) struct traffic traffic[WAY_COUNT];
};

/* The last thing that went wrong with a QP, for its peer to quote. */
struct excuse {
	/* 0 while `text` changes. */
	uint32_t qpn;
	char text[252];
};

struct home {
	/* See link/direct.h. Zero when copies by PID are not allowed. */
	uint64_t canary;
	/* Bit n: look at the ring from slot n. `any_ready` has one per word. */
	OWN_LINE uint64_t any_ready;
	uint64_t ready[MEMBER_WORDS];
	/* Bit n: visits[n] has been used. */
	OWN_LINE uint64_t visitors[MEMBER_WORDS];
	struct visit visits[FABRIC_MAX_MEMBERS];
	struct excuse excuses[64];
	struct cell keys[HOME_CELLS];
	struct cell qps[HOME_CELLS];
	struct placed placed[HOME_CELLS];
	_Alignas(4096) uint8_t pool[POOL_CHUNKS * CHUNK_SIZE];
};
