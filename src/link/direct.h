/*
 * Copying to and from another process's memory, in a way that it can stop.
 *
 * The visitor announces the copy in the host's home, then checks that it is
 * still allowed, then copies. The host first makes that check fail, then
 * evicts: it zeroes the announced iovec, which is the system call's own, and
 * waits until the visitor has left, is stopped or is dead.
 *
 * The smallest copies use the /proc/self/mem descriptor that the host handed
 * over. Others are up to twice as fast by PID, but a PID outlives exec and is
 * reused. So each such call first touches the host's canary, a page at a random
 * address that no other image has: in the wrong process it fails before any
 * payload.
 */
#pragma once

#include "link/buffer.h"
#include "link/peer.h"

struct transfer {
	struct peer *peer;
	/* To the peer's memory, rather than from it. */
	bool writes;
	/* Its last bytes must land last. */
	bool ends_message;
	/*
	 * Our side: `length` bytes from `offset`, in VISIT_BODY_PIECES at most.
	 */
	const struct buffer *buffer;
	uint32_t offset;
	uint32_t length;
	/* The rest is filled in by direct_begin(). */
	struct visit *visit;
	uint32_t ticket;
	uint32_t piece_count;
	uint8_t canary_byte;
};

/* Returns the address, or 0 when there is none to be had. */
uint64_t direct_map_canary(void);
void direct_unmap_canary(uint64_t address);
/* After fork, the calling thread has another id. */
void direct_forget_thread(void);

/* Find out how a new peer can be reached. Takes `memory_fd`, or -1. */
void direct_meet(struct peer *peer, pid_t pid, int memory_fd);
void direct_part(struct peer *peer);

static inline bool direct_is_possible(const struct peer *peer)
{
	return peer->pid || hidden_fd_number(&peer->memory) >= 0;
}

/* Asks the kernel, which is slow. False when it does not say. */
bool direct_is_stopped(const struct peer *peer);

/* It changes with each of the peer's visits to this process. */
static inline uint32_t direct_visit_ticket(const struct peer *peer)
{
	return load_relaxed(
		&endpoint.home->visits[member_slot(peer->id)].ticket);
}

/* Announce a copy that depends on the peer's `key` and `qpn`. */
void direct_begin(struct transfer *transfer, uint32_t key, uint32_t qpn);
/* Returns 0, or -errno when some or all of it was not copied. */
int direct_copy(struct transfer *transfer, uint64_t remote_address);
/* The same by PID, with up to LOAN_BATCH places in the peer. */
int direct_copy_scattered(struct transfer *transfer, const struct iovec *places,
			  uint32_t count);
void direct_end(struct transfer *transfer);

/* Evict the visits that depend on `key` or `qpn`. Zero matches nothing. */
void direct_evict(uint32_t key, uint32_t qpn);
void direct_evict_peer(const struct peer *peer);
