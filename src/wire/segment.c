#include "wire/segment.h"

#include "base/clock.h"

#define RETH_SIZE 16
#define AETH_SIZE 4
#define XRCETH_SIZE 4
#define IMMEDIATE_SIZE 4
/* The AtomicETH, less the operands, which count as payload here. */
#define ATOMIC_ETH_SIZE 12
#define MTU_MIN_SHIFT 8

const struct operation_info operations[OP_COUNT] = {
	[OP_SEND] = { "SEND", false, 0, 0 },
	[OP_WRITE] = { "WRITE", false, RETH_SIZE, 0 },
	[OP_READ] = { "READ", true, RETH_SIZE, 0 },
	[OP_COMPARE_SWAP] = { "compare-and-swap", true, ATOMIC_ETH_SIZE, 0 },
	[OP_FETCH_ADD] = { "fetch-and-add", true, ATOMIC_ETH_SIZE, 0 },
	[OP_READ_RESPONSE] = { "READ response", false, AETH_SIZE, AETH_SIZE },
	[OP_ATOMIC_RESPONSE] = { "atomic response", false, AETH_SIZE, 0 },
	[OP_ACKNOWLEDGE] = { "acknowledgement", false, AETH_SIZE, 0 },
};

uint32_t segment_wire_bytes(const struct segment *segment)
{
	const struct operation_info *info = &operations[segment->operation];
	uint32_t bytes = ALIGN_UP(segment->length, 4);
	bool first = segment->flags & SEGMENT_FIRST;

	if (first)
		bytes += info->first_header;
	if (info->last_header && (segment->flags & SEGMENT_LAST) &&
	    (!first || segment_packets(segment) > 1))
		bytes += info->last_header;
	if (segment->flags & (SEGMENT_IMMEDIATE | SEGMENT_INVALIDATE))
		bytes += IMMEDIATE_SIZE;
	if (unlikely(segment->flags & SEGMENT_XRC) &&
	    segment->operation < OP_READ_RESPONSE)
		bytes += segment_packets(segment) * XRCETH_SIZE;
	if (segment->service == SERVICE_UD)
		bytes += DETH_SIZE;
	return segment->flags & SEGMENT_GRH ? bytes - GRH_SIZE : bytes;
}

bool segment_is_valid(const struct segment *segment)
{
	return segment->operation < OP_COUNT &&
	       segment->service < SERVICE_COUNT &&
	       segment->mtu_shift >= MTU_MIN_SHIFT &&
	       segment->mtu_shift <= MTU_MAX_SHIFT &&
	       (!(segment->flags & SEGMENT_GRH) || segment->length >= GRH_SIZE);
}

uint64_t rnr_delay(unsigned int code)
{
	/* In steps of 10 us: 1, 2, 3, 4, 6, 8, 12... and 0 comes after 31. */
	unsigned int step = code ? code : 32;
	uint64_t units = step == 1 ? 1 : (2ULL + step % 2) << (step / 2 - 1);

	return units * 10 * MICROSECOND;
}
