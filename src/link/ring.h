/*
 * The ring from one process to another.
 *
 * The consumer finds a record by its stamp, and answers it in place: it writes
 * a receipt, unless that would be "acknowledged", and moves `tail` past it.
 * The producer then reaps the record, and only after that uses its room again.
 */
#pragma once

#include "wire/segment.h"

#define RING_SIZE (32 * KIB)
#define TAIL_BYTES 8
/* Loans that are copied in one system call. */
#define LOAN_BATCH 8

enum record_kind {
	/* Fills the ring up to its end. */
	RECORD_PADDING,
	RECORD_INLINE,
	/* The body is a uint32_t offset in the producer's pool. */
	RECORD_POOLED,
	/* The body is a struct loan. */
	RECORD_LOAN,
	RECORD_KIND_MASK = 3,
	/* The producer waits for this receipt. */
	RECORD_URGENT = 1 << 2,
	/* Set later: a loan is void. */
	RECORD_WITHDRAWN = 1 << 3,
	/* It could have gone either way: see link/bulk.h. */
	RECORD_BULK = 1 << 4,
	/* Set later: its QP has stopped, and wants no receipt. */
	RECORD_ORPHANED = 1 << 5,
};

/* A payload that stays in the producer's memory until it is consumed. */
struct loan {
	uint64_t address;
	uint32_t key;
	/* A copy of its end, which the consumer must write last. */
	uint8_t tail[TAIL_BYTES];
};

/* A receipt is a syndrome and a PSN, or one of these. */
#define RECEIPT_ACKNOWLEDGED 0U
#define RECEIPT_SILENT (0x80U << 24)

static inline uint32_t receipt_of(uint8_t syndrome, uint32_t psn)
{
	return (uint32_t)syndrome << 24 | (psn & PSN_MASK);
}

/* It starts on a cache line, and eight bytes of body fit in that line. */
struct record {
	/* Written last. */
	uint8_t stamp;
	uint8_t kind;
	uint16_t size;
	uint32_t receipt;
	struct segment segment;
	uint8_t body[];
};

_Static_assert(sizeof(struct record) == CACHE_LINE - 8, "see above");

enum offer_state {
	OFFER_CLOSED,
	OFFER_OPEN,
	OFFER_TAKEN,
	OFFER_DONE,
	OFFER_STATES,
};

/* The consumer's request that the producer copy parts of loans. */
struct offer {
	/* A count of offers times four, plus an enum offer_state. */
	uint32_t state;
	uint32_t count;
	struct offer_part {
		/* Where the loan is in `records`. */
		uint32_t record;
		uint32_t length;
		uint64_t source;
		uint64_t dest;
	} parts[LOAN_BATCH];
};

struct ring {
	/* Written by the consumer. Positions count bytes and never wrap. */
	OWN_LINE uint64_t tail;
	/* The consumer polls this ring, so its ready bit need not be set. */
	OWN_LINE bool watched;
	/* The consumer can read the producer's memory. */
	bool takes_loans;
	OWN_LINE struct offer offer;
	OWN_LINE uint8_t records[RING_SIZE];
};

static inline struct record *ring_record(struct ring *ring, uint64_t position)
{
	return (struct record *)&ring->records[position % RING_SIZE];
}

/* Never zero, and different on consecutive laps. */
static inline uint8_t ring_stamp(uint64_t position)
{
	return 1 + position / RING_SIZE % 2;
}

static inline bool ring_has_record(struct ring *ring, uint64_t position)
{
	return load_acquire(&ring_record(ring, position)->stamp) ==
	       ring_stamp(position);
}

/* Whether a record at `position` can be `size` bytes long. */
static inline bool ring_size_is_valid(uint64_t position, uint32_t size)
{
	return size && size % CACHE_LINE == 0 &&
	       size <= RING_SIZE - position % RING_SIZE;
}
