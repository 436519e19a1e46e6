#include "link/outbound.h"

#include <errno.h>

#include "link/direct.h"
#include "link/pool.h"
#include "link/transit.h"

#define INLINE_MAX 1024
/* In a stream, larger payloads would leave room for too few records. */
#define STREAM_INLINE_MAX 200
#define STREAM_BACKLOG (RING_SIZE / 4)
/* Below this, two copies through the pool beat one through the kernel. */
#define LOAN_MIN (16 * KIB)
#define LOAN_MAX MIB
/* Bounds the time that a small message waits behind another QP's bulk. */
#define LENT_MAX (4 * MIB)
#define PREFETCH_AHEAD (4 * CACHE_LINE)
#define UNRELIABLE_PATIENCE (500 * MILLISECOND)
/* Reading a tail slows its writer, so idle receipts gather up to here. */
#define REAP_BATCH (2 * KIB)
#define REAP_AHEAD (16ULL * CACHE_LINE)
/*
 * How long a receipt takes depends on how far apart the cores are. So the wait
 * before the first look shrinks by one step each time, and grows after a look
 * that came too early.
 */
#define STEPS_PER_PASS 8
#define EARLY_LOOK_STEPS (4 * STEPS_PER_PASS)
#define MOST_STEPS (40 * STEPS_PER_PASS)
#define DISTANT_STEPS (10 * STEPS_PER_PASS)
#define NUDGE_AFTER (20 * MICROSECOND)

static uint32_t record_size(uint32_t body)
{
	return ALIGN_UP(sizeof(struct record) + body, CACHE_LINE);
}

static bool goes_inline(const struct outbound *out, uint32_t length)
{
	return likely(length <= STREAM_INLINE_MAX) ||
	       (length <= INLINE_MAX &&
		out->head - out->reaped < STREAM_BACKLOG);
}

static uint32_t padding_before(const struct outbound *out, uint32_t size)
{
	uint32_t to_end = RING_SIZE - out->head % RING_SIZE;

	return size > to_end ? to_end : 0;
}

/* One line stays free, so that the consumer never polls an unreaped one. */
static bool has_room(const struct outbound *out, uint32_t size)
{
	return out->head - out->reaped + padding_before(out, size) + size <
	       RING_SIZE;
}

static void publish(struct outbound *out, uint8_t kind, uint32_t size)
{
	struct ring *ring = out->ring;
	uint64_t head = out->head;
	struct record *record = ring_record(ring, head);

	record->kind = kind;
	record->size = size;
	record->receipt = RECEIPT_ACKNOWLEDGED;
	store_release(&record->stamp, ring_stamp(head));
	out->head = head += size;
	/* The consumer has the lines ahead from the last lap. */
	for (uint32_t at = 0; at < MIN(size, PREFETCH_AHEAD); at += CACHE_LINE)
		prefetch_for_write(
			ring_record(ring, head + PREFETCH_AHEAD - at));
}

static struct record *open_record(struct outbound *out, uint32_t size)
{
	uint32_t padding = padding_before(out, size);

	if (unlikely(padding))
		publish(out, RECORD_PADDING, padding);
	return ring_record(out->ring, out->head);
}

static void close_record(struct peer *peer, const struct segment *segment,
			 uint8_t kind, uint32_t size)
{
	struct outbound *out = &peer->out;

	/* Whatever holds room that another send may need is urgent too. */
	if ((kind & RECORD_KIND_MASK) != RECORD_INLINE ||
	    out->head - out->reaped >= RING_SIZE / 2)
		kind |= RECORD_URGENT;
	/* Assigning bit-fields would read the line that the consumer polls. */
	memcpy(&ring_record(out->ring, out->head)->segment, segment,
	       sizeof(*segment));
	publish(out, kind, size);
	if (kind & RECORD_URGENT) {
		/*
		 * In a dialogue each end's tail is on the way to the reply. So
		 * take ours back now, and leave the peer's alone for a moment.
		 */
		if (out->urgent <= out->reaped && peer->in.ring) {
			prefetch_for_write(&peer->in.ring->tail);
			out->receipt_steps -= out->receipt_steps > 0;
			out->too_early =
				1 + out->receipt_steps / STEPS_PER_PASS;
		}
		out->urgent = out->head;
	}
	list_append(&endpoint.owing, &peer->owing_node);
	if (unlikely(!load_relaxed(&out->ring->watched)))
		peer_mark_ready(peer);
	member_wake(peer->member, MEMBER_ASLEEP);
}

static bool send_inline(struct peer *peer, struct segment *segment,
			const struct buffer *buffer, uint32_t offset,
			uint8_t urgency)
{
	uint32_t size = record_size(segment->length);

	if (unlikely(!has_room(&peer->out, size)))
		return false;
	buffer_gather(buffer, offset, segment->length,
		      open_record(&peer->out, size)->body);
	close_record(peer, segment, RECORD_INLINE | urgency, size);
	return true;
}

bool outbound_send_small(struct peer *peer, const struct segment *segment,
			 const uint8_t *payload, bool urgent)
{
	uint32_t size = record_size(segment->length);

	if (unlikely(!goes_inline(&peer->out, segment->length) ||
		     !has_room(&peer->out, size)))
		return false;
	copy_bytes(open_record(&peer->out, size)->body, payload,
		   segment->length);
	close_record(peer, segment,
		     RECORD_INLINE | (urgent ? RECORD_URGENT : 0), size);
	return true;
}

static bool send_pooled(struct peer *peer, struct segment *segment,
			const struct buffer *buffer, uint32_t offset,
			uint8_t bulk)
{
	uint32_t size = record_size(sizeof(uint32_t));
	int place;

	if (!has_room(&peer->out, size))
		return false;
	segment_cut(segment, CHUNK_SIZE);
	place = pool_take(&peer->out, segment->length);
	if (place == -ENOSPC) {
		segment_cut(segment, 1U << MTU_MAX_SHIFT);
		return send_inline(peer, segment, buffer, offset,
				   RECORD_URGENT);
	}
	if (place < 0)
		return false;
	buffer_gather(buffer, offset, segment->length,
		      endpoint.home->pool + place);
	memcpy(open_record(&peer->out, size)->body, &place, sizeof(place));
	close_record(peer, segment, RECORD_POOLED | bulk, size);
	return true;
}

static bool send_loan(struct peer *peer, struct segment *segment,
		      struct piece piece)
{
	struct loan loan = { .address = (uintptr_t)piece.start,
			     .key = piece.key };
	uint32_t size = record_size(sizeof(loan));

	if (!has_room(&peer->out, size) || peer->out.lent >= LENT_MAX)
		return false;
	segment_cut(segment, MIN(piece.length, LOAN_MAX));
	memcpy(loan.tail, piece.start + segment->length - TAIL_BYTES,
	       TAIL_BYTES);
	memcpy(open_record(&peer->out, size)->body, &loan, sizeof(loan));
	peer->out.lent += segment->length;
	close_record(peer, segment, RECORD_LOAN | RECORD_BULK, size);
	return true;
}

static APART bool send_large(struct peer *peer, struct segment *segment,
			     const struct buffer *buffer, uint32_t offset,
			     unsigned int flags)
{
	struct piece piece = buffer_at(buffer, offset);
	struct outbound *out = &peer->out;
	bool sent;

	if (!(flags & SEND_MAY_LEND) || !piece.key ||
	    offset + segment->length < LOAN_MIN ||
	    !load_relaxed(&out->ring->takes_loans))
		return send_pooled(peer, segment, buffer, offset, 0);
	if (bulk_uses_pool(&out->bulk))
		sent = send_pooled(peer, segment, buffer, offset, RECORD_BULK);
	else if (MIN(piece.length, segment->length) >= LOAN_MIN)
		sent = send_loan(peer, segment, piece);
	else
		sent = send_pooled(peer, segment, buffer, offset, 0);
	if (sent)
		bulk_note_sent(&out->bulk, segment->length);
	return sent;
}

bool outbound_send(struct peer *peer, struct segment *segment,
		   const struct buffer *buffer, uint32_t offset,
		   unsigned int flags)
{
	if (unlikely(!peer))
		return true;
	if (likely(goes_inline(&peer->out, segment->length)))
		return send_inline(peer, segment, buffer, offset,
				   flags & SEND_URGENT ? RECORD_URGENT : 0);
	return send_large(peer, segment, buffer, offset, flags);
}

/* Between near cores, the polling peer would take it back before the reply. */
void outbound_prepare_reply(const struct peer *peer)
{
	const struct outbound *out = &peer->out;

	if (out->receipt_steps >= DISTANT_STEPS)
		prefetch_for_write(ring_record(out->ring, out->head));
}

uint64_t outbound_consumed(const struct peer *peer)
{
	uint64_t tail = load_acquire(&peer->out.ring->tail);

	return MIN(tail, peer->out.head);
}

bool outbound_is_worth_a_look(struct peer *peer)
{
	struct outbound *out = &peer->out;

	if (out->too_early) {
		if (--out->too_early)
			return false;
		if (outbound_consumed(peer) < out->urgent)
			out->receipt_steps =
				MIN(out->receipt_steps + EARLY_LOOK_STEPS,
				    MOST_STEPS);
	}
	return out->urgent > out->reaped ||
	       out->head - out->reaped >= REAP_BATCH;
}

static uint32_t size_at(const struct outbound *out, uint64_t position)
{
	uint32_t size = load_relaxed(&ring_record(out->ring, position)->size);

	return ring_size_is_valid(position, size) &&
			       size <= out->head - position
		       ? size
		       : CACHE_LINE;
}

static void free_record(struct outbound *out, struct record *record)
{
	uint32_t size = size_at(out, out->reaped);
	uint32_t place;

	if (record->kind & RECORD_BULK) {
		if (!out->reaped_at)
			out->reaped_at = clock_now();
		bulk_note_reaped(&out->bulk,
				 (record->kind & RECORD_KIND_MASK) ==
					 RECORD_POOLED,
				 record->segment.length, out->reaped_at);
	}
	switch (record->kind & RECORD_KIND_MASK) {
	case RECORD_POOLED:
		memcpy(&place, record->body, sizeof(place));
		pool_give_back(out, place);
		break;
	case RECORD_LOAN:
		out->lent -= MIN(out->lent, record->segment.length);
		break;
	default:
		break;
	}
	/* On the next lap, old payload must not pass for a stamp. */
	for (uint32_t at = CACHE_LINE; at < size; at += CACHE_LINE)
		ring_record(out->ring, out->reaped + at)->stamp = 0;
	out->reaped += size;
}

static bool wants_receipt(const struct record *record)
{
	return (record->kind & RECORD_KIND_MASK) != RECORD_PADDING &&
	       !(record->kind & RECORD_ORPHANED) &&
	       record->segment.service == SERVICE_RC &&
	       record->segment.operation < OP_READ_RESPONSE;
}

const struct segment *outbound_reap(struct peer *peer, uint64_t limit,
				    uint32_t *receipt)
{
	struct outbound *out = &peer->out;

	while (out->reaped < limit) {
		struct record *record = ring_record(out->ring, out->reaped);

		/* The consumer has these lines now, and the next lap needs
		 * them. */
		for (; out->prefetched < MIN(limit, out->reaped + REAP_AHEAD);
		     out->prefetched += CACHE_LINE)
			prefetch_for_write(
				ring_record(out->ring, out->prefetched));
		free_record(out, record);
		if (wants_receipt(record)) {
			*receipt = record->receipt;
			return &record->segment;
		}
	}
	out->reaped_at = 0;
	if (out->reaped == out->head)
		list_remove(&endpoint.owing, &peer->owing_node);
	return NULL;
}

uint64_t outbound_stall(struct peer *peer, uint64_t now)
{
	struct outbound *out = &peer->out;
	uint64_t consumed = outbound_consumed(peer);

	if (out->stalled_at != consumed || !out->stalled_since ||
	    consumed == out->head) {
		out->stalled_at = consumed;
		out->stalled_since = consumed == out->head ? 0 : now;
		return 0;
	}
	return now - MIN(now, out->stalled_since);
}

APART bool outbound_has_stalled(struct peer *peer)
{
	return outbound_stall(peer, clock_now()) > UNRELIABLE_PATIENCE;
}

void outbound_nudge_stalled(uint64_t now)
{
	list_for_each(struct peer, peer, &endpoint.owing, owing_node) {
		/* Copying a loan takes about this long at the worst. */
		uint64_t copying = MIN(peer->out.lent, LOAN_MAX) / 4;

		if (outbound_stall(peer, now) > NUDGE_AFTER + copying)
			member_wake(peer->member, MEMBER_POLLING);
	}
}

static bool depends_on(const struct record *record, uint32_t key, uint32_t qpn)
{
	uint8_t kind = record->kind & RECORD_KIND_MASK;
	const struct loan *loan = (const struct loan *)record->body;

	return (kind != RECORD_PADDING && qpn &&
		record->segment.source_qpn == qpn) ||
	       (kind == RECORD_LOAN && loan->key == key);
}

void outbound_withdraw(uint32_t key, uint32_t qpn)
{
	uint8_t marks = RECORD_WITHDRAWN | (qpn ? RECORD_ORPHANED : 0);

	if (qpn)
		transit_recall(qpn);
	list_for_each(struct peer, peer, &endpoint.owing, owing_node) {
		struct outbound *out = &peer->out;

		if (!qpn && !out->lent)
			continue;
		for (uint64_t at = out->reaped; at < out->head;
		     at += size_at(out, at)) {
			struct record *record = ring_record(out->ring, at);

			if (depends_on(record, key, qpn))
				store_relaxed(&record->kind,
					      record->kind | marks);
		}
	}
	direct_evict(key, qpn);
}
