/*
 * A group's tree: the unicast routes from its members to the first one's
 * switch. Each switch has one exit for that LID, and so one parent.
 */
#include <errno.h>
#include <stdlib.h>

#include "fabric/route.h"
#include "mgmt/sa/groups.h"
#include "mgmt/subnet.h"

#define RECEIVING_MEMBERSHIPS (IB_JOIN_STATE_FULL | IB_JOIN_STATE_NON)

struct tree {
	const struct fabric *fabric;
	uint16_t lid;
	uint16_t root_lid;
	/*
	 * New entries, laid out as the model's tables are for one LID; or NULL
	 * to add to those tables.
	 */
	uint16_t *draft;
};

static uint16_t *entry_of(const struct tree *tree, const struct node *node)
{
	return tree->draft
		       ? &tree->draft[node->multicast_start / MULTICAST_LIDS]
		       : fabric_multicast_entry(tree->fabric, node, tree->lid);
}

static void mark(const struct tree *tree, const struct node *node,
		 uint32_t number)
{
	uint16_t *word = &entry_of(tree, node)[number / 16];

	store_relaxed(word, *word | 1U << number % 16);
}

/* The switch port that a member is cabled to, if the SM reaches it; or NULL. */
static const struct port *switch_port_of(const struct fabric *fabric,
					 const struct sa_member *member)
{
	const struct port *port = fabric_port(fabric, member->port);

	if (!sa_knows_port(fabric, member->port))
		return NULL;
	return linked_switch_port(fabric, fabric_node(fabric, port->node),
				  port->number);
}

/* One that only sends needs the way up, and not the way down. */
static void add_branch(const struct tree *tree, const struct sa_member *member)
{
	const struct fabric *fabric = tree->fabric;
	const struct port *down = switch_port_of(fabric, member);

	for (int cables = 0; down && cables < ROUTE_MAX_CABLES; cables++) {
		const struct node *node = fabric_node(fabric, down->node);
		const uint8_t *up =
			fabric_forwarding_entry(fabric, node, tree->root_lid);

		if (member->join_state & RECEIVING_MEMBERSHIPS)
			mark(tree, node, down->number);
		down = up ? linked_switch_port(fabric, node, *up) : NULL;
		if (down)
			mark(tree, node, *up);
	}
}

static struct tree tree_of(const struct fabric *fabric,
			   const struct sa_group *group)
{
	struct tree tree = { fabric, be16toh(group->record.mlid) };

	list_for_each(struct sa_member, member, &group->members, node) {
		const struct port *port = switch_port_of(fabric, member);

		if (!port)
			continue;
		tree.root_lid =
			end_port(fabric, fabric_node(fabric, port->node), 0)
				->lid;
		break;
	}
	return tree;
}

/* An entry goes straight to its new value, so traffic may flow meanwhile. */
static void program(const struct tree *tree)
{
	const struct fabric *fabric = tree->fabric;
	const struct node *node;

	for (uint32_t i = 0; (node = fabric_node(fabric, i)); i++) {
		uint16_t *entry =
			fabric_multicast_entry(fabric, node, tree->lid);

		for (uint32_t w = 0; entry && w < node_multicast_words(node);
		     w++)
			store_relaxed(&entry[w], entry_of(tree, node)[w]);
	}
}

int sa_route_group(struct sa *sa, const struct sa_group *group)
{
	struct tree tree = tree_of(sa->fabric, group);

	tree.draft = calloc(sa->fabric->multicast.count / MULTICAST_LIDS + 1,
			    sizeof(*tree.draft));
	if (!tree.draft)
		return -ENOMEM;
	list_for_each(struct sa_member, member, &group->members, node)
		add_branch(&tree, member);
	program(&tree);
	free(tree.draft);
	sa->tables_changed = true;
	return 0;
}

void sa_route_member(struct sa *sa, const struct sa_group *group,
		     const struct sa_member *member)
{
	struct tree tree = tree_of(sa->fabric, group);

	add_branch(&tree, member);
	sa->tables_changed = true;
}
