/* What a port's rules would do with each frame of a capture. */
#pragma once

#include "cli/ethernet/tables.h"

/* It changes no count. Returns false after a line that says why. */
bool explain_capture(const struct tables *tables, uint32_t port,
		     const char *path, bool as_json);
