/*
 * A group's tree: the shortest paths from its members to one of their switches.
 */
#include <errno.h>
#include <stdlib.h>

#include "mgmt/sa/groups.h"
#include "mgmt/subnet.h"

#define RECEIVING_MEMBERSHIPS (IB_JOIN_STATE_FULL | IB_JOIN_STATE_NON)

struct tree {
	struct subnet subnet;
	/* The new entries, laid out as the model's tables are for one LID. */
	uint16_t *words;
};

static uint16_t *entry_of(const struct tree *tree, const struct node *node)
{
	return &tree->words[node->multicast_start / MULTICAST_LIDS];
}

static void mark(const struct tree *tree, const struct node *node,
		 uint32_t number)
{
	entry_of(tree, node)[number / 16] |= 1U << number % 16;
}

/* The switch port that a member is cabled to, or NULL. */
static const struct port *switch_port_of(const struct fabric *fabric,
					 const struct sa_member *member)
{
	const struct port *port = fabric_port(fabric, member->port);
	const struct port *peer = linked_port(
		fabric, fabric_node(fabric, port->node), port->number);

	return peer && fabric_node(fabric, peer->node)->type == NODE_SWITCH
		       ? peer
		       : NULL;
}

/*
 * The first port that leads nearer to the root, so each switch has one parent.
 */
static const struct port *parent_port(const struct tree *tree, uint32_t index)
{
	const struct fabric *fabric = tree->subnet.fabric;
	const struct node *node = fabric_node(fabric, index);

	for (uint32_t n = 1; n <= node->port_count; n++) {
		const struct port *peer = linked_port(fabric, node, n);

		if (peer &&
		    tree->subnet.hops[peer->node] < tree->subnet.hops[index])
			return peer;
	}
	return NULL;
}

/* One that only sends needs the way up, and not the way down. */
static void add_branch(const struct tree *tree, const struct sa_member *member)
{
	const struct fabric *fabric = tree->subnet.fabric;
	const struct port *down = switch_port_of(fabric, member);

	while (down && tree->subnet.hops[down->node] != UNREACHED) {
		const struct node *node = fabric_node(fabric, down->node);

		if (member->join_state & RECEIVING_MEMBERSHIPS)
			mark(tree, node, down->number);
		down = parent_port(tree, down->node);
		if (down)
			mark(tree, node,
			     fabric_port(fabric, down->peer)->number);
	}
}

static void grow(struct tree *tree, const struct sa_group *group)
{
	const struct fabric *fabric = tree->subnet.fabric;

	list_for_each(struct sa_member, member, &group->members, node) {
		const struct port *port = switch_port_of(fabric, member);
		uint16_t lid = fabric_port(fabric, member->port)->lid;

		if (port && !tree->subnet.switch_count &&
		    sa_port_by_lid(fabric, lid) == member->port)
			subnet_discover(&tree->subnet, port->node);
	}
	list_for_each(struct sa_member, member, &group->members, node)
		add_branch(tree, member);
}

/* An entry goes straight to its new value, so traffic may flow meanwhile. */
static void program(const struct tree *tree, uint16_t lid)
{
	const struct fabric *fabric = tree->subnet.fabric;
	const struct node *node;

	for (uint32_t i = 0; (node = fabric_node(fabric, i)); i++) {
		uint16_t *entry = fabric_multicast_entry(fabric, node, lid);

		for (uint32_t w = 0; entry && w < node_multicast_words(node);
		     w++)
			store_relaxed(&entry[w], entry_of(tree, node)[w]);
	}
}

int sa_route_group(struct sa *sa, const struct sa_group *group)
{
	struct tree tree = {
		.words =
			calloc(sa->fabric->multicast.count / MULTICAST_LIDS + 1,
			       sizeof(*tree.words)),
	};
	int err = subnet_init(&tree.subnet, sa->fabric);

	if (!tree.words)
		err = -ENOMEM;
	if (!err) {
		grow(&tree, group);
		program(&tree, be16toh(group->record.mlid));
		sa->tables_changed = true;
	}
	subnet_release(&tree.subnet);
	free(tree.words);
	return err;
}
