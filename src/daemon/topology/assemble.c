#include "daemon/topology/assemble.h"

#include <sys/mman.h>
#include <unistd.h>

#include "daemon/build.h"
#include "daemon/topology/hosts.h"
#include "mgmt/cable.h"
#include "mgmt/subnet_manager.h"

/* A file does not list free ports. They can do what the node's best does. */
static struct topology_port best_port(const struct topology *topology,
				      const struct node *node)
{
	struct topology_port best = { .lanes = 4, .speed = SPEED_SDR };

	for (uint32_t n = 1; n <= node->port_count; n++) {
		const struct topology_port *port =
			&topology->ports[node_port(node, n)];

		best.lanes = MAX(best.lanes, port->lanes);
		best.speed = MAX(best.speed, port->speed);
	}
	return best;
}

static void add_node(struct fabric *fabric, const struct topology *topology,
		     struct node node, bool keep_lids)
{
	const struct topology_port best = best_port(topology, &node);

	if (node.type == NODE_SWITCH)
		node.forwarding_size = LID_FIRST_MULTICAST;
	fabric_add_node(fabric, &node);
	for (uint32_t i = node.first_port; i < fabric->ports.count; i++) {
		const struct topology_port *wanted = &topology->ports[i];
		struct port *port = fabric_port(fabric, i);

		port->guid = wanted->guid;
		port->lanes = wanted->lanes ? wanted->lanes : best.lanes;
		port->speed = wanted->lanes ? wanted->speed : best.speed;
		cable_equip(&port->link, port->lanes, port->speed);
		if (keep_lids) {
			port->lid = wanted->lid;
			port->lmc = wanted->lmc;
		}
	}
}

/* The switch next to the first adapter with a cable; back to back, itself. */
static uint32_t choose_sm_node(const struct topology *topology)
{
	for (uint32_t i = 0; i < topology->port_count; i++) {
		const struct topology_port *port = &topology->ports[i];
		uint32_t neighbour;

		if (port->peer == FABRIC_NONE ||
		    topology->nodes[port->node].type != NODE_ADAPTER)
			continue;
		neighbour = topology->ports[port->peer].node;
		return topology->nodes[neighbour].type == NODE_SWITCH
			       ? neighbour
			       : port->node;
	}
	return 0;
}

static int populate(struct fabric *fabric, const struct topology *topology,
		    bool builtin_sm)
{
	int err;

	fabric->origin = topology->origin;
	for (uint32_t i = 0; i < topology->node_count; i++)
		add_node(fabric, topology, topology->nodes[i], builtin_sm);
	for (uint32_t i = 0; i < topology->port_count; i++)
		if (topology->ports[i].peer < i)
			fabric_add_cable(fabric, i, topology->ports[i].peer);
	err = hosts_assign(fabric);
	if (err || !builtin_sm)
		return err;
	fabric->sm_node = choose_sm_node(topology);
	return subnet_manager_sweep(fabric, fabric->sm_node);
}

int topology_assemble(const struct topology *topology, bool builtin_sm,
		      struct fabric **out)
{
	const struct fabric_capacity capacity = {
		.hosts = topology->node_count - topology->switch_count,
		/* Each port with a LID may also be a device. */
		.nodes = topology->node_count + TOPOLOGY_MAX_LIDS,
		.switches = topology->switch_count,
		.ports = topology->port_count,
		.forwarding = topology->switch_count * LID_FIRST_MULTICAST,
	};
	struct fabric *fabric;
	int fd = fabric_create(&capacity, &fabric);
	int err;

	if (fd < 0)
		return fd;
	err = populate(fabric, topology, builtin_sm);
	if (err) {
		munmap(fabric, fabric->size);
		close(fd);
		return err;
	}
	*out = fabric;
	return fd;
}
