#include "daemon/lease.h"

#include <errno.h>
#include <stdlib.h>

static void lease_ended(struct server *server, struct watch *watch)
{
	struct lease *lease = container_of(watch, struct lease, watch);

	lease->end(server, lease);
	server_release(server, watch);
	free(lease);
}

int lease_start(struct server *server, int pidfd, struct lease terms)
{
	struct lease *lease = malloc(sizeof(*lease));
	int err = -ENOMEM;

	if (lease) {
		*lease = terms;
		err = server_watch(server, &lease->watch, pidfd, lease_ended);
	}
	if (err)
		free(lease);
	return err;
}
