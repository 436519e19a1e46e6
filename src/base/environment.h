/* Settings that reach the library through the environment. */
#pragma once

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* On when set to anything but "" or "0". */
static inline bool environment_flag(const char *name)
{
	const char *value = getenv(name);

	return value && *value && strcmp(value, "0") != 0;
}
