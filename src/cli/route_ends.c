#include "cli/route_ends.h"

#include "base/log.h"
#include "cli/number.h"
#include "cli/port_name.h"
#include "mgmt/subnet.h"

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
