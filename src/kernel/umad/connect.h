/* Opening one of an adapter's management files at the daemon. */
#pragma once

#include "fabric/client.h"

/* The port of the host's adapter `index`, or FABRIC_NONE. */
uint32_t adapter_port(unsigned int index);

/*
 * Give a socket whose other end the daemon serves as `file`, or -errno. Of
 * `flags` only O_CLOEXEC counts. `arrivals` is the eventfd for MAD_FILE_UMAD,
 * and otherwise -1. Not a cancellation point.
 */
int mad_file_connect(unsigned int index, enum mad_file file, int flags,
		     int arrivals);

/* Return once the daemon has seen what was written to, or closed on, those. */
void mad_files_flush(void);
