#pragma once

#include "fabric/model.h"

/* NULL, with no complaint, if the fabric has gone. */
const struct fabric *running_fabric(void);
