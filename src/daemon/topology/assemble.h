/* From a topology to a fabric. */
#pragma once

#include "daemon/topology/topology.h"

/*
 * With `builtin_sm`, ports get the topology's LIDs and become ACTIVE. Without,
 * they wait in INIT with none. Returns the model's descriptor, or -errno.
 */
int topology_assemble(const struct topology *topology, bool builtin_sm,
		      struct fabric **out);
