/* InfiniBand's link layer: the local route header, and the variant CRC. */
#pragma once

#include "wire/grh.h"

#define VCRC_SIZE 2
#define LANE_MANAGEMENT 15

struct lrh_fields {
	uint8_t lane;
	uint8_t service_level;
	/* A GRH follows. */
	bool global;
	uint16_t source_lid;
	uint16_t dest_lid;
};

/* For a packet of `size` bytes from the LRH through the ICRC (IBA 7.7). */
void lrh_build(const struct lrh_fields *fields, uint32_t size,
	       uint8_t header[LRH_SIZE]);
/* Write the VCRC behind those bytes (IBA 7.8.2). */
void vcrc_append(uint8_t *packet, size_t size);
