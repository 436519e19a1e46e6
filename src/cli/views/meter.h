/* What `top` and `graph` measure, and how a port's counters give it. */
#pragma once

#include "link/census_trouble.h"

enum metric {
	METRIC_SENT_BYTES,
	METRIC_RECEIVED_BYTES,
	/* A port's packets, a QP's messages, or the frames that hit a rule. */
	METRIC_SENT,
	METRIC_RECEIVED,
	/* One for each enum trouble_kind. */
	METRIC_TROUBLES,
	METRIC_COUNT = METRIC_TROUBLES + TROUBLE_KIND_COUNT,
};

struct reading {
	uint64_t total[METRIC_COUNT];
	/* The name of the counter that best explains the troubles, or NULL. */
	const char *cause;
};

struct reading meter_read_port(const struct fabric *fabric, uint32_t port);

struct cable_reading {
	/* What each end has sent. */
	uint64_t bytes[2];
	/* Errors and drops at both ends, without those of the transport. */
	uint64_t troubles;
	/* The name of the counter that has most of them. */
	const char *cause;
};

/* Where the counters of a cable's ends stood. */
struct cable_marks {
	uint64_t at[2][COUNTER_STORED];
};

/* What has happened since `marks`, which are moved. Zeroes give the totals. */
struct cable_reading meter_read_cable(const struct fabric *fabric,
				      const uint32_t ports[2],
				      struct cable_marks *marks);

static inline uint64_t reading_troubles(const struct reading *reading)
{
	const uint64_t *troubles = reading->total + METRIC_TROUBLES;

	return troubles[TROUBLE_ERRORS] + troubles[TROUBLE_RETRIES] +
	       troubles[TROUBLE_DROPS];
}

/* A total that has fallen was cleared meanwhile. */
static inline uint64_t meter_rise(uint64_t before, uint64_t after)
{
	return after >= before ? after - before : after;
}
