/* A fabric's daemon, from start to end. These take over the whole process. */
#pragma once

#include "daemon/topology/topology.h"

struct daemon_options {
	/* NULL for the default fabric. The daemon unmaps it. */
	struct topology *topology;
	bool builtin_sm;
	/* If not, the fabric ends when it is no longer used. */
	bool permanent;
	struct roce_settings roce;
};

/*
 * Claim `directory` and make the fabric. Returns 0; -EADDRINUSE when a fabric
 * runs there; or another -errno after a line that says why.
 */
int daemon_start(const char *directory, const struct daemon_options *options);

/* Serve the fabric until it ends, and remove its directory. */
void daemon_serve(void);
