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
	struct port *port;

	lids->next = 1;
	for (uint32_t i = 0; (port = fabric_port(subnet->fabric, i)); i++)
		if (port->lid)
			mark_lids(lids, port, LID_RESERVED);
	for (uint32_t i = 0; i < subnet->switch_count; i++) {
		const struct node *node = subnet_switch(subnet, i);

		for (uint32_t n = 0; n <= node->port_count; n++) {
			port = end_port(subnet->fabric, node, n);
			if (port && give_lid(lids, port))
				return -ENOSPC;
		}
	}
	return 0;
}

/* Make a table cover every LID, and send those out of reach nowhere. */
static int prepare_table(const struct fabric *fabric, struct node *node,
			 const struct lids *lids)
{
	uint32_t old_top = node->forwarding_top;
	uint8_t *table;

	if (lids->top >= node->forwarding_size)
		return -ENOSPC;
	table = fabric_table_entry(fabric, &fabric->forwarding,
				   node->forwarding_start, 1);
	for (uint32_t lid = 0; lid <= lids->top; lid++)
		if (lid > old_top || lids->use[lid] != LID_REACHABLE)
			store_relaxed(&table[lid], FORWARD_NOWHERE);
	store_release(&node->forwarding_top, lids->top);
	return 0;
}

static void activate(const struct fabric *fabric, const struct node *node,
		     uint16_t sm_lid)
{
	for (uint32_t n = 0; n <= node->port_count; n++) {
		struct port *own = fabric_port(fabric, node_port(node, n));
		struct port *end = end_port(fabric, node, n);

		if (end) {
			end->sm_lid = sm_lid;
			end->subnet_timeout = SUBNET_TIMEOUT;
			store_release(&end->state, PORT_ACTIVE);
		}
		if (linked_port(fabric, node, n))
			store_release(&own->state, PORT_ACTIVE);
	}
}

static int configure(const struct subnet *subnet, struct lids *lids)
{
	const struct fabric *fabric = subnet->fabric;
	const struct port *own = end_port(fabric, subnet_switch(subnet, 0), 0);
	int err = give_lids(subnet, lids);

	for (uint32_t i = 0; !err && i < subnet->switch_count; i++)
		err = prepare_table(fabric, subnet_switch(subnet, i), lids);
	if (!err)
		err = min_hop_route(subnet);
	for (uint32_t i = 0; !err && i < subnet->switch_count; i++)
		activate(fabric, subnet_switch(subnet, i), own->lid);
	return err;
}

int subnet_manager_sweep(struct fabric *fabric, uint32_t home)
{
	struct lids *lids = calloc(1, sizeof(*lids));
	struct subnet subnet;
	int err;

	if (!lids)
		return -ENOMEM;
	err = subnet_init(&subnet, fabric);
	if (!err) {
		subnet_discover(&subnet, home);
		err = configure(&subnet, lids);
	}
	subnet_release(&subnet);
	free(lids);
	return err;
}
