#include "mgmt/subnet.h"

#include <errno.h>
#include <stdlib.h>

int subnet_init(struct subnet *subnet, struct fabric *fabric)
{
	uint32_t nodes = fabric->nodes.count;

	*subnet = (struct subnet){
		.fabric = fabric,
		.switches = calloc(nodes, sizeof(*subnet->switches)),
		.hops = calloc(nodes, sizeof(*subnet->hops)),
	};
	if (!subnet->switches || !subnet->hops)
		return -ENOMEM;
	for (uint32_t i = 0; i < nodes; i++)
		subnet->hops[i] = UNREACHED;
	return 0;
}

void subnet_release(struct subnet *subnet)
{
	free(subnet->switches);
	free(subnet->hops);
}

struct node *subnet_switch(const struct subnet *subnet, uint32_t position)
{
	return fabric_node(subnet->fabric, subnet->switches[position]);
}

struct port *linked_port(const struct fabric *fabric, const struct node *node,
			 uint32_t number)
{
	const struct port *port = fabric_port(fabric, node_port(node, number));

	if (!port || port->physical_state != PORT_LINK_UP)
		return NULL;
	return fabric_port(fabric, port->peer);
}

static bool is_on_switch(const struct fabric *fabric, const struct port *port)
{
	const struct node *node = fabric_node(fabric, port->node);

	return node && node->type == NODE_SWITCH;
}

struct port *linked_switch_port(const struct fabric *fabric,
				const struct node *node, uint32_t number)
{
	struct port *peer = linked_port(fabric, node, number);

	return peer && is_on_switch(fabric, peer) ? peer : NULL;
}

struct port *end_port(const struct fabric *fabric, const struct node *node,
		      uint32_t number)
{
	struct port *peer;

	if (number == 0)
		return fabric_port(fabric, node_port(node, 0));
	peer = linked_port(fabric, node, number);
	return peer && !is_on_switch(fabric, peer) ? peer : NULL;
}

static void reach(struct subnet *subnet, uint32_t node, uint32_t hops)
{
	if (subnet->hops[node] != UNREACHED)
		return;
	subnet->hops[node] = hops;
	subnet->switches[subnet->switch_count++] = node;
}

void subnet_discover(struct subnet *subnet, uint32_t root)
{
	const struct fabric *fabric = subnet->fabric;

	while (subnet->switch_count)
		subnet->hops[subnet->switches[--subnet->switch_count]] =
			UNREACHED;
	reach(subnet, root, 0);
	for (uint32_t i = 0; i < subnet->switch_count; i++) {
		const struct node *node = subnet_switch(subnet, i);
		uint32_t hops = subnet->hops[subnet->switches[i]];

		for (uint32_t n = 1; n <= node->port_count; n++) {
			const struct port *peer =
				linked_switch_port(fabric, node, n);

			if (peer)
				reach(subnet, peer->node, hops + 1);
		}
	}
}
