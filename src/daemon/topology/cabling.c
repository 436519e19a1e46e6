/*
 * Joins the two ends of each cable, and checks what only the whole file shows.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "daemon/topology/reader.h"

/* Names and GUIDs are sorted, both to look them up and to find repeats. */
struct name_index {
	struct name *names;
	size_t count;
};

struct guid_use {
	uint64_t guid;
	struct place place;
};

static int compare_names(const void *one, const void *other)
{
	return strcmp(((const struct name *)one)->text,
		      ((const struct name *)other)->text);
}

static int compare_guids(const void *one, const void *other)
{
	const struct guid_use *a = one, *b = other;

	return (a->guid > b->guid) - (a->guid < b->guid);
}

static int refuse_repeat(const char *what, const char *value, struct place one,
			 struct place other)
{
	struct place first = one.line < other.line ? one : other;
	struct place second = one.line < other.line ? other : one;

	return refuse_at(second, "the %s %s is repeated: see %s:%u", what,
			 value, first.file, first.line);
}

static int sort_names(const struct name_index *index)
{
	const struct name *names = index->names;

	qsort(index->names, index->count, sizeof(*names), compare_names);
	for (size_t i = 1; i < index->count; i++)
		if (!compare_names(&names[i - 1], &names[i]))
			return refuse_repeat("name", names[i].text,
					     names[i - 1].place,
					     names[i].place);
	return 0;
}

static int check_guids(const char *what, struct guid_use *uses, size_t count)
{
	char value[sizeof("0x0123456789abcdef")];

	qsort(uses, count, sizeof(*uses), compare_guids);
	for (size_t i = 1; i < count; i++) {
		if (uses[i - 1].guid != uses[i].guid)
			continue;
		snprintf(value, sizeof(value), "0x%016" PRIx64, uses[i].guid);
		return refuse_repeat(what, value, uses[i - 1].place,
				     uses[i].place);
	}
	return 0;
}

static const char *owner_name(const struct reader *reader, uint32_t port)
{
	return reader->names[reader->topology->ports[port].node].text;
}

/* Set `peer` to what the port's own line says. */
static int find_peer(const struct reader *reader,
		     const struct name_index *index, uint32_t port)
{
	const struct port_claim *claim = &reader->claims[port];
	struct topology_port *near = &reader->topology->ports[port];
	const struct name *name = bsearch(
		&(struct name){ .text = claim->peer_name }, index->names,
		index->count, sizeof(*name), compare_names);
	const struct node *node;

	if (!name)
		return refuse_at(
			claim->place,
			"this cable has one end: \"%s\" is not defined",
			claim->peer_name);
	node = &reader->topology->nodes[name->node];
	near->peer = name->port != FABRIC_NONE
			     ? name->port
			     : node_port(node, claim->peer_number);
	if (near->peer == FABRIC_NONE)
		return refuse_at(
			claim->place, "\"%s\" has no port %u: it has 1 to %u",
			name->text, claim->peer_number, node->port_count);
	if (near->peer == port)
		return refuse_at(claim->place,
				 "this cable has both ends in one port");
	/* A port with an alias leaves it to the other end to name the cable. */
	if (name->port != FABRIC_NONE &&
	    reader->topology->ports[name->port].peer == FABRIC_NONE)
		reader->topology->ports[name->port].peer = port;
	return 0;
}

/* See that the other end agrees, and tell it what only this end's line says. */
static int join_ends(const struct reader *reader, uint32_t port)
{
	struct topology *topology = reader->topology;
	const struct port_claim *claim = &reader->claims[port];
	const struct topology_port *near = &topology->ports[port];
	struct topology_port *far = &topology->ports[near->peer];

	if (far->peer == FABRIC_NONE)
		return refuse_at(claim->place,
				 "this cable has one end: "
				 "\"%s\" lists no port %u",
				 owner_name(reader, near->peer), far->number);
	if (far->peer != port)
		return refuse_at(claim->place,
				 "port %u of \"%s\" is used twice: line %u "
				 "joins it to port %u of \"%s\"",
				 far->number, owner_name(reader, near->peer),
				 reader->claims[near->peer].place.line,
				 topology->ports[far->peer].number,
				 owner_name(reader, far->peer));
	if (!far->guid)
		far->guid = claim->peer_guid;
	if (claim->states_rate && !reader->claims[near->peer].states_rate) {
		far->lanes = near->lanes;
		far->speed = near->speed;
	}
	return 0;
}

static int join_all(const struct reader *reader, const struct name_index *index)
{
	const struct topology *topology = reader->topology;
	int err = sort_names(index);

	for (uint32_t i = 0; !err && i < topology->port_count; i++)
		if (reader->claims[i].peer_name)
			err = find_peer(reader, index, i);
	for (uint32_t i = 0; !err && i < topology->port_count; i++)
		if (topology->ports[i].peer != FABRIC_NONE)
			err = join_ends(reader, i);
	return err;
}

/* An adapter's port GUIDs run in order: by default, from the node's plus 1. */
static void fill_in_port_guids(struct topology *topology,
			       const struct node *node)
{
	struct topology_port *ports = &topology->ports[node->first_port];
	uint64_t first = node->guid + 1;

	for (uint32_t i = 0; i < node->port_count; i++)
		if (ports[i].guid)
			first = ports[i].guid - i;
	for (uint32_t i = 0; i < node->port_count; i++)
		if (!ports[i].guid)
			ports[i].guid = first + i;
}

static int check_node_guids(const struct reader *reader, struct guid_use *uses)
{
	const struct topology *topology = reader->topology;

	for (uint32_t i = 0; i < topology->node_count; i++)
		uses[i] = (struct guid_use){ topology->nodes[i].guid,
					     reader->names[i].place };
	return check_guids("GUID", uses, topology->node_count);
}

/* Those that an SM will meet, and give a LID. */
static int check_end_ports(const struct reader *reader, struct guid_use *uses)
{
	const struct topology *topology = reader->topology;
	size_t count = 0;

	for (uint32_t i = 0; i < topology->port_count; i++) {
		const struct topology_port *port = &topology->ports[i];
		struct place place = reader->claims[i].place;

		if (!port->number)
			place = reader->names[port->node].place;
		else if (port->peer == FABRIC_NONE ||
			 topology->nodes[port->node].type == NODE_SWITCH)
			continue;
		if (count == TOPOLOGY_MAX_LIDS)
			return refuse_at(place, "a fabric has at most %d LIDs",
					 TOPOLOGY_MAX_LIDS);
		uses[count++] = (struct guid_use){ port->guid, place };
	}
	return check_guids("port GUID", uses, count);
}

static int check_and_join(const struct reader *reader,
			  const struct name_index *index, struct guid_use *uses)
{
	struct topology *topology = reader->topology;
	int err = check_node_guids(reader, uses);

	if (!err)
		err = join_all(reader, index);
	if (err)
		return err;
	for (uint32_t i = 0; i < topology->node_count; i++)
		if (topology->nodes[i].type != NODE_SWITCH)
			fill_in_port_guids(topology, &topology->nodes[i]);
	return check_end_ports(reader, uses);
}

int join_cables(struct reader *reader)
{
	size_t nodes = reader->topology->node_count;
	struct name_index index = { .count = nodes + reader->alias_count };
	struct guid_use *uses = calloc(TOPOLOGY_MAX_LIDS, sizeof(*uses));
	int err;

	index.names = calloc(index.count + 1, sizeof(*index.names));
	if (uses && index.names) {
		memcpy(index.names, reader->names, nodes * sizeof(struct name));
		memcpy(index.names + nodes, reader->aliases,
		       reader->alias_count * sizeof(struct name));
		err = check_and_join(reader, &index, uses);
	} else {
		err = refuse(-ENOMEM, "cannot check the topology: %m");
	}
	free(index.names);
	free(uses);
	return err;
}
