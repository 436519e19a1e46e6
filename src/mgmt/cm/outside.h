/* What the connection manager asks of a gateway to other machines. */
#pragma once

#include "wire/mad.h"

struct outside {
	/*
	 * Offered each MAD that leaves Ethernet port `port` for a GID that the
	 * fabric does not have. Returns whether it took the packet.
	 */
	bool (*send)(struct outside *outside, uint32_t port,
		     const struct mad_packet *packet);
};
