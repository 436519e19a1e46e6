/* Which host each adapter of a topology belongs to, and what it is called. */
#pragma once

#include "fabric/model.h"

/*
 * Give hosts and device names to a fabric's adapters, which have their cables
 * but neither of those. Returns 0 or -ENOMEM.
 */
int hosts_assign(struct fabric *fabric);

/* The host of the first adapter with this description or GUID; FABRIC_NONE. */
uint32_t hosts_find_by_adapter(const struct fabric *fabric, const char *name);
/* The host whose index, in decimal, is `name`; FABRIC_NONE. */
uint32_t hosts_find_by_number(const struct fabric *fabric, const char *name);
