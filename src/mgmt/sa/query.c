#include "mgmt/sa/query.h"

#include <stdlib.h>

#include "base/array.h"
#include "mgmt/agents/journey.h"

/* A million paths. */
#define MAX_TABLE_SIZE (64 * MIB)

static bool bits_equal(const uint8_t *a, const uint8_t *b, size_t offset,
		       size_t bits)
{
	for (size_t bit = offset; bit < offset + bits; bit++)
		if ((a[bit / 8] ^ b[bit / 8]) & 0x80 >> bit % 8)
			return false;
	return true;
}

bool query_matches(const struct query *query, const void *record)
{
	const uint16_t *bits = query->type->components;
	uint64_t mask = be64toh(query->mask);

	for (size_t offset = 0; mask && *bits; mask >>= 1, offset += *bits++)
		if (mask & 1 &&
		    !bits_equal(query->wanted, record, offset, *bits))
			return false;
	return true;
}

void query_add(struct query *query, const void *record)
{
	size_t size = query->type->size;
	size_t at = offsetof(struct umad_sa_packet, data) + query->count * size;

	if (query->count && query_is_get(query))
		query->status = SA_STATUS(TOO_MANY_RECORDS);
	if (query->status)
		return;
	if (!bytes_reserve(&query->response, &query->capacity, at + size,
			   MAX_TABLE_SIZE)) {
		query->status = SA_STATUS(NO_RESOURCES);
		return;
	}
	memcpy(query->response + at, record, size);
	query->count++;
}

void query_offer(struct query *query, const void *record)
{
	if (query_matches(query, record))
		query_add(query, record);
}

uint32_t sa_port_by_lid(const struct fabric *fabric, uint16_t lid)
{
	struct mad_packet probe = {
		.dest_lid = lid,
		.header = { UMAD_BASE_VERSION, UMAD_CLASS_SUBN_LID_ROUTED },
	};
	struct journey journey;

	journey_plan(fabric, fabric_sm_port(fabric), &probe, &journey);
	return port_with_lid(fabric, journey.arrival);
}

bool sa_knows_port(const struct fabric *fabric, uint32_t index)
{
	uint16_t lid = fabric_port(fabric, index)->lid;

	return lid && sa_port_by_lid(fabric, lid) == index;
}

uint32_t sa_next_port(const struct fabric *fabric, uint32_t from)
{
	for (uint32_t i = from; fabric_port(fabric, i); i++)
		if (sa_knows_port(fabric, i))
			return i;
	return FABRIC_NONE;
}
