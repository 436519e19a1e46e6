/* A MAD's way through the cables and forwarding tables. Any process may ask. */
#pragma once

#include "fabric/route.h"
#include "wire/mad.h"

struct journey {
	/* Where it arrives, as in struct mad_call, or FABRIC_NONE. */
	uint32_t arrival;
	/* Its cables, and where it is dropped. `dest` is not used. */
	struct route route;
};

/*
 * Find the way from the valid port `source`, and write into a directed packet
 * what the hops would. It counts nothing and leaves nothing to chance.
 */
void journey_plan(const struct fabric *fabric, uint32_t source,
		  struct mad_packet *packet, struct journey *journey);

/*
 * Count the packet at each port, and let noisy cables and deaf ports lose it.
 * `dice` is a generator's state. Returns whether it arrived.
 */
bool journey_make(const struct fabric *fabric, const struct journey *journey,
		  const struct mad_packet *packet, uint64_t *dice);
