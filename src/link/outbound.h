/* The producer's side of a ring. */
#pragma once

#include "link/buffer.h"
#include "link/peer.h"

enum send_flag {
	/* The memory stays as it is until the receipt, or a withdrawal. */
	SEND_MAY_LEND = 1 << 0,
	/* Somebody waits for the receipt. */
	SEND_URGENT = 1 << 1,
};

/*
 * Send `segment`, whose payload is at `offset` in `buffer`, or as many of its
 * leading packets as there is room for: it is cut to what went. A NULL peer
 * loses it all. Returns false when there is no room.
 */
bool outbound_send(struct peer *peer, struct segment *segment,
		   const struct buffer *buffer, uint32_t offset,
		   unsigned int flags);
/* The same for a payload in one piece. Also false if that is not small. */
bool outbound_send_small(struct peer *peer, const struct segment *segment,
			 const uint8_t *payload, bool urgent);
/* Start taking the next record's line from the peer, which is polling it. */
void outbound_prepare_reply(const struct peer *peer);

/* The position up to which records can be reaped. */
uint64_t outbound_consumed(const struct peer *peer);
/* Whether this pass should read the tail, which slows the peer. */
bool outbound_is_worth_a_look(struct peer *peer);

/*
 * Reap records before `limit` until one has a receipt for a reliable request.
 * Returns that segment, valid until the next send, or NULL when there is none.
 */
const struct segment *outbound_reap(struct peer *peer, uint64_t limit,
				    uint32_t *receipt);

/* Whether everything sent before `position` has been consumed. */
static inline bool outbound_has_passed(const struct peer *peer,
				       uint64_t position)
{
	return peer->out.reaped >= position ||
	       outbound_consumed(peer) >= position;
}

/* For how long the peer has been seen to consume nothing. */
uint64_t outbound_stall(struct peer *peer, uint64_t now);
/* Whether it has consumed nothing for so long that unreliable senders drop. */
bool outbound_has_stalled(struct peer *peer);
/* Wake the threads of peers that leave our records waiting. */
void outbound_nudge_stalled(uint64_t now);

/*
 * End all use of memory under `key`, or by QP `qpn`, by other processes, and
 * drop that QP's receipts. Zero matches nothing. The caller has already made
 * the key or QP fail its check.
 */
void outbound_withdraw(uint32_t key, uint32_t qpn);
