#pragma once

#include "mgmt/cm/addresses.h"

/* NULL, with no complaint, if the fabric has gone. */
const struct fabric *running_fabric(void);
/* Whose the IPv4 address at `bytes` is, unless it is the machine's own. */
bool find_owner(const void *bytes, struct address_owner *owner);
