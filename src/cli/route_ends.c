#include "cli/route_ends.h"

#include "base/log.h"
#include "cli/number.h"
#include "cli/port_name.h"
#include "fabric/port.h"
#include "mgmt/subnet.h"

#define NO_ROUTE "there is no route: "

/* A PORT, or a LID, which is then put in `lid`. */
static uint32_t resolve_end(const struct fabric *fabric, uint32_t host,
			    const char *text, uint16_t *lid)
{
	const struct port *port;
	uint64_t number;

	if (!parse_whole(text, 0, UINT16_MAX, &number))
		return port_name_resolve(fabric, host, text);
	*lid = number;
	for (uint32_t i = 0; (port = fabric_port(fabric, i)); i++)
		if (port->lid && number >= port->lid &&
		    number < port_lid_end(port))
			return i;
	return refuse(FABRIC_NONE, "no port has the LID %s", text);
}

static bool is_adapter_port(const struct fabric *fabric, uint32_t port,
			    const char *text)
{
	if (port == FABRIC_NONE)
		return false;
	return fabric_port_node(fabric, port)->type != NODE_SWITCH ||
	       refuse(false,
		      "%s is on a switch, and data goes between adapters: "
		      "use ibtracert",
		      text);
}

bool route_between(const struct fabric *fabric, uint32_t host, const char *from,
		   const char *to, struct named_route *named)
{
	uint16_t from_lid = 0, to_lid = 0;
	struct address address;

	named->from = resolve_end(fabric, host, from, &from_lid);
	if (!is_adapter_port(fabric, named->from, from))
		return false;
	named->to = resolve_end(fabric, host, to, &to_lid);
	if (!is_adapter_port(fabric, named->to, to))
		return false;
	address = route_address_of(fabric, fabric_port(fabric, named->to));
	if (to_lid)
		address.lid = to_lid;
	route_walk(fabric, named->from, &address, &named->route);
	return true;
}

bool route_arrives(const struct fabric *fabric, const struct named_route *named)
{
	const struct route *route = &named->route;
	const uint32_t suspects[] = { named->from, named->to,
				      route->drop.port };
	char name[PORT_NAME_SIZE];
	uint32_t last = named->from;

	if (route->dest == named->to)
		return true;
	if (port_link_layer(fabric, fabric_port(fabric, named->from)) !=
	    port_link_layer(fabric, fabric_port(fabric, named->to)))
		return refuse(false, NO_ROUTE
			      "one end is InfiniBand, and the other Ethernet");
	for (size_t i = 0; i < ARRAY_SIZE(suspects); i++) {
		const struct port *port = fabric_port(fabric, suspects[i]);

		if (port && port->state != PORT_ACTIVE)
			return refuse(false, NO_ROUTE "%s is %s",
				      port_name(fabric, suspects[i], name),
				      port_state_name(port));
	}
	if (route->cable_count == ROUTE_MAX_CABLES)
		return refuse(false,
			      NO_ROUTE
			      "packets have not arrived after %d cables",
			      ROUTE_MAX_CABLES);
	if (route->cable_count)
		last = fabric_port(fabric,
				   route->egress[route->cable_count - 1])
			       ->peer;
	return refuse(false, NO_ROUTE "packets get no further than %s",
		      port_name(fabric, last, name));
}
