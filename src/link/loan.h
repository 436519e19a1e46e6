/*
 * Large payloads cross in one copy, made by both ends at once: the consumer
 * reads about half from the producer's memory, and offers the producer the
 * writing of the rest.
 */
#pragma once

#include "link/inbound.h"

/* Part of a loan, and where it goes. */
struct loan_part {
	const struct arrival *arrival;
	uint32_t from;
	uint32_t length;
	uint8_t *to;
};

/*
 * Copy up to LOAN_BATCH parts, which have one peer, key and QP, in no set
 * order. Returns false if a loan was withdrawn or is unreadable.
 */
bool loan_fetch(const struct loan_part *parts, uint32_t count);

static inline bool loan_is_offered(const struct peer *peer)
{
	return peer->out.lent &&
	       load_acquire(&peer->out.ring->offer.state) % OFFER_STATES ==
		       OFFER_OPEN;
}

/* Do what a peer that holds our loans offers. Returns false if nothing. */
bool loan_help(struct peer *peer);
