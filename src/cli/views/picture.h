/* What `graph` draws: the cables as they stand, and the tiers of switches. */
#pragma once

#include <stdio.h>

#include "cli/route_ends.h"
#include "cli/views/meter.h"

struct cable {
	/* The first is on the higher tier, so on a switch if either is. */
	uint32_t ports[2];
	struct cable_reading reading;
	/* What it is instead of ACTIVE, or NULL. */
	const char *state;
	bool on_route;
};

struct place {
	/* 0 for adapters, 1 for their switches, 2 for the next, and so on. */
	uint32_t tier;
	/* It is drawn upside down, above the top tier. */
	bool is_above;
	/* The rest is for picture_arrange(). */
	uint32_t adapters;
	struct place *next;
};

struct picture {
	const struct fabric *fabric;
	const char *name;
	/* How long the cables were watched; 0 for the counters' totals. */
	double seconds;
	/* Or NULL. */
	const struct named_route *route;

	uint32_t port_count;
	uint32_t node_count;
	uint32_t host_count;
	struct cable *cables;
	uint32_t cable_count;
	/* By port: its cable, or NULL. */
	struct cable **cable_at;
	/* By host: whether it is at the end of any cable. */
	bool *is_cabled;
	/* The most bytes that went one way on one cable. */
	uint64_t busiest;
	/* By node. */
	struct place *places;
	uint32_t switch_count;
	/* Most cables between switches stay within a tier, as in a torus. */
	bool is_mesh;
};

/*
 * Find the cables. The caller fills in `fabric`, `name` and `route`. Returns
 * false when memory has run out; free the picture either way.
 */
bool picture_take(struct picture *picture);
/*
 * Read what happens on them in the next `interval` nanoseconds, or their totals
 * for 0. Returns false when memory has run out.
 */
bool picture_measure(struct picture *picture, uint64_t interval);
void picture_free(struct picture *picture);

/* The bytes of its busier direction. */
static inline uint64_t cable_load(const struct cable *cable)
{
	return MAX(cable->reading.bytes[0], cable->reading.bytes[1]);
}

static inline uint32_t picture_node_at(const struct picture *picture,
				       uint32_t port)
{
	return fabric_port(picture->fabric, port)->node;
}

static inline struct cable *picture_cable_at(const struct picture *picture,
					     uint32_t port)
{
	return port < picture->port_count ? picture->cable_at[port] : NULL;
}

/* tiers.c: fill in the places, and turn the cables to point down. */
void picture_arrange(struct picture *picture);
/* dot.c */
void picture_write_dot(const struct picture *picture, FILE *out);
