/* The built-in subnet manager. It runs in the daemon and writes the model. */
#pragma once

#include "fabric/model.h"

/*
 * Configure all that the node `home` reaches: give LIDs to ports that have none
 * or another's, route, and make the ports ACTIVE. An adapter manages a subnet
 * from each of its ports. The caller raises the generation.
 * Returns 0, -ENOMEM, or -ENOSPC when the LIDs do not fit a switch's table.
 */
int subnet_manager_sweep(struct fabric *fabric, uint32_t home);
