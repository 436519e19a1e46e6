#include "daemon/operator.h"

#include <errno.h>

#include "daemon/default_fabric.h"

int operator_perform(struct server *server,
		     const struct operation_request *request)
{
	return -EOPNOTSUPP;
}

int operator_admit_host(struct server *server, const char *name,
			uint32_t *index)
{
	if (server->fabric->origin.digest)
		return -ENXIO;
	return default_fabric_plug_in(server->fabric, name, index);
}
