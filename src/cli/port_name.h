/* PORT, as users write it: DEVICE/N, HOST/DEVICE/N or 0xGUID/N. */
#pragma once

#include "fabric/model.h"

#define PORT_NAME_SIZE (HOST_NAME_SIZE + 32)

/*
 * The port's index, or FABRIC_NONE after a line that names the valid choices.
 * `host` is the one that DEVICE/N refers to.
 */
uint32_t port_name_resolve(const struct fabric *fabric, uint32_t host,
			   const char *text);

/* The longest form that fits the port. Returns `name`. */
const char *port_name(const struct fabric *fabric, uint32_t port,
		      char name[PORT_NAME_SIZE]);
