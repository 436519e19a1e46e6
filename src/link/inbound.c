#include "link/inbound.h"

#include "link/loan.h"

#define STREAM_MIN 16
#define STREAM_REST MICROSECOND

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

bool inbound_peek(struct peer *peer, struct arrival *arrival)
{
	struct inbound *in = &peer->in;

	arrival->peer = peer;
	/* Padding, or what makes no sense, is passed over: a ring at most. */
	for (unsigned int i = 0;
	     i < RING_SIZE / CACHE_LINE && inbound_has_work(peer); i++) {
		struct record *record = ring_record(in->ring, in->tail);

		arrival->record = record;
		arrival->kind = load_relaxed(&record->kind);
		arrival->size = load_relaxed(&record->size);
		/* The look for another record then overlaps this one's work. */
		__builtin_prefetch(ring_record(
			in->ring, in->tail + (arrival->size & -CACHE_LINE)));
		arrival->segment = record->segment;
		if (unlikely(!ring_size_is_valid(in->tail, arrival->size)))
			arrival->size = CACHE_LINE;
		else if (likely(find_payload(arrival) &&
				segment_is_valid(&arrival->segment)))
			return true;
		inbound_answer(arrival, RECEIPT_SILENT);
	}
	return false;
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

	if (rest)
		memcpy(to, from, rest);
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

	if (body && !loan_fetch(arrival, from, to, body))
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
