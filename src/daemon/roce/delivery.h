/* Packets on their way from the gateway to the processes that own their QPs. */
#pragma once

#include "link/pump.h"
#include "wire/grh.h"
#include "wire/transport.h"

struct delivery {
	struct pump pump;
	/* Consecutive packets of one message, if `waiting`. */
	bool waiting;
	struct segment segment;
	struct buffer payload;
	uint64_t sender;
	bool asks_for_ack;
};

/* Data is read from the packet's bytes until the next delivery_flush(). */
void delivery_add(struct delivery *delivery, const struct grh_fields *fields,
		  const struct transport_packet *packet);
/* What a process has no room for within a moment is dropped and counted. */
void delivery_flush(struct delivery *delivery);
