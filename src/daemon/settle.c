#include "daemon/settle.h"

#include "daemon/build.h"
#include "daemon/mad/notices.h"
#include "mgmt/subnet_manager.h"

int settle(struct server *server)
{
	struct fabric *fabric = server->fabric;
	int err = 0;

	if (fabric->sm_node != FABRIC_NONE)
		err = subnet_manager_sweep(fabric, fabric->sm_node);
	notice_reroute(server);
	fabric_changed(fabric);
	return err;
}

int settle_link(struct server *server, uint32_t port)
{
	notice_link_change(server, port);
	return settle(server);
}
