/* Where a packet goes: a walk along the cables and forwarding tables. */
#pragma once

#include "fabric/counters.h"
#include "fabric/port.h"

#define ROUTE_MAX_CABLES 64

/* A destination as a QP or address handle gives it. It has no padding. */
struct address {
	/* These two count only when `global`, and are zero otherwise. */
	struct gid gid;
	uint8_t source_gid_index;
	bool global;
	/* Zero on Ethernet. */
	uint16_t lid;
	/* What switches that enforce partitions check. With 0, they do not. */
	uint16_t pkey;
};

/* Where a switch drops the packet, and what it counts. */
struct route_drop {
	/* FABRIC_NONE when nothing is counted. */
	uint32_t port;
	enum counter counter;
};

struct route {
	/* The adapter port that takes the packet, or FABRIC_NONE. */
	uint32_t dest;
	struct route_drop drop;
	uint32_t cable_count;
	/* The port that it leaves by, for each cable as far as it gets. */
	uint32_t egress[ROUTE_MAX_CABLES];
};

void route_walk(const struct fabric *fabric, uint32_t source,
		const struct address *address, struct route *route);

/*
 * One step: leave by port `egress`. Returns the port that takes the packet in,
 * or FABRIC_NONE. It adds to `route`'s cables, and may set its drop.
 */
uint32_t route_cross(const struct fabric *fabric, uint32_t egress,
		     const struct address *address, struct route *route);

/* The adapter port that has `gid` on the same Ethernet, or FABRIC_NONE. */
uint32_t route_find_neighbour(const struct fabric *fabric, uint32_t source,
			      const struct gid *gid);

/* An address that leads to adapter port `port`. */
struct address route_address_of(const struct fabric *fabric,
				const struct port *port);

static inline bool address_is_multicast(const struct address *address)
{
	if (address->lid)
		return address->lid >= LID_FIRST_MULTICAST &&
		       address->lid != LID_PERMISSIVE;
	return address->global && gid_is_multicast(&address->gid);
}

static inline bool address_equal(const struct address *a,
				 const struct address *b)
{
	return !memcmp(a, b, sizeof(*a));
}
