/* Routes from one port to one address, cached, and the traffic along them. */
#pragma once

#include "fabric/counters.h"
#include "fabric/route.h"
#include "link/endpoint.h"
#include "wire/segment.h"

/* A process that has a QP in a multicast group. */
struct listener {
	uint32_t port;
	uint32_t member;
};

/* It lasts as long as the endpoint. */
struct path {
	uint32_t source;
	/* FABRIC_NONE for a multicast address, or one that leads nowhere. */
	uint32_t dest;
	/* It leaves this machine: see fabric/roce.h. There is no `dest`. */
	bool remote;
	uint32_t epoch;
	uint32_t packet_overhead;
	/* Bit errors or a fault rule cover it. */
	bool lossy;
	/* That, or a capture does: see link/intercept.h. */
	bool intercepted;
	uint8_t captures;
	fault_set faults;
	double loss_per_byte;

	/* Not yet in the counters. */
	uint64_t packets;
	uint64_t bytes;
	/* Requests that `source` served for the other end. */
	uint64_t served[OP_READ_RESPONSE];
	struct list_node uncounted_node;

	struct address address;
	bool multicast;
	/* The ports that a packet leaves by, each once. */
	uint32_t *egress;
	uint32_t egress_count;
	struct route_drop *drops;
	uint32_t drop_count;
	struct listener *listeners;
	uint32_t listener_count;
	struct path *next_in_bucket;
};

/*
 * The path as the fabric now stands. When memory has run out it is one that
 * leads nowhere, with a stale epoch.
 */
struct path *path_get(uint32_t source, const struct address *address);
void path_destroy_all(void);

static inline void path_count_whole(struct path *path, uint32_t packets,
				    uint64_t bytes)
{
	path->packets += packets;
	path->bytes += bytes;
	list_append(&endpoint.uncounted, &path->uncounted_node);
}

/* `bytes` are those between the BTH and the ICRC. */
static inline void path_count(struct path *path, uint32_t packets,
			      uint32_t bytes)
{
	path_count_whole(path, packets,
			 bytes + (uint64_t)packets * path->packet_overhead);
}

static inline void path_count_segment(struct path *path,
				      const struct segment *segment)
{
	path_count(path, segment_packets(segment), segment_wire_bytes(segment));
}

static inline void path_count_acknowledgement(struct path *path)
{
	path_count(path, 1, operations[OP_ACKNOWLEDGE].first_header);
}

static inline void path_count_served(struct path *path,
				     enum operation operation)
{
	path->served[operation]++;
	list_append(&endpoint.uncounted, &path->uncounted_node);
}

/* Add what was counted to the ports. Too slow to do for each message. */
void path_publish_counters(void);
