#include "link/loan.h"

#include <errno.h>

#include "link/direct.h"

/* A smaller copy is over before the other end has started. */
#define SHARE_MIN (32 * KIB)
#define PAGE 4096
#define HELPER_PATIENCE (200 * MICROSECOND)

enum offer_state {
	OFFER_CLOSED,
	OFFER_OPEN,
	OFFER_TAKEN,
	OFFER_DONE,
	OFFER_STATES,
};

static bool is_withdrawn(const struct record *record)
{
	return load_relaxed(&record->kind) & RECORD_WITHDRAWN;
}

static bool pull(const struct arrival *arrival, uint32_t from, uint8_t *to,
		 uint32_t length)
{
	struct peer *peer = arrival->peer;
	struct buffer buffer;
	struct transfer transfer = { .peer = peer,
				     .buffer = &buffer,
				     .length = length };
	int err = -ECANCELED;

	buffer_set(&buffer, to, length, 0);
	direct_begin(&transfer, arrival->loan.key, arrival->segment.source_qpn);
	if (peer->pid && !is_withdrawn(arrival->record))
		err = direct_copy(&transfer, arrival->loan.address + from);
	direct_end(&transfer);
	if (!peer->pid)
		store_relaxed(&peer->in.ring->takes_loans, false);
	return !err;
}

/* Returns whether the producer did the copy. It will not do it later. */
static bool settle(struct peer *peer, uint32_t closed)
{
	struct offer *offer = &peer->in.ring->offer;
	uint64_t deadline = 0;
	uint32_t state;

	if (load_relaxed(&offer->state) == closed + OFFER_OPEN &&
	    compare_and_swap(&offer->state, closed + OFFER_OPEN, closed))
		return false;
	for (unsigned int spins = 1;
	     (state = load_acquire(&offer->state)) == closed + OFFER_TAKEN;
	     spins++) {
		cpu_relax();
		if (spins % 64)
			continue;
		if (!deadline) {
			deadline = clock_now() + HELPER_PATIENCE;
		} else if (clock_now() > deadline) {
			direct_evict_peer(peer);
			return false;
		}
	}
	return state == closed + OFFER_DONE;
}

bool loan_fetch(const struct arrival *arrival, uint32_t from, uint8_t *to,
		uint32_t length)
{
	struct peer *peer = arrival->peer;
	struct offer *offer = &peer->in.ring->offer;
	uint32_t mine, closed;
	bool pulled;

	if (length < SHARE_MIN || peer->id == endpoint.id)
		return pull(arrival, from, to, length);

	/* The halves meet at a page boundary, so that no page is pinned twice.
	 */
	mine = length / 2 + PAGE / 2;
	mine -= ((uintptr_t)to + mine) % PAGE;
	closed = ++peer->in.offers * OFFER_STATES;
	offer->record = peer->in.tail;
	offer->source = arrival->loan.address + from + mine;
	offer->dest = (uintptr_t)to + mine;
	offer->length = length - mine;
	store_release(&offer->state, closed + OFFER_OPEN);

	pulled = pull(arrival, from, to, mine);
	if (settle(peer, closed))
		return pulled;
	return pulled && pull(arrival, from + mine, to + mine, length - mine);
}

/* Whether the offer asks for memory that is still on loan to that peer. */
static bool is_lent(const struct outbound *out, const struct offer *offer)
{
	const struct record *record = ring_record(out->ring, offer->record);
	const struct loan *loan = (const struct loan *)record->body;

	return offer->record >= out->reaped && offer->record < out->head &&
	       offer->record % CACHE_LINE == 0 &&
	       (record->kind & RECORD_KIND_MASK) == RECORD_LOAN &&
	       !is_withdrawn(record) && offer->source >= loan->address &&
	       offer->source - loan->address + offer->length <=
		       record->segment.length;
}

APART bool loan_help(struct peer *peer)
{
	struct offer *shared = &peer->out.ring->offer;
	uint32_t open = load_acquire(&shared->state);
	uint32_t closed = open - OFFER_OPEN;
	struct transfer transfer;
	struct buffer buffer;
	struct offer offer;
	int err;

	if (open % OFFER_STATES != OFFER_OPEN || !peer->pid)
		return false;
	offer = *shared;
	if (!is_lent(&peer->out, &offer))
		return false;
	transfer = (struct transfer){ .peer = peer,
				      .writes = true,
				      .buffer = &buffer,
				      .length = offer.length };
	buffer_set(&buffer, to_pointer(offer.source), offer.length, 0);
	/* Announce first: whoever sees the offer taken can then evict us. */
	direct_begin(&transfer, 0, 0);
	if (compare_and_swap(&shared->state, open, closed + OFFER_TAKEN)) {
		err = direct_copy(&transfer, offer.dest);
		compare_and_swap(&shared->state, closed + OFFER_TAKEN,
				 err ? closed : closed + OFFER_DONE);
	}
	direct_end(&transfer);
	return true;
}
