/* The consumer's side of a ring. */
#pragma once

#include "link/buffer.h"
#include "link/peer.h"

/* The next segment of a ring. Its fields are checked, private copies. */
struct arrival {
	struct segment segment;
	struct peer *peer;
	struct record *record;
	uint64_t position;
	/* NULL for a loan. */
	const uint8_t *payload;
	struct loan loan;
	uint32_t size;
	uint8_t kind;
};

static inline bool inbound_has_work(const struct peer *peer)
{
	return ring_has_record(peer->in.ring, peer->in.tail);
}

/*
 * Polling the line that the producer is about to write costs it a cache miss
 * for each record. So a quick stream that we send nothing back to is left to
 * gather between batches. Say how many small records a batch had.
 */
void inbound_pace(struct peer *peer, uint32_t count);

static inline bool inbound_is_resting(struct peer *peer)
{
	struct inbound *in = &peer->in;

	if (likely(!in->rests_until))
		return false;
	if (clock_now() >= in->rests_until)
		in->rests_until = 0;
	return in->rests_until;
}

/* Look at the next segment, if any. It stays next until it is answered. */
bool inbound_peek(struct peer *peer, struct arrival *arrival);

/* The record after `previous`, if it is there and is a loan. */
bool inbound_peek_loan_after(const struct arrival *previous,
			     struct arrival *arrival);

/*
 * Copy the bodies of the next `count` loans, as loan_fetch() does, to where
 * inbound_copy() is going to be asked to put them whole. Take them all, or call
 * inbound_forget_fetched(), before anything can change those places.
 */
void inbound_fetch_ahead(const struct arrival *arrivals, uint8_t *const *places,
			 uint32_t count);

static inline bool inbound_is_fetched(const struct arrival *arrival)
{
	return arrival->position < arrival->peer->in.fetched;
}

static inline void inbound_forget_fetched(struct peer *peer)
{
	peer->in.fetched = 0;
}

/* Let the record go. Its payload is not to be read after this. */
void inbound_answer(struct arrival *arrival, uint32_t receipt);

/*
 * Copy `length` payload bytes from `from` to `to`, the last ones last. Returns
 * false for a loan that has gone, which is as if the segment had been lost.
 */
bool inbound_copy(const struct arrival *arrival, uint32_t from, uint8_t *to,
		  uint32_t length);
/* The same, to offset `to` of a buffer that is large enough. */
bool inbound_scatter(const struct arrival *arrival, uint32_t from,
		     const struct buffer *buffer, uint32_t to, uint32_t length);
