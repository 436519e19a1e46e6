/* The connection manager's messages to and from other machines. */
#pragma once

#include "daemon/server.h"

/* Returns the socket that the gateway writes them to, or -errno. */
int roce_mads_start(struct server *server);
