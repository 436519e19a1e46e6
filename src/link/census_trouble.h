/* Which counters mean that something is wrong, for a QP and for a port. */
#pragma once

#include "fabric/counters.h"

enum trouble_kind {
	/* Damage, and work that failed, less what was flushed behind it. */
	TROUBLE_ERRORS,
	/* Timeouts and NAKs that made a requester send again. */
	TROUBLE_RETRIES,
	/* Packets that had to be discarded. */
	TROUBLE_DROPS,
	TROUBLE_KIND_COUNT,
};

struct trouble {
	uint8_t kind;
	/* What one count adds to that kind. */
	int8_t step;
	/* Whether its name says what went wrong. */
	bool is_cause;
};

extern const struct trouble counter_troubles[COUNTER_STORED];
