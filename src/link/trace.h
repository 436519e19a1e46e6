/* Following a path through the fabric as it now stands. */
#pragma once

#include "link/path.h"

/*
 * From `source` and `address`, fill in where the path leads, its cables, drops,
 * listeners, overhead and loss. Returns false when memory has run out.
 */
bool path_trace(struct path *path);
