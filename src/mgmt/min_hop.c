/*
 * A breadth-first search from 64 switches at once, one to a bit. A switch that
 * the wave from a root reaches sends that root's LIDs to the neighbours that
 * the wave came from. The time goes mostly into writing the tables, so while
 * the switches' links stay the same, only roots whose LIDs changed are routed.
 */
#include "mgmt/min_hop.h"

#include <errno.h>
#include <stdlib.h>

#include "base/random.h"
#include "fabric/route.h"

#define ROOTS_AT_ONCE 64

/* A live link to another switch, given by its position in the subnet. */
struct edge {
	uint32_t neighbour;
	uint8_t port;
};

struct vertex {
	uint8_t *table;
	/* Its edges and LIDs end where those of the next vertex start. */
	uint32_t first_edge;
	uint32_t first_lid;
};

/* For one switch, the roots whose waves... */
struct waves {
	/* ...have reached it so far, */
	uint64_t seen;
	/* ...and reached it in the latest even and odd steps. */
	uint64_t front[2];
};

struct router {
	const struct subnet *subnet;
	/* These two are indexed by position. */
	struct vertex *vertices;
	struct waves *waves;
	struct edge *edges;
	/* The LIDs of each switch's adapters, and then its own. */
	uint16_t *lids;
	/* The position of the root that has bit 0. */
	uint32_t first_root;
};

/* Note the LIDs behind one port of a switch, and route them there. */
static uint32_t add_lids(const struct router *router, uint8_t *table,
			 const struct port *target, uint8_t port,
			 uint32_t count)
{
	for (uint32_t lid = target->lid; lid < port_lid_end(target); lid++) {
		store_relaxed(&table[lid], port);
		router->lids[count++] = lid;
	}
	return count;
}

static void build_graph(const struct router *router, uint32_t *positions)
{
	const struct subnet *subnet = router->subnet;
	const struct fabric *fabric = subnet->fabric;
	uint32_t edges = 0, lids = 0;

	for (uint32_t i = 0; i < subnet->switch_count; i++)
		positions[subnet->switches[i]] = i;
	for (uint32_t i = 0; i < subnet->switch_count; i++) {
		const struct node *node = subnet_switch(subnet, i);
		uint8_t *table = fabric_forwarding_entry(fabric, node, 0);

		router->vertices[i] = (struct vertex){ table, edges, lids };
		for (uint32_t n = 1; n <= node->port_count; n++) {
			const struct port *peer = linked_port(fabric, node, n);

			if (peer && subnet->hops[peer->node] != UNREACHED)
				router->edges[edges++] =
					(struct edge){ positions[peer->node],
						       n };
			else if (peer)
				lids = add_lids(router, table, peer, n, lids);
		}
		lids = add_lids(router, table, end_port(fabric, node, 0), 0,
				lids);
	}
	router->vertices[subnet->switch_count] =
		(struct vertex){ NULL, edges, lids };
}

/*
 * The root's LIDs take the exits in turn. The first exit differs with the
 * distance, or else each level of a fat tree would repeat the choice of the
 * level below, and leave most of its links idle.
 */
static void spread(const struct router *router, uint8_t *table, uint32_t root,
		   uint32_t hops, const uint8_t *exits, uint32_t exit_count)
{
	const struct vertex *vertex = &router->vertices[root];
	const uint16_t *lid = router->lids + vertex[0].first_lid;
	const uint16_t *end = router->lids + vertex[1].first_lid;
	uint32_t turn = hops * router->subnet->switches[root] % exit_count;

	for (; lid < end; lid++) {
		store_relaxed(&table[*lid], exits[turn]);
		if (++turn == exit_count)
			turn = 0;
	}
}

/* Route to `roots`, which are `hops` away, in groups with the same exits. */
static void route_switch(const struct router *router,
			 const struct vertex *vertex, uint64_t roots,
			 uint32_t hops)
{
	while (roots) {
		uint64_t lowest = roots & -roots, group = roots;
		uint8_t exits[UINT8_MAX];
		uint32_t exit_count = 0;

		for (uint32_t e = vertex[0].first_edge;
		     e < vertex[1].first_edge; e++) {
			const struct edge *edge = &router->edges[e];
			uint64_t nearer = router->waves[edge->neighbour]
						  .front[(hops - 1) % 2];

			if (nearer & lowest)
				exits[exit_count++] = edge->port;
			group &= nearer & lowest ? nearer : ~nearer;
		}
		roots &= ~group;
		for (; group && exit_count; group &= group - 1)
			spread(router, vertex->table,
			       router->first_root + __builtin_ctzll(group),
			       hops, exits, exit_count);
	}
}

/* Move every wave on by one link. Returns false once none gets further. */
static bool advance(const struct router *router, uint32_t hops)
{
	bool moved = false;

	for (uint32_t i = 0; i < router->subnet->switch_count; i++) {
		const struct vertex *vertex = &router->vertices[i];
		struct waves *waves = &router->waves[i];
		uint64_t arrived = 0;

		for (uint32_t e = vertex[0].first_edge;
		     e < vertex[1].first_edge; e++)
			arrived |= router->waves[router->edges[e].neighbour]
					   .front[(hops - 1) % 2];
		arrived &= ~waves->seen;
		waves->seen |= arrived;
		waves->front[hops % 2] = arrived;
		route_switch(router, vertex, arrived, hops);
		moved |= arrived != 0;
	}
	return moved;
}

static uint64_t digest_add(uint64_t digest, uint64_t value)
{
	return random_mix(digest + value + 1);
}

/* Record the links in each switch. Returns whether any had others. */
static bool note_links(const struct router *router)
{
	const struct subnet *subnet = router->subnet;
	uint64_t digest = 0;
	bool changed = false;

	for (uint32_t i = 0; i < subnet->switch_count; i++) {
		const struct vertex *vertex = &router->vertices[i];

		digest =
			digest_add(digest, (uint64_t)subnet->switches[i] << 32 |
						   vertex[1].first_edge);
		for (uint32_t e = vertex[0].first_edge;
		     e < vertex[1].first_edge; e++)
			digest = digest_add(digest,
					    (uint64_t)router->edges[e].neighbour
							    << 8 |
						    router->edges[e].port);
	}
	for (uint32_t i = 0; i < subnet->switch_count; i++)
		changed |= exchange(&subnet_switch(subnet, i)->routed_links,
				    digest) != digest;
	return changed;
}

/* The same for the LIDs of one switch. */
static bool note_lids(const struct router *router, uint32_t root)
{
	const struct vertex *vertex = &router->vertices[root];
	uint64_t digest = 0;

	for (uint32_t i = vertex[0].first_lid; i < vertex[1].first_lid; i++)
		digest = digest_add(digest, router->lids[i]);
	return exchange(&subnet_switch(router->subnet, root)->routed_lids,
			digest) != digest;
}

static void route_changes(struct router *router)
{
	const uint32_t count = router->subnet->switch_count;
	bool relinked = note_links(router);

	for (uint32_t first = 0; first < count; first += ROOTS_AT_ONCE) {
		uint32_t hops = 1;
		bool due = false;

		router->first_root = first;
		memset(router->waves, 0, count * sizeof(*router->waves));
		for (uint32_t i = first; i < MIN(first + ROOTS_AT_ONCE, count);
		     i++) {
			if (!note_lids(router, i) && !relinked)
				continue;
			router->waves[i].seen = router->waves[i].front[0] =
				1ULL << (i - first);
			due = true;
		}
		while (due && hops <= ROUTE_MAX_CABLES && advance(router, hops))
			hops++;
	}
}

int min_hop_route(const struct subnet *subnet)
{
	const struct fabric *fabric = subnet->fabric;
	uint32_t *positions = calloc(fabric->nodes.count, sizeof(*positions));
	struct router router = {
		.subnet = subnet,
		.vertices =
			calloc(subnet->switch_count + 1, sizeof(struct vertex)),
		.waves = calloc(subnet->switch_count, sizeof(struct waves)),
		.edges = calloc(fabric->ports.count, sizeof(struct edge)),
		.lids = calloc(LID_FIRST_MULTICAST, sizeof(uint16_t)),
	};
	int err = -ENOMEM;

	if (positions && router.vertices && router.waves && router.edges &&
	    router.lids) {
		build_graph(&router, positions);
		route_changes(&router);
		err = 0;
	}
	free(positions);
	free(router.vertices);
	free(router.waves);
	free(router.edges);
	free(router.lids);
	return err;
}
