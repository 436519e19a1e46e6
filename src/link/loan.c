#include "link/loan.h"

#include "link/direct.h"

/* A smaller copy is over before the other end has started. */
#define SHARE_MIN (12 * KIB)
#define PULL_ATTEMPTS 16
#define PAGE 4096
/* The consumer's share of a copy is half, give or take so many steps. */
#define SHARE_STEPS 128
#define SHARE_LEEWAY 32
#define HELPER_PATIENCE (200 * MICROSECOND)

static bool is_withdrawn(const struct record *record)
{
	return load_relaxed(&record->kind) & RECORD_WITHDRAWN;
}

/* One system call's worth: our side and the peer's. */
struct haul {
	struct transfer transfer;
	struct buffer here;
	struct iovec there[LOAN_BATCH];
};

static void haul_init(struct haul *haul, struct peer *peer, bool writes)
{
	haul->transfer =
		(struct transfer){ peer, writes, .buffer = &haul->here };
	buffer_clear(&haul->here);
}

static void haul_add(struct haul *haul, uint64_t here, uint64_t there,
		     uint32_t length)
{
	haul->there[haul->here.count] =
		(struct iovec){ to_pointer(there), length };
	buffer_append(&haul->here, to_pointer(here), length, 0);
	haul->transfer.length = haul->here.length;
}

static bool haul_copy(struct haul *haul)
{
	return haul->transfer.peer->pid &&
	       !direct_copy_scattered(&haul->transfer, haul->there,
				      haul->here.count);
}

static bool pull(struct haul *haul, const struct loan_part *parts,
		 uint32_t count)
{
	const struct arrival *first = parts->arrival;
	bool valid = true, copied = false;

	/*
	 * An eviction that withdrew nothing, as for a changed QP, is no loss.
	 */
	for (int i = 0; i < PULL_ATTEMPTS && valid && !copied; i++) {
		direct_begin(&haul->transfer, first->loan.key,
			     first->segment.source_qpn);
		for (uint32_t part = 0; part < count; part++)
			valid &= !is_withdrawn(parts[part].arrival->record);
		copied = valid && haul_copy(haul);
		direct_end(&haul->transfer);
	}
	if (!first->peer->pid)
		store_relaxed(&first->peer->in.ring->takes_loans, false);
	return copied;
}

/* Move work to whichever end has finished first. */
static void rebalance(struct inbound *in, bool waits)
{
	in->share_bias = waits ? MIN(in->share_bias + 1, SHARE_LEEWAY)
			       : MAX(in->share_bias - 1, -SHARE_LEEWAY);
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
	rebalance(&peer->in,
		  load_relaxed(&offer->state) == closed + OFFER_TAKEN);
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

/* The halves meet at a page boundary, so that no page is pinned twice. */
static uint32_t first_half(const struct loan_part *part)
{
	uint32_t steps = SHARE_STEPS / 2 + part->arrival->peer->in.share_bias;
	uint32_t half = part->length / SHARE_STEPS * steps + PAGE / 2;

	if (part->length < SHARE_MIN || part->arrival->peer->id == endpoint.id)
		return part->length;
	return half - ((uintptr_t)part->to + half) % PAGE;
}

bool loan_fetch(const struct loan_part *parts, uint32_t count)
{
	struct peer *peer = parts->arrival->peer;
	struct offer *offer = &peer->in.ring->offer;
	struct haul ours, theirs;
	uint32_t closed;
	bool pulled;

	haul_init(&ours, peer, false);
	haul_init(&theirs, peer, false);
	for (const struct loan_part *part = parts; part < parts + count;
	     part++) {
		uint64_t source = part->arrival->loan.address + part->from;
		uint64_t dest = (uintptr_t)part->to;
		uint32_t half = first_half(part);

		haul_add(&ours, dest, source, half);
		if (half == part->length)
			continue;
		offer->parts[theirs.here.count] = (struct offer_part){
			part->arrival->position % RING_SIZE,
			part->length - half, source + half, dest + half
		};
		haul_add(&theirs, dest + half, source + half,
			 part->length - half);
	}
	if (!theirs.here.count)
		return pull(&ours, parts, count);

	closed = ++peer->in.offers * OFFER_STATES;
	offer->count = theirs.here.count;
	store_release(&offer->state, closed + OFFER_OPEN);
	pulled = pull(&ours, parts, count);
	return (settle(peer, closed) || pull(&theirs, parts, count)) && pulled;
}

/* Whether the offer asks for memory that is still on loan to that peer. */
static bool is_lent(const struct outbound *out, const struct offer_part *part)
{
	const struct record *record = ring_record(out->ring, part->record);
	const struct loan *loan = (const struct loan *)record->body;

	return (part->record - out->reaped) % RING_SIZE <
		       out->head - out->reaped &&
	       part->record % CACHE_LINE == 0 &&
	       (record->kind & RECORD_KIND_MASK) == RECORD_LOAN &&
	       !is_withdrawn(record) && part->source >= loan->address &&
	       part->source - loan->address + part->length <=
		       record->segment.length;
}

APART bool loan_help(struct peer *peer)
{
	struct offer *offer = &peer->out.ring->offer;
	uint32_t open = load_acquire(&offer->state);
	uint32_t closed = open - OFFER_OPEN, count;
	struct haul haul;

	if (open % OFFER_STATES != OFFER_OPEN || !peer->pid)
		return false;
	haul_init(&haul, peer, true);
	count = load_relaxed(&offer->count);
	for (uint32_t i = 0; i < MIN(count, LOAN_BATCH); i++) {
		struct offer_part part = offer->parts[i];

		if (!is_lent(&peer->out, &part))
			return false;
		haul_add(&haul, part.source, part.dest, part.length);
	}
	/* Announce first: whoever sees the offer taken can then evict us. */
	direct_begin(&haul.transfer, 0, 0);
	if (compare_and_swap(&offer->state, open, closed + OFFER_TAKEN)) {
		bool copied = haul_copy(&haul);

		compare_and_swap(&offer->state, closed + OFFER_TAKEN,
				 copied ? closed + OFFER_DONE : closed);
	}
	direct_end(&haul.transfer);
	return true;
}
