#include "mgmt/min_hop.h"

/* Port numbers of one switch. */
struct port_set {
	uint32_t count;
	uint8_t numbers[UINT8_MAX + 1];
};

/* The ports of the switch at `position` that lead nearer to the root. */
static void find_exits(const struct subnet *view, uint32_t position,
		       struct port_set *exits)
{
	const struct node *node = subnet_switch(view, position);
	uint32_t hops = view->hops[view->switches[position]];

	exits->count = 0;
	for (uint32_t n = 1; n <= node->port_count; n++) {
		const struct port *peer = linked_port(view->fabric, node, n);

		if (peer && peer->node < view->fabric->nodes.count &&
		    view->hops[peer->node] < hops)
			exits->numbers[exits->count++] = n;
	}
}

static void forward(const struct fabric *fabric, const struct node *node,
		    const struct port *target, const uint8_t *exits,
		    uint32_t exit_count)
{
	for (uint32_t lid = target->lid; lid < port_lid_end(target); lid++) {
		uint8_t *entry = fabric_forwarding_entry(fabric, node, lid);

		if (entry)
			store_relaxed(entry, exits[lid % exit_count]);
	}
}

/* Route to the root of `view` and to the adapters on it. */
static void route_to_root(const struct subnet *view)
{
	const struct node *root = subnet_switch(view, 0);
	const struct port *targets[UINT8_MAX + 1];
	uint32_t target_count = 0;
	struct port_set exits;

	for (uint32_t n = 0; n <= root->port_count; n++) {
		const struct port *target = end_port(view->fabric, root, n);

		if (!target)
			continue;
		forward(view->fabric, root, target, &(uint8_t){ n }, 1);
		targets[target_count++] = target;
	}
	for (uint32_t i = 1; i < view->switch_count; i++) {
		const struct node *node = subnet_switch(view, i);

		find_exits(view, i, &exits);
		for (uint32_t t = 0; exits.count && t < target_count; t++)
			forward(view->fabric, node, targets[t], exits.numbers,
				exits.count);
	}
}

int min_hop_route(const struct subnet *subnet)
{
	struct subnet view;
	int err = subnet_init(&view, subnet->fabric);

	for (uint32_t i = 0; !err && i < subnet->switch_count; i++) {
		subnet_discover(&view, subnet->switches[i]);
		route_to_root(&view);
	}
	subnet_release(&view);
	return err;
}
