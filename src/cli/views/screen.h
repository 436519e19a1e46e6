/* `top` on a terminal. */
#pragma once

#include "cli/views/report.h"

/* Until the user quits. `watch` has a sample. Returns 0 or -errno. */
int screen_run(struct watch *watch, const struct choice *choice,
	       uint64_t interval);
