#include "mgmt/subnet_manager.h"

#include <errno.h>
#include <stdlib.h>

#include "mgmt/min_hop.h"

/* 4.096 us << 18 is about a second; opensm's default. */
#define SUBNET_TIMEOUT 18

enum lid_use {
	LID_FREE,
	/* Its port is cut off, and has it again when it comes back. */
	LID_RESERVED,
	LID_REACHABLE,
};

struct lids {
	/* No LID below this one is free. */
	uint32_t next;
	/* The highest that is reachable. */
	uint32_t top;
	uint8_t use[LID_FIRST_MULTICAST];
	/* Those below `top` that are not reachable. */
	uint16_t holes[LID_FIRST_MULTICAST];
	uint32_t hole_count;
};

static void mark_lids(struct lids *lids, const struct port *port,
		      enum lid_use use)
{
	for (uint32_t lid = port->lid; lid < port_lid_end(port); lid++) {
		lids->use[lid] = use;
		if (use == LID_REACHABLE)
			lids->top = MAX(lids->top, lid);
	}
}

static bool can_keep_lids(const struct lids *lids, const struct port *port)
{
	if (!lid_is_valid(port->lid, port->lmc))
		return false;
	for (uint32_t lid = port->lid; lid < port_lid_end(port); lid++)
		if (lids->use[lid] != LID_FREE)
			return false;
	return true;
}

/* Of two ports with one LID, the first keeps it. */
static void reserve_lids(const struct fabric *fabric, struct lids *lids)
{
	struct port *port;

	memset(lids, 0, sizeof(*lids));
	lids->next = 1;
	for (uint32_t i = 0; (port = fabric_port(fabric, i)); i++) {
		if (!port->lid)
			continue;
		if (can_keep_lids(lids, port))
			mark_lids(lids, port, LID_RESERVED);
		else
			port->lid = 0;
	}
}

static int give_lid(struct lids *lids, struct port *port)
{
	if (!port->lid) {
		while (lids->next < LID_FIRST_MULTICAST &&
		       lids->use[lids->next] != LID_FREE)
			lids->next++;
		if (lids->next == LID_FIRST_MULTICAST)
			return -ENOSPC;
		port->lmc = 0;
		port->lid = lids->next;
	}
	mark_lids(lids, port, LID_REACHABLE);
	return 0;
}

static int give_lids(const struct subnet *subnet, struct lids *lids)
{
	for (uint32_t i = 0; i < subnet->switch_count; i++) {
		const struct node *node = subnet_switch(subnet, i);

		for (uint32_t n = 0; n <= node->port_count; n++) {
			struct port *port = end_port(subnet->fabric, node, n);

			if (port && give_lid(lids, port))
				return -ENOSPC;
		}
	}
	for (uint32_t lid = 0; lid < lids->top; lid++)
		if (lids->use[lid] != LID_REACHABLE)
			lids->holes[lids->hole_count++] = lid;
	return 0;
}

/* Make a table cover every LID, and send those out of reach nowhere. */
static int prepare_table(const struct fabric *fabric, struct node *node,
			 const struct lids *lids)
{
	uint8_t *table = fabric_forwarding_entry(fabric, node, 0);
	uint32_t old_top = node->forwarding_top;

	if (lids->top >= node->forwarding_size)
		return -ENOSPC;
	if (lids->top > old_top)
		memset(table + old_top + 1, FORWARD_NOWHERE,
		       lids->top - old_top);
	for (uint32_t i = 0; i < lids->hole_count; i++)
		store_relaxed(&table[lids->holes[i]], FORWARD_NOWHERE);
	store_release(&node->forwarding_top, lids->top);
	return 0;
}

static void activate_end(struct port *port, uint16_t sm_lid)
{
	port->sm_lid = sm_lid;
	port->subnet_timeout = SUBNET_TIMEOUT;
	store_release(&port->state, PORT_ACTIVE);
}

static void activate_switch(const struct fabric *fabric,
			    const struct node *node, uint16_t sm_lid)
{
	for (uint32_t n = 0; n <= node->port_count; n++) {
		struct port *own = fabric_port(fabric, node_port(node, n));
		struct port *end = end_port(fabric, node, n);

		if (end)
			activate_end(end, sm_lid);
		if (linked_port(fabric, node, n))
			store_release(&own->state, PORT_ACTIVE);
	}
}

static int configure(const struct subnet *subnet, const struct port *own,
		     struct lids *lids)
{
	const struct fabric *fabric = subnet->fabric;
	int err = give_lids(subnet, lids);

	for (uint32_t i = 0; !err && i < subnet->switch_count; i++)
		err = prepare_table(fabric, subnet_switch(subnet, i), lids);
	if (!err)
		err = min_hop_route(subnet);
	for (uint32_t i = 0; !err && i < subnet->switch_count; i++)
		activate_switch(fabric, subnet_switch(subnet, i), own->lid);
	return err;
}

/* `first` is `own` on a switch, and otherwise the port that `own` leads to. */
static int sweep_from(struct fabric *fabric, struct port *own,
		      struct port *first, struct lids *lids)
{
	struct subnet subnet;
	int err;

	reserve_lids(fabric, lids);
	if (fabric_node(fabric, first->node)->type != NODE_SWITCH) {
		if (give_lid(lids, own) || give_lid(lids, first))
			return -ENOSPC;
		activate_end(own, own->lid);
		activate_end(first, own->lid);
		return 0;
	}
	err = subnet_init(&subnet, fabric);
	if (!err) {
		subnet_discover(&subnet, first->node);
		err = configure(&subnet, own, lids);
	}
	subnet_release(&subnet);
	return err;
}

int subnet_manager_sweep(struct fabric *fabric, uint32_t home)
{
	const struct node *node = fabric_node(fabric, home);
	struct port *own = fabric_port(fabric, node->first_port);
	struct lids *lids = malloc(sizeof(*lids));
	int err = 0;

	if (!lids)
		return -ENOMEM;
	if (node->type == NODE_SWITCH)
		err = sweep_from(fabric, own, own, lids);
	else
		for (uint32_t n = 1; !err && n <= node->port_count; n++, own++)
			if (linked_port(fabric, node, n))
				err = sweep_from(fabric, own,
						 linked_port(fabric, node, n),
						 lids);
	free(lids);
	return err;
}
