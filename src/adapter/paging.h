/* The program's memory: whether it is there, and regions paged on demand. */
#pragma once

#include "adapter/engine.h"
#include "link/buffer.h"

/* A multiple of every MTU. */
#define PAGING_STRIDE (64 * KIB)

struct qp;

/* Fault in what Linux would pin, or give -EFAULT. It needs no lock. */
int user_memory_check(uint64_t address, uint64_t length, bool writable);

/* A copy that is about to be made for a QP. */
struct paging {
	/* Whom to explain a failure for, or NULL to be silent. */
	const struct qp *qp;
	/* Names the operation. */
	const char *what;
	bool writes;
};

bool paging_finds_any(const struct buffer *buffer);
bool paging_fault_in(struct paging copy, const struct buffer *buffer,
		     uint32_t from, uint32_t end);
bool paging_fault_in_piece(struct paging copy, struct piece piece);

/* Whether the buffer may be copied only after page_in(). */
static inline bool paging_applies(const struct buffer *buffer)
{
	return unlikely(engine.paged_regions) && paging_finds_any(buffer);
}

/* How far to go from `from` in one step: a sender pages a stride at a time. */
static inline uint32_t paging_limit(const struct buffer *buffer, uint32_t from,
				    uint32_t end)
{
	return paging_applies(buffer) ? MIN(end, from + PAGING_STRIDE) : end;
}

/*
 * Fault in the on-demand parts of bytes `from` up to `end`. Returns false,
 * having said so, if one is unmapped or protected.
 */
static inline bool page_in(struct paging copy, const struct buffer *buffer,
			   uint32_t from, uint32_t end)
{
	return likely(!engine.paged_regions) ||
	       paging_fault_in(copy, buffer, from, end);
}

static inline bool page_in_piece(struct paging copy, struct piece piece)
{
	return likely(!engine.paged_regions) ||
	       paging_fault_in_piece(copy, piece);
}
