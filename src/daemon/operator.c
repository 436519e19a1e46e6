#include "daemon/operator.h"

#include <errno.h>

#include "daemon/build.h"
#include "daemon/default_fabric.h"
#include "daemon/mad/notices.h"
#include "daemon/port_settings.h"
#include "daemon/settle.h"
#include "daemon/topology/hosts.h"
#include "fabric/port.h"
#include "mgmt/cable.h"

/* The indexes of the ports that a request means, from `first` up to `end`. */
struct port_range {
	uint32_t first;
	uint32_t end;
};

static struct port_range ports_meant(const struct fabric *fabric,
				     const struct operation_request *request)
{
	const struct node *node = fabric_port_node(fabric, request->port);

	if (!request->whole_node)
		return (struct port_range){ request->port, request->port + 1 };
	return (struct port_range){ node->first_port,
				    node_port(node, node->port_count) + 1 };
}

static uint32_t wanted_peer(const struct fabric *fabric,
			    const struct operation_request *request,
			    uint32_t port)
{
	return request->peer != FABRIC_NONE
		       ? request->peer
		       : fabric_port(fabric, port)->former_peer;
}

static const char *object_to_plug(const struct fabric *fabric, uint32_t one,
				  uint32_t other)
{
	const struct port *near = fabric_port(fabric, one);
	const struct port *far = fabric_port(fabric, other);

	if (near->peer != FABRIC_NONE)
		return "it has a cable: unplug that first";
	if (!far)
		return "it has had no cable: name the other end";
	if (far->peer != FABRIC_NONE)
		return "the other end has a cable: unplug that first";
	if (near == far || !near->number || !far->number)
		return "a cable joins two ports, neither of them a port 0";
	if (port_link_layer(fabric, near) != port_link_layer(fabric, far))
		return "one end is InfiniBand and the other Ethernet";
	return NULL;
}

static bool needs_cable(const struct operation_request *request)
{
	return request->type != OPERATION_SET ||
	       request->settings.given & CABLE_SETTINGS;
}

const char *operator_objection(const struct fabric *fabric,
			       const struct operation_request *request)
{
	const struct port *port = fabric_port(fabric, request->port);
	struct port_range range;
	const char *objection = NULL;

	if (!port)
		return "there is no such port";
	if (request->type == OPERATION_PLUG && request->whole_node)
		return request->peer == FABRIC_NONE
			       ? NULL
			       : "a cable goes into one port: give its number";
	if (request->type == OPERATION_PLUG)
		return object_to_plug(
			fabric, request->port,
			wanted_peer(fabric, request, request->port));
	if (!request->whole_node && port->peer == FABRIC_NONE &&
	    needs_cable(request) &&
	    (request->type != OPERATION_UP ||
	     port->physical_state != PORT_DISABLED))
		return "it has no cable";
	if (request->type != OPERATION_SET)
		return NULL;
	range = ports_meant(fabric, request);
	for (uint32_t i = range.first; !objection && i < range.end; i++)
		objection =
			port_settings_objection(fabric, i, &request->settings);
	return objection;
}

/* Returns whether the port's link went down or came up. */
static bool operate_on(struct fabric *fabric,
		       const struct operation_request *request, uint32_t port)
{
	uint32_t peer = fabric_port(fabric, port)->peer;

	switch (request->type) {
	case OPERATION_UP:
		return cable_enable(fabric, port) ||
		       (peer != FABRIC_NONE && cable_enable(fabric, peer));
	case OPERATION_DOWN:
		return peer != FABRIC_NONE && cable_disable(fabric, port);
	case OPERATION_RESET:
		return cable_retrain(fabric, port);
	case OPERATION_PLUG:
		peer = wanted_peer(fabric, request, port);
		return !object_to_plug(fabric, port, peer) &&
		       cable_plug(fabric, port, peer);
	case OPERATION_UNPLUG:
		return cable_unplug(fabric, port);
	default:
		return port_settings_apply(fabric, port, &request->settings);
	}
}

static int retire(struct server *server)
{
	if (server_is_in_use(server))
		return -EBUSY;
	server->stopping = true;
	return 0;
}

int operator_perform(struct server *server,
		     const struct operation_request *request)
{
	struct fabric *fabric = server->fabric;
	bool reroute = false;
	struct port_range range;

	if (request->type == OPERATION_RETIRE)
		return retire(server);
	if (request->type >= OPERATION_COUNT)
		return -EOPNOTSUPP;
	if (operator_objection(fabric, request))
		return -EINVAL;
	range = ports_meant(fabric, request);
	for (uint32_t i = range.first; i < range.end; i++) {
		if (!operate_on(fabric, request, i))
			continue;
		notice_link_change(server, i);
		reroute = true;
	}
	if (request->type == OPERATION_SET &&
	    request->settings.given & ADDRESS_SETTINGS) {
		port_settings_readdress(fabric, range.first,
					request->whole_node,
					&request->settings);
		reroute = true;
	}
	if (reroute)
		return settle(server);
	fabric_changed(fabric);
	return 0;
}

int operator_admit_host(struct server *server, const char *name,
			uint32_t *index)
{
	struct fabric *fabric = server->fabric;
	const struct host *host;
	int err;

	if (fabric->origin.digest) {
		*index = hosts_find_by_number(fabric, name);
		return *index == FABRIC_NONE ? -ENXIO : 0;
	}
	err = default_fabric_plug_in(fabric, name, index);
	if (err)
		return err;
	host = fabric_host(fabric, *index);
	notice_link_change(server,
			   fabric_node(fabric, host->adapters[0])->first_port);
	return 0;
}
