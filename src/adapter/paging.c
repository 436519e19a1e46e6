#include "adapter/paging.h"

#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>

#include "adapter/check/check.h"
#include "adapter/explain.h"

#ifndef MADV_POPULATE_READ
#define MADV_POPULATE_READ 22
#define MADV_POPULATE_WRITE 23
#endif

int user_memory_check(uint64_t address, uint64_t length, bool writable)
{
	uint64_t offset = address % getpagesize();
	void *start = to_pointer(address - offset);
	int advice = writable ? MADV_POPULATE_WRITE : MADV_POPULATE_READ;

	if (!length)
		return 0;
	if (address + length < address)
		return -EINVAL;
	if (!madvise(start, offset + length, advice))
		return 0;
	/* Before Linux 5.14, all that can be learnt is whether it is mapped. */
	if (errno == EINVAL && madvise(start, 0, advice) &&
	    !msync(start, offset + length, MS_ASYNC))
		return 0;
	return -EFAULT;
}

APART bool paging_finds_any(const struct buffer *buffer)
{
	for (uint32_t i = 0; i < buffer->count; i++)
		if (checking || key_is_paged(buffer->pieces[i].key))
			return true;
	return false;
}

/* What is wrong with the piece's memory, to follow it in a line; or NULL. */
static const char *find_fault(const struct memory_key *key, struct piece piece,
			      bool writes)
{
	const struct memory_key *region = key->bound_to ? key->bound_to : key;
	uint64_t start = (uintptr_t)piece.start;

	if (pin_has_hole(&region->pin, start, piece.length))
		return "were unmapped or freed while registered";
	if (!user_memory_check(start, piece.length, writes))
		return NULL;
	return writes ? "are not all mapped and writable"
		      : "are not all mapped and readable";
}

APART bool paging_fault_in_piece(struct paging copy, struct piece piece)
{
	const struct memory_key *key = piece.key ? key_find(piece.key) : NULL;
	const char *fault;
	char text[160];

	if (!key || !(checking || (key->access & ACCESS_PAGED)))
		return true;
	fault = find_fault(key, piece, copy.writes);
	if (!fault || !copy.qp)
		return !fault;
	snprintf(text, sizeof(text),
		 "%s needs %u bytes at %p under key %#x, and they %s",
		 copy.what, piece.length, (void *)piece.start, piece.key,
		 fault);
	if (checking && !(key->access & IBV_ACCESS_ON_DEMAND))
		check_report(FINDING_MEMORY, "QP %#x: %s", copy.qp->number,
			     text);
	else
		explain_qp(copy.qp, "%s", text);
	return false;
}

APART bool paging_fault_in(struct paging copy, const struct buffer *buffer,
			   uint32_t from, uint32_t end)
{
	while (from < end) {
		struct piece piece = buffer_at(buffer, from);

		piece.length = MIN(piece.length, end - from);
		if (!paging_fault_in_piece(copy, piece))
			return false;
		from += piece.length;
	}
	return true;
}
