/* The built-in SM's agents on its port: the SA, and SMInfo. */
#pragma once

#include "daemon/mad/plane.h"

/* These do nothing for `--sm none`. The first returns 0 or -errno. */
int manager_start(struct mad_plane *plane);
void manager_reroute(struct mad_plane *plane);
