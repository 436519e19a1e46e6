/* Carries out REQUEST_OPERATE. */
#pragma once

#include "daemon/server.h"
#include "fabric/operation.h"

/* Returns 0 or -errno, once the fabric has settled. */
int operator_perform(struct server *server,
		     const struct operation_request *request);

/*
 * For REQUEST_ATTACH, when fabric_find_host() does not know `name`. The default
 * fabric plugs the host in. A topology's hosts are fixed, but also go by their
 * adapters' descriptions and GUIDs. Returns 0, -ENOSPC, -ENOMEM, or -ENXIO when
 * the topology has no such host: `softhca status --all` lists those it has.
 */
int operator_admit_host(struct server *server, const char *name,
			uint32_t *index);
