/* One InfiniBand switch, one Ethernet switch, and hosts with a port on each. */
#pragma once

#include "fabric/model.h"

/*
 * With the default host plugged in. Returns the model's descriptor or -errno.
 */
int default_fabric_create(struct fabric **out);
/* The same for `--sm none`. */
int default_fabric_create_unmanaged(struct fabric **out);

/* Add a host, and let the built-in SM sweep. Returns 0, -ENOSPC or -ENOMEM. */
int default_fabric_plug_in(struct fabric *fabric, const char *name,
			   uint32_t *index);
