/* Between a packet's headers and the address that a umad client sees. */
#pragma once

#include "fabric/counters.h"
#include "fabric/model.h"
#include "wire/mad.h"

/* Throughout, `port` is valid and has a LID: on a switch it is port 0. */

/*
 * Fill in all of `packet` but its MAD, for QP `qpn` to send to `address`.
 * False when the address names a P_Key or GID that the port does not have.
 */
bool mad_address_packet(const struct fabric *fabric, uint32_t port,
			uint32_t qpn, const struct ib_user_mad_hdr *address,
			struct mad_packet *packet);

/* Where a packet that `port` has taken came from, and so where replies go. */
struct ib_user_mad_hdr mad_sender(const struct fabric *fabric, uint32_t port,
				  const struct mad_packet *packet);

/* Address a packet that `port` has taken back to its sender. */
void mad_turn_round(const struct fabric *fabric, uint32_t port,
		    struct mad_packet *packet);

/* What counts a MAD that QP `qpn` has no room for. */
static inline enum counter mad_drop_counter(uint32_t qpn)
{
	return qpn == MAD_SMI_QPN ? COUNTER_VL15_DROPPED : COUNTER_QP1_DROPPED;
}

/* The entry of the port's table that takes `pkey`, or -1. */
int mad_pkey_index(const struct port *port, uint16_t pkey);
