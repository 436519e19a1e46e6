#include "fabric/route.h"

/* Leave by port `egress`. Returns the port that the packet arrives at. */
static uint32_t cross_cable(const struct fabric *fabric, uint32_t egress,
			    struct route *route)
{
	const struct port *near = fabric_port(fabric, egress);
	uint32_t peer = near ? near->peer : FABRIC_NONE;
	const struct port *far = fabric_port(fabric, peer);

	if (!near || !far || near->state != PORT_ACTIVE ||
	    far->state < PORT_ARMED || route->cable_count == ROUTE_MAX_CABLES)
		return FABRIC_NONE;
	route->egress[route->cable_count++] = egress;
	return peer;
}

static const struct node *node_of(const struct fabric *fabric, uint32_t index)
{
	const struct port *port = fabric_port(fabric, index);

	return port ? fabric_node(fabric, port->node) : NULL;
}

/* The port of an Ethernet switch behind which `gid` lives. */
static uint32_t switch_port_for_gid(const struct fabric *fabric,
				    const struct node *node,
				    const struct gid *gid)
{
	for (uint32_t number = 1; number <= node->port_count; number++) {
		uint32_t index = node_port(node, number);
		const struct port *port = fabric_port(fabric, index);
		const struct port *peer =
			port ? fabric_port(fabric, port->peer) : NULL;

		if (peer && port_has_gid(fabric, peer, gid))
			return index;
	}
	return FABRIC_NONE;
}

static uint32_t forward(const struct fabric *fabric, const struct node *node,
			const struct address *address)
{
	const uint8_t *entry;

	if (node->link_layer == LINK_ETHERNET)
		return switch_port_for_gid(fabric, node, &address->gid);
	entry = fabric_forwarding_entry(fabric, node, address->lid);
	return entry ? node_port(node, *entry) : FABRIC_NONE;
}

static bool port_takes(const struct fabric *fabric, uint32_t index,
		       const struct address *address)
{
	const struct port *port = fabric_port(fabric, index);

	if (!port || port->state < PORT_ARMED)
		return false;
	if (port_link_layer(fabric, port) == LINK_ETHERNET)
		return port_has_gid(fabric, port, &address->gid);
	return port->lid && !((port->lid ^ address->lid) >> (port->lmc & 7)) &&
	       (!address->global || port_has_gid(fabric, port, &address->gid));
}

void route_walk(const struct fabric *fabric, uint32_t source,
		const struct address *address, struct route *route)
{
	const struct node *node;
	uint32_t at;

	route->cable_count = 0;
	/* An adapter loops its own address back without using the cable. */
	if (port_takes(fabric, source, address)) {
		route->dest = source;
		return;
	}
	at = cross_cable(fabric, source, route);
	while ((node = node_of(fabric, at)) && node->type == NODE_SWITCH)
		at = cross_cable(fabric, forward(fabric, node, address), route);
	route->dest = port_takes(fabric, at, address) ? at : FABRIC_NONE;
}

uint32_t route_find_neighbour(const struct fabric *fabric, uint32_t source,
			      const struct gid *gid)
{
	struct address address = { .gid = *gid, .global = true };
	struct route route;

	route_walk(fabric, source, &address, &route);
	return route.dest;
}

struct address route_address_of(const struct fabric *fabric,
				const struct port *port)
{
	if (port_link_layer(fabric, port) == LINK_ETHERNET)
		return (struct address){ .gid = gid_from_mac(port->mac),
					 .global = true };
	return (struct address){ .lid = port->lid };
}
