/* Carries out REQUEST_OPERATE. */
#pragma once

#include "daemon/server.h"
#include "fabric/operation.h"

/* Returns 0 or -errno, once the fabric has settled. */
int operator_perform(struct server *server,
		     const struct operation_request *request);
