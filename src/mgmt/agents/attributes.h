/* The layouts of attributes: opensm's, and those that its header lacks. */
#pragma once

#include <iba/ib_types.h>

#include "fabric/model.h"
#include "wire/mad.h"
#include "wire/segment.h"

#define LINEAR_BLOCK_LIDS 64
#define MULTICAST_BLOCK_LIDS 32
/* In the multicast table's modifier: which 16 ports. */
#define MULTICAST_POSITION_SHIFT 28
/* In the P_Key table's modifier: which port of a switch. */
#define PKEY_PORT_SHIFT 16

/* ib_port_info_ext_t, with a row for each speed and so also for NDR. */
struct port_info_extended {
	__be32 capability_mask;
	__be16 fec_active;
	/* From FDR. Bit n is enum fec_mode n. */
	struct {
		__be16 supported;
		__be16 enabled;
	} fec[FEC_SPEEDS];
	uint8_t reserved[42];
};

_Static_assert(sizeof(struct port_info_extended) == UMAD_LEN_SMP_DATA,
	       "PortInfoExtended fills an SMP");
