#include "link/inbound.h"

#include "link/loan.h"

#define STREAM_MIN 16
#define STREAM_REST (2 * MICROSECOND)

static bool find_payload(struct arrival *arrival)
{
	const struct record *record = arrival->record;
	uint32_t room = arrival->size - sizeof(*record);
	uint32_t length = arrival->segment.length;
	const struct home *home = arrival->peer->home;
	uint32_t place;

	switch (arrival->kind & RECORD_KIND_MASK) {
	case RECORD_INLINE:
		arrival->payload = record->body;
		return length <= room;
	case RECORD_POOLED:
		memcpy(&place, record->body, sizeof(place));
		if (length > CHUNK_SIZE || place > sizeof(home->pool) - length)
			return false;
		arrival->payload = home->pool + place;
		return true;
	case RECORD_LOAN:
		if (room < sizeof(struct loan) || length < TAIL_BYTES ||
		    length > MIB || arrival->segment.service != SERVICE_RC)
			return false;
		memcpy(&arrival->loan, record->body, sizeof(struct loan));
		arrival->payload = NULL;
		return true;
	default:
		return false;
	}
}

/* Read a stamped record. Returns false for padding, or what makes no sense. */
static bool read_record(struct peer *peer, uint64_t position,
			struct arrival *arrival)
{
	struct record *record = ring_record(peer->in.ring, position);

	arrival->peer = peer;
	arrival->record = record;
	arrival->position = position;
	arrival->kind = load_relaxed(&record->kind);
	arrival->size = load_relaxed(&record->size);
	arrival->segment = record->segment;
	if (unlikely(!ring_size_is_valid(position, arrival->size))) {
		arrival->size = CACHE_LINE;
		return false;
	}
	/* The look for another record then overlaps this one's work. */
	__builtin_prefetch(
		ring_record(peer->in.ring, position + arrival->size));
	/* So does taking our tail back from a producer that polls it. */
	if (arrival->kind & RECORD_URGENT)
		prefetch_for_write(&peer->in.ring->tail);
	return find_payload(arrival) && segment_is_valid(&arrival->segment);
}

bool inbound_peek(struct peer *peer, struct arrival *arrival)
{
	/* Bounded, because the producer could go on writing nonsense. */
	for (unsigned int i = 0;
	     i < RING_SIZE / CACHE_LINE && inbound_has_work(peer); i++) {
		if (likely(read_record(peer, peer->in.tail, arrival)))
			return true;
		inbound_answer(arrival, RECEIPT_SILENT);
	}
	return false;
}

bool inbound_peek_loan_after(const struct arrival *previous,
			     struct arrival *arrival)
{
	uint64_t position = previous->position + previous->size;
	struct peer *peer = previous->peer;

	return ring_has_record(peer->in.ring, position) &&
	       read_record(peer, position, arrival) && !arrival->payload;
}

void inbound_fetch_ahead(const struct arrival *arrivals, uint8_t *const *places,
			 uint32_t count)
{
	struct loan_part parts[LOAN_BATCH];

	for (uint32_t i = 0; i < count; i++)
		parts[i] = (struct loan_part){ &arrivals[i], 0,
					       arrivals[i].segment.length -
						       TAIL_BYTES,
					       places[i] };
	if (loan_fetch(parts, count))
		arrivals->peer->in.fetched = arrivals[count - 1].position + 1;
}

void inbound_answer(struct arrival *arrival, uint32_t receipt)
{
	struct peer *peer = arrival->peer;

	if (unlikely(receipt != RECEIPT_ACKNOWLEDGED))
		arrival->record->receipt = receipt;
	peer->in.tail += arrival->size;
	store_release(&peer->in.ring->tail, peer->in.tail);
	if ((arrival->kind & RECORD_URGENT) || receipt != RECEIPT_ACKNOWLEDGED)
		member_wake(peer->member, MEMBER_ASLEEP);
}

void inbound_pace(struct peer *peer, uint32_t count)
{
	struct inbound *in = &peer->in;
	bool rested_in_vain = in->streak >= STREAM_MIN && count < 2;

	in->streak = MIN(in->streak + count, STREAM_MIN);
	if (rested_in_vain || in->head_seen != peer->out.head)
		in->streak = 0;
	in->head_seen = peer->out.head;
	if (in->streak == STREAM_MIN)
		in->rests_until = clock_now() + STREAM_REST;
}

/* Programs poll a message's end, so that goes last, and in one store. */
static void copy_in_order(uint8_t *to, const uint8_t *from, uint32_t length)
{
	uint32_t last = length >= 8 ? 8 : length >= 4 ? 4 : MIN(length, 2U);
	uint32_t rest = length - last;

	if (rest) {
		/* Nor may any of it overtake an earlier message. */
		__atomic_thread_fence(__ATOMIC_RELEASE);
		memcpy(to, from, rest);
	}
	__atomic_thread_fence(__ATOMIC_RELEASE);
	if (last == 8)
		memcpy(to + rest, from + rest, 8);
	else if (last == 4)
		memcpy(to + rest, from + rest, 4);
	else if (last == 2)
		memcpy(to + rest, from + rest, 2);
	else if (last == 1)
		to[rest] = from[rest];
}

static APART bool copy_loan(const struct arrival *arrival, uint32_t from,
			    uint8_t *to, uint32_t length)
{
	uint32_t tail_start = arrival->segment.length - TAIL_BYTES;
	uint32_t body = from < tail_start ? MIN(length, tail_start - from) : 0;

	if (body && !inbound_is_fetched(arrival) &&
	    !loan_fetch(&(struct loan_part){ arrival, from, body, to }, 1))
		return false;
	if (body < length)
		copy_in_order(to + body,
			      arrival->loan.tail + (from + body - tail_start),
			      length - body);
	return true;
}

bool inbound_copy(const struct arrival *arrival, uint32_t from, uint8_t *to,
		  uint32_t length)
{
	if (unlikely(!arrival->payload))
		return copy_loan(arrival, from, to, length);
	copy_in_order(to, arrival->payload + from, length);
	return true;
}

bool inbound_scatter(const struct arrival *arrival, uint32_t from,
		     const struct buffer *buffer, uint32_t to, uint32_t length)
{
	while (length) {
		struct piece piece = buffer_at(buffer, to);
		uint32_t size = MIN(piece.length, length);

		if (!inbound_copy(arrival, from, piece.start, size))
			return false;
		from += size;
		to += size;
		length -= size;
	}
	return true;
}
