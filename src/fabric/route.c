#include "fabric/route.h"

#include "wire/segment.h"

/*
 * Whether a port's table has the packet's partition: as a full member, if any.
 */
static const uint16_t *find_partition(const struct port *port, uint16_t pkey)
{
	const uint16_t *found = NULL;

	for (const uint16_t *entry = port->pkeys;
	     entry < port->pkeys + PORT_PKEYS; entry++)
		if (pkeys_share_partition(*entry, pkey) &&
		    (!found || (*entry & PKEY_FULL_MEMBER)))
			found = entry;
	return found;
}

static uint32_t drop(struct route *route, uint32_t port, enum counter counter)
{
	route->drop = (struct route_drop){ port, counter };
	return FABRIC_NONE;
}

uint32_t route_cross(const struct fabric *fabric, uint32_t egress,
		     const struct address *address, struct route *route)
{
	const struct port *near = fabric_port(fabric, egress);
	uint32_t peer = near ? near->peer : FABRIC_NONE;
	const struct port *far = fabric_port(fabric, peer);
	uint16_t pkey = address->pkey;
	const uint16_t *entry;

	if (!near || route->cable_count == ROUTE_MAX_CABLES)
		return FABRIC_NONE;
	if (!far || near->state != PORT_ACTIVE || far->state < PORT_ARMED)
		return drop(route, egress, COUNTER_XMIT_DISCARDS);
	if (pkey && near->enforces_outbound) {
		entry = find_partition(near, pkey);
		/*
		 * Multicast between two limited members is held back uncounted.
		 */
		if (!entry || !pkeys_match(*entry, pkey))
			return drop(route,
				    entry && address_is_multicast(address)
					    ? FABRIC_NONE
					    : egress,
				    COUNTER_XMIT_CONSTRAINT_ERRORS);
	}
	route->egress[route->cable_count++] = egress;
	if (pkey && far->enforces_inbound) {
		entry = find_partition(far, pkey);
		if (!entry || (pkey & ~*entry & PKEY_FULL_MEMBER))
			return drop(route, peer, COUNTER_RCV_CONSTRAINT_ERRORS);
	}
	return peer;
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
	route->drop.port = FABRIC_NONE;
	/* An adapter loops its own address back without using the cable. */
	if (port_takes(fabric, source, address)) {
		route->dest = source;
		return;
	}
	at = route_cross(fabric, source, address, route);
	while ((node = fabric_port_node(fabric, at)) &&
	       node->type == NODE_SWITCH) {
		uint32_t egress = forward(fabric, node, address);

		if (egress != FABRIC_NONE && egress != at)
			at = route_cross(fabric, egress, address, route);
		else
			at = drop(route,
				  address->lid && !address_is_multicast(address)
					  ? at
					  : FABRIC_NONE,
				  COUNTER_RCV_SWITCH_RELAY_ERRORS);
	}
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
