/* Carries out REQUEST_OPERATE. */
#pragma once

#include "daemon/server.h"
#include "fabric/operation.h"

/*
 * Why an operation on ports cannot be done, in words; NULL if it can. It only
 * reads, so the command calls it too, for its message.
 */
const char *operator_objection(const struct fabric *fabric,
			       const struct operation_request *request);

/* Returns 0 or -errno, once the fabric has settled. */
int operator_perform(struct server *server,
		     const struct operation_request *request);

/*
 * For REQUEST_ATTACH, when fabric_find_host() does not know `name`. The default
 * fabric plugs the host in. A topology's hosts are fixed, but also go by their
 * numbers. Returns 0, -ENOSPC, -ENOMEM, or -ENXIO for a host that it lacks.
 */
int operator_admit_host(struct server *server, const char *name,
			uint32_t *index);
