/* What `counter` and `reg` share. Errors print why. */
#pragma once

#include "cli/json.h"
#include "cli/options.h"
#include "fabric/model.h"

/* The index of the port called `name` on a running fabric, or FABRIC_NONE. */
uint32_t view_open_port(const struct arguments *arguments, const char *name,
			struct fabric **fabric);

/* Print as JSON or as a table, and free `values`. Returns the exit status. */
int view_print(json_t *values, const struct arguments *arguments);
