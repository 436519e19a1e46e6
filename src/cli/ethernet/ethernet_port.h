/* The Ethernet port that a command's --port names. */
#pragma once

#include "cli/target.h"

/*
 * Connect to the fabric, and make it the one that this process is on, as
 * `softhca run` would. Returns NULL after a line that says why.
 */
const struct attachment *ethernet_attach(struct target *target,
					 const struct arguments *arguments);

/* The port's index, or FABRIC_NONE after a line that says why. */
uint32_t ethernet_port(const struct attachment *attachment,
		       const struct arguments *arguments);
