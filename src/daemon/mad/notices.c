#include "daemon/mad/notices.h"

#include "daemon/mad/intercept.h"
#include "daemon/mad/manager.h"
#include "daemon/mad/traps.h"

static void note_link_change(struct mad_plane *plane, uint32_t index)
{
	const struct fabric *fabric = plane->fabric;
	const struct port *port = fabric_port(fabric, index);
	const struct node *node = fabric_port_node(fabric, index);

	if (!node || node->type != NODE_SWITCH ||
	    node->link_layer != LINK_INFINIBAND)
		return;
	fabric_node_management(fabric, port->node)->port_state_changed = true;
	trap_link_change(plane, node->first_port);
}

void notice_link_change(struct server *server, uint32_t index)
{
	const struct port *port = fabric_port(server->fabric, index);

	if (!port)
		return;
	note_link_change(server->mad, index);
	note_link_change(server->mad, port->peer != FABRIC_NONE
					      ? port->peer
					      : port->former_peer);
	plane_run(server->mad);
}

void notice_reroute(struct server *server)
{
	manager_reroute(server->mad);
}

void notice_end_of_delays(struct server *server)
{
	mads_release(server->mad, UINT64_MAX);
	plane_run(server->mad);
}
