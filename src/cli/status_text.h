/* What status.c describes, for people. */
#pragma once

#include "cli/json.h"

void status_print(const json_t *fabric);
