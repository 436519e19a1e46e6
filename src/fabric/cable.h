/* A port's physical layer: what it can do, and what its link has agreed. */
#pragma once

#include "base/util.h"

/* The values of PortInfoExtended's FECModeActive. */
enum fec_mode {
	FEC_NONE,
	FEC_FIRE_CODE,
	FEC_REED_SOLOMON,
	FEC_LOW_LATENCY,
	FEC_MODE_COUNT,
};

/* FDR, EDR, HDR and NDR. Slower links have no FEC. */
#define FEC_SPEEDS 4

/* The widths that exist, as a mask of lanes. */
#define LINK_WIDTHS (1 << 1 | 1 << 2 | 1 << 4 | 1 << 8 | 1 << 12)

/* The most lanes, or the highest speed, in a mask that is not empty. */
static inline unsigned int highest_in_mask(unsigned int mask)
{
	return 31 - __builtin_clz(mask);
}

struct port_link {
	/* Bit n: n lanes. */
	uint16_t lanes_supported;
	uint16_t lanes_enabled;
	/* Bit n: enum link_speed n. */
	uint16_t speeds_supported;
	uint16_t speeds_enabled;
	/* Bit n: enum fec_mode n. */
	uint8_t fec_supported[FEC_SPEEDS];
	uint8_t fec_enabled[FEC_SPEEDS];
	uint8_t fec_active;
	/* How often it has gone down. Unlike LinkDowned, it is never set. */
	uint32_t downs;
	/* The share of bits that arrive here wrong, before any correction. */
	double bit_error_rate;
	/* What that leaves: the chance that one byte's packet is lost here. */
	double loss_per_byte;
};
