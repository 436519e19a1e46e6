#include "daemon/settle.h"

#include "daemon/build.h"
#include "mgmt/subnet_manager.h"

int settle(struct server *server)
{
	struct fabric *fabric = server->fabric;
	int err = 0;

	if (fabric->sm_node != FABRIC_NONE)
		err = subnet_manager_sweep(fabric, fabric->sm_node);
	fabric_changed(fabric);
	return err;
}

void announce_link(struct server *server, uint32_t port)
{
}

int settle_link(struct server *server, uint32_t port)
{
	announce_link(server, port);
	return settle(server);
}
