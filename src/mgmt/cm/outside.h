/* What the connection manager asks of a gateway to other machines. */
#pragma once

#include "wire/mad.h"

struct outside_path {
	/* An Ethernet port of the host, and an entry of its GID table. */
	uint32_t port;
	uint8_t gid_index;
	/* As enum ibv_mtu. */
	uint8_t mtu;
};

struct outside {
	/* Whether `host` reaches `dest` on another machine, and how. */
	bool (*reach)(struct outside *outside, uint32_t host,
		      const struct gid *dest, struct outside_path *path);
	/*
	 * Offered each MAD that leaves Ethernet port `port` for a GID that the
	 * fabric does not have. Returns whether it took the packet.
	 */
	bool (*send)(struct outside *outside, uint32_t port,
		     const struct mad_packet *packet);
};
