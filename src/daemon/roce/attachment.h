/* --roce: the default host's Ethernet port on a real network. */
#pragma once

#include "daemon/server.h"

/*
 * Open the socket, give the port its address, and start the gateway, which
 * joins the fabric in `directory`. Prints why it failed.
 */
int roce_attach(struct server *server, const struct roce_settings *settings,
		const char *directory);
