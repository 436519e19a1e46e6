/* The slow way along a path: bit errors, fault rules and captures. */
#pragma once

#include "link/outbound.h"
#include "link/path.h"

/* A segment that a QP sends along a path that is `intercepted`. */
struct shipment {
	const struct path *path;
	/* NULL loses it. */
	struct peer *peer;
	struct segment *segment;
	const struct buffer *buffer;
	uint32_t offset;
	/* enum send_flag. */
	unsigned int flags;
	/* What only a capture shows. A datagram brings its own. */
	uint8_t service_level;
	uint8_t traffic_class;
	uint8_t hop_limit;
	uint32_t flow_label;
	uint32_t msn;
};

enum shipped {
	/* The segment is cut to what went, or was lost. */
	SHIPPED,
	SHIPPED_NO_ROOM,
	/* As transit_admits() says. */
	SHIPPED_LATER,
};

/* Find what covers a path that has just been traced. */
void intercept_cover(struct path *path);

enum shipped intercept_send(const struct shipment *shipment);
/*
 * For an acknowledgement that a receipt stands for. Returns false if the
 * receipt must be silent, because the packet is lost or travels as a segment.
 */
bool intercept_receipt(const struct shipment *shipment);
/* Show captures a multicast datagram, once for all its copies. */
void intercept_multicast(const struct shipment *shipment);

/* A trial with this process's dice. */
static inline struct fault_trial intercept_trial(fault_set rules,
						 enum fault_opcode opcode,
						 uint32_t qpn, uint32_t other)
{
	struct fault_trial trial = { &endpoint.fabric->faults, &endpoint.dice,
				     rules, opcode };

	faults_narrow(&trial, qpn, other);
	return trial;
}

enum fault_opcode intercept_opcode(enum operation operation);
/* Leave out the rules that cannot hit the next packet of this QP. */
void intercept_spare_overtakers(struct fault_trial *trial, uint32_t qpn);
