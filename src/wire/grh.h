/* The network header of a packet: a GRH, or RoCE v2's IP header. */
#pragma once

#include "wire/gid.h"
#include "wire/segment.h"

#define LRH_SIZE 8
#define ROCE_UDP_PORT 4791
/* An IPv6 and a UDP header. */
#define ROCE_HEADERS_MAX (GRH_SIZE + 8)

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
/* The same for any packet, with `size` bytes from the BTH through the ICRC. */
void grh_build_for_packet(const struct grh_fields *fields, uint32_t size,
			  uint8_t header[GRH_SIZE]);
/*
 * RoCE v2's IP and UDP headers for such a packet, with no UDP checksum. `id`
 * is IPv4's. Returns their size.
 */
size_t roce_headers_build(const struct grh_fields *fields, uint16_t source_port,
			  uint16_t id, uint32_t size,
			  uint8_t headers[ROCE_HEADERS_MAX]);
/* The destination in a header that grh_build() made. */
struct gid grh_dest(const uint8_t header[GRH_SIZE]);
/* Its traffic class, flow label and hop limit. */
void grh_read_traffic(const uint8_t header[GRH_SIZE],
		      struct grh_fields *fields);
/* What a ConnectX reports in place of a RoCE datagram's service level. */
uint8_t grh_roce_packet_type(const uint8_t header[GRH_SIZE]);

/*
 * What each packet carries besides segment_wire_bytes(), from the link header
 * through the ICRC, or Ethernet's FCS. `source` is NULL for InfiniBand without
 * a GRH.
 */
uint32_t packet_overhead(enum gid_type type, const struct gid *source);
