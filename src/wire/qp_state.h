#pragma once

#include "base/util.h"

/* Of an enum ibv_qp_state. */
static inline const char *qp_state_name(unsigned int state)
{
	static const char *const names[] = { "RESET", "INIT", "RTR", "RTS",
					     "SQD",   "SQE",  "ERR" };

	return state < ARRAY_SIZE(names) ? names[state] : "unknown";
}
