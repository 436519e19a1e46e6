/* What lasts as long as a process, and does not keep the fabric alive. */
#pragma once

#include "daemon/server.h"

struct lease {
	struct watch watch;
	/* For `end`. */
	uint32_t index;
	uint32_t id;
	void (*end)(struct server *server, const struct lease *lease);
};

/* Returns 0, and then owns `pidfd`; or -errno. */
int lease_start(struct server *server, int pidfd, struct lease terms);
