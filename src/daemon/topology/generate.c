#include "daemon/topology/generate.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/log.h"
#include "daemon/build.h"

#define FAT_TREE "fat-tree:"
#define TORUS "torus:"
#define SWITCH_GUIDS (ADAPTER_GUIDS + (1ULL << 32))
#define GUID_STEP HOST_MAX_ADAPTERS
/* A fat tree that would need larger switches gets a third level. */
#define TWO_LEVEL_MAX_RADIX 36
#define DIMENSIONS 3
/* What a directed route can cross. */
#define MAX_HOPS 63

/* Hosts come first among the nodes, each with all its adapters. */
struct generator {
	struct topology *topology;
	const char *name;
	uint32_t hosts;
	uint32_t adapters;
};

static struct node *add_node(const struct generator *generator,
			     enum node_type type, uint32_t ports, uint64_t guid)
{
	const char *limit =
		topology_limit_passed(generator->topology, type, ports);

	if (limit)
		return refuse(NULL, "%s is too large: a fabric has at most %s",
			      generator->name, limit);
	return topology_add_node(generator->topology, type, ports, guid);
}

static int add_hosts(const struct generator *generator)
{
	for (uint32_t host = 1; host <= generator->hosts; host++)
		for (uint32_t i = 0; i < generator->adapters; i++) {
			uint64_t guid = ADAPTER_GUIDS + host * GUID_STEP + i;
			struct node *node =
				add_node(generator, NODE_ADAPTER, 1, guid);

			if (!node)
				return -EINVAL;
			generator->topology->ports[node->first_port].guid =
				guid;
			snprintf(node->description, sizeof(node->description),
				 "node%04u mlx5_%u", host, i);
		}
	return 0;
}

/* Returns the first of them, or NULL. */
static struct node *add_switches(const struct generator *generator,
				 const char *role, uint32_t count,
				 uint32_t ports)
{
	struct topology *topology = generator->topology;
	struct node *first = &topology->nodes[topology->node_count];

	for (uint32_t i = 1; i <= count; i++) {
		struct node *node =
			add_node(generator, NODE_SWITCH, ports,
				 SWITCH_GUIDS + (topology->switch_count + 1) *
							GUID_STEP);

		if (!node)
			return NULL;
		node->enhanced_port0 = true;
		snprintf(node->description, sizeof(node->description), "%s%03u",
			 role, i);
	}
	return first;
}

static void connect_ports(const struct generator *generator,
			  const struct node *one, uint32_t one_number,
			  const struct node *other, uint32_t other_number)
{
	const uint32_t ends[] = { node_port(one, one_number),
				  node_port(other, other_number) };

	for (int i = 0; i < 2; i++) {
		struct topology_port *port =
			&generator->topology->ports[ends[i]];

		port->peer = ends[!i];
		port->lanes = 4;
		port->speed = SPEED_EDR;
	}
}

static const struct node *adapter_of(const struct generator *generator,
				     uint32_t host, uint32_t adapter)
{
	return &generator->topology
			->nodes[host * generator->adapters + adapter];
}

/* A switch's low ports face down, and its high ports up. */
struct tree_shape {
	/* Of the radix. */
	uint32_t half;
	uint32_t leaves;
	uint32_t leaves_per_pod;
	uint32_t spines;
	uint32_t cores;
};

/* The smallest switches that do not block, and only the leaves in use. */
static struct tree_shape choose_shape(uint32_t ends)
{
	bool two_levels = ends <= TWO_LEVEL_MAX_RADIX * TWO_LEVEL_MAX_RADIX / 2;
	struct tree_shape shape;
	/* Two spines at the least, so that there is a cable to spare. */
	uint32_t half = 2;

	while (2 * half * half * (two_levels ? 1 : half) < ends)
		half++;
	shape.half = half;
	shape.leaves = howmany(ends, half);
	shape.leaves_per_pod = two_levels ? 2 * half : half;
	shape.spines = howmany(shape.leaves, shape.leaves_per_pod) * half;
	shape.cores = two_levels ? 0 : half * half;
	return shape;
}

static int make_fat_tree(const struct generator *generator)
{
	uint32_t ends = generator->hosts * generator->adapters;
	const struct tree_shape shape = choose_shape(ends);
	const uint32_t half = shape.half, pod = shape.leaves_per_pod;
	const struct node *leaves, *spines, *cores;

	if (add_hosts(generator) ||
	    !(leaves = add_switches(generator, "leaf", shape.leaves,
				    2 * half)) ||
	    !(spines = add_switches(generator, "spine", shape.spines,
				    2 * half)) ||
	    !(cores = add_switches(generator, "core", shape.cores, 2 * half)))
		return -EINVAL;
	/* Rail by rail, so that a host's adapters are on different leaves. */
	for (uint32_t i = 0; i < ends; i++)
		connect_ports(generator,
			      adapter_of(generator, i % generator->hosts,
					 i / generator->hosts),
			      1, &leaves[i / half], i % half + 1);
	for (uint32_t i = 0; i < shape.leaves; i++)
		for (uint32_t up = 0; up < half; up++)
			connect_ports(generator, &leaves[i], half + up + 1,
				      &spines[i / pod * half + up],
				      i % pod + 1);
	for (uint32_t i = 0; shape.cores && i < shape.spines; i++)
		for (uint32_t up = 0; up < half; up++)
			connect_ports(generator, &spines[i], half + up + 1,
				      &cores[i % half * half + up],
				      i / half + 1);
	return 0;
}

/* A host on each switch. Ports 1 to 6 lead to +x, -x, +y, -y, +z and -z. */
static int make_torus(const struct generator *generator,
		      const uint32_t sizes[DIMENSIONS])
{
	const struct node *switches;

	if (add_hosts(generator) ||
	    !(switches = add_switches(generator, "switch", generator->hosts,
				      2 * DIMENSIONS + generator->adapters)))
		return -EINVAL;
	for (uint32_t i = 0; i < generator->hosts; i++) {
		uint32_t stride = 1;

		for (uint32_t d = 0; d < DIMENSIONS; stride *= sizes[d++]) {
			uint32_t place = i / stride % sizes[d];
			uint32_t next = i - place * stride +
					(place + 1) % sizes[d] * stride;

			if (next != i)
				connect_ports(generator, &switches[i],
					      2 * d + 1, &switches[next],
					      2 * d + 2);
		}
		for (uint32_t a = 0; a < generator->adapters; a++)
			connect_ports(generator, adapter_of(generator, i, a), 1,
				      &switches[i], 2 * DIMENSIONS + a + 1);
	}
	return 0;
}

/* Read "N", "NxN"... Sizes beyond every limit are cut down to just beyond. */
static bool parse_sizes(const char *text, uint32_t *sizes, int count)
{
	for (int i = 0; i < count; i++) {
		unsigned long size;
		char *end;

		if (!isdigit((unsigned char)*text))
			return false;
		size = strtoul(text, &end, 10);
		if (!size || tolower((unsigned char)*end) !=
				     (i + 1 < count ? 'x' : '\0'))
			return false;
		sizes[i] = MIN(size, TOPOLOGY_MAX_NODES + 1);
		text = end + 1;
	}
	return true;
}

static const char *after(const char *name, const char *prefix)
{
	return starts_with(name, prefix) ? name + strlen(prefix) : NULL;
}

bool topology_is_generated(const char *name)
{
	return after(name, FAT_TREE) || after(name, TORUS);
}

int topology_generate(struct topology *topology, const char *name,
		      uint32_t adapters)
{
	struct generator generator = { topology, name, .adapters = adapters };
	uint32_t sizes[DIMENSIONS], hops;

	if (after(name, FAT_TREE)) {
		if (!parse_sizes(after(name, FAT_TREE), &generator.hosts, 1))
			return refuse(-EINVAL,
				      "'%s' needs a number of hosts above 0, "
				      "as in fat-tree:648",
				      name);
		return make_fat_tree(&generator);
	}
	if (!parse_sizes(after(name, TORUS), sizes, DIMENSIONS))
		return refuse(-EINVAL,
			      "'%s' needs three sizes above 0, as in "
			      "torus:4x4x1",
			      name);
	hops = 2 + sizes[0] / 2 + sizes[1] / 2 + sizes[2] / 2;
	if (hops > MAX_HOPS)
		return refuse(-EINVAL,
			      "%s is too wide: a route has at most %d cables",
			      name, MAX_HOPS);
	generator.hosts = sizes[0] * sizes[1] * sizes[2];
	return make_torus(&generator, sizes);
}
