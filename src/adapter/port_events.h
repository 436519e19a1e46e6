/* Async events for what happens to an adapter's port. */
#pragma once

#include "fabric/model.h"

struct hca;

/* The port as the program was last told. */
struct port_snapshot {
	bool active;
	uint8_t lmc;
	uint8_t reregistrations;
	uint16_t lid;
	uint32_t downs;
	uint64_t gid_prefix;
	uint64_t guid;
	uint16_t pkeys[PORT_PKEYS];
};

/* Take the first snapshot. */
void port_events_start(struct hca *hca);
/* Raise an event for each difference from the snapshot. */
void port_events_notice(struct hca *hca);
