/* Topology files: what ibnetdiscover prints, and ibsim's net files. */
#pragma once

#include "daemon/topology/topology.h"

/*
 * Fill in an empty topology. Returns 0, or -errno after a line that gives the
 * file, the line and the cause.
 */
int net_file_read(struct topology *topology, const char *path);
