#pragma once

#include "preload/path.h"

/* With open(2)'s `flags`. Returns a descriptor or -errno, and keeps errno. */
int target_open(const struct target *target, int flags);
