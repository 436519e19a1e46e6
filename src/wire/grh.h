/* The network header of a packet: a GRH, or RoCE v2's IP header. */
#pragma once

#include "wire/gid.h"
#include "wire/segment.h"

struct grh_fields {
	struct gid source;
	struct gid dest;
	enum gid_type type;
	uint32_t flow_label;
	uint8_t traffic_class;
	uint8_t hop_limit;
};

/* Fill the 40 bytes that start the receive buffer of datagram `segment`. */
void grh_build(const struct grh_fields *fields, const struct segment *segment,
	       uint8_t header[GRH_SIZE]);
/* The destination in a header that grh_build() made. */
struct gid grh_dest(const uint8_t header[GRH_SIZE]);

/*
 * What each packet carries besides segment_wire_bytes(), from the link header
 * through the ICRC, or Ethernet's FCS. `source` is NULL for InfiniBand without
 * a GRH.
 */
uint32_t packet_overhead(enum gid_type type, const struct gid *source);
