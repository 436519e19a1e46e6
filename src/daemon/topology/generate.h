/* Topologies that need no file: fat-tree:HOSTS and torus:XxYxZ. */
#pragma once

#include "daemon/topology/topology.h"

/* Whether `name` starts as one of these, and so is no file's. */
bool topology_is_generated(const char *name);

/*
 * Fill in an empty topology, with `adapters` on each host. Returns 0, or
 * -EINVAL after a line that says why.
 */
int topology_generate(struct topology *topology, const char *name,
		      uint32_t adapters);
