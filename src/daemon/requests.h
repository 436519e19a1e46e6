/* The daemon's side of fabric/protocol.h. */
#pragma once

#include "daemon/server.h"

/*
 * Answer the client's next request, without blocking. An error means that the
 * client has gone, or does not read its replies, and must be dropped.
 */
int request_serve(struct server *server, struct client *client);
