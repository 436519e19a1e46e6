/* Async events for what happens to an adapter's port. */
#pragma once

#include "adapter/events.h"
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

/* A queue in `hca->listeners`. */
struct port_listener {
	struct event_queue queue;
	struct list_node node;
};

/* Raise an event of the port or the device on all that listen. */
void port_events_raise(struct hca *hca, enum ibv_event_type type);
