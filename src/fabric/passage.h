/* The ports that a packet comes by, for rules and captures that name one. */
#pragma once

#include "fabric/model.h"

struct passage {
	/* Either may be FABRIC_NONE. */
	uint32_t source;
	uint32_t dest;
	/* The ports that it leaves by. */
	const uint32_t *egress;
	uint32_t egress_count;
};

/* Whether it is sent, forwarded or taken by `port`. FABRIC_NONE is any port. */
static inline bool passage_meets(const struct fabric *fabric,
				 const struct passage *passage, uint32_t port)
{
	const struct port *entry = fabric_port(fabric, port);

	if (port == FABRIC_NONE || port == passage->source ||
	    port == passage->dest)
		return true;
	for (uint32_t i = 0; entry && i < passage->egress_count; i++)
		if (passage->egress[i] == port ||
		    (passage->egress[i] == entry->peer &&
		     entry->peer != FABRIC_NONE))
			return true;
	return false;
}

/* For a copy of a frame or multicast packet: the first and the last cable. */
static inline struct passage passage_between(const struct fabric *fabric,
					     uint32_t source, uint32_t dest,
					     uint32_t egress[2])
{
	const struct port *last = fabric_port(fabric, dest);

	egress[0] = source;
	egress[1] = last ? last->peer : FABRIC_NONE;
	return (struct passage){ source, dest, egress, 2 };
}

/* The captures that see it: a bit for each entry of the model's table. */
static inline uint32_t captures_along(const struct fabric *fabric,
				      const struct passage *passage)
{
	uint32_t found = 0;

	for_each_bit(i, load_acquire(&fabric->captures.used) & CAPTURES_ALL)
		if (passage_meets(fabric, passage,
				  fabric->captures.entries[i].port))
			found |= 1U << i;
	return found;
}

/* Whether it has a capture, or a rule for packets. */
static inline bool fabric_intercepts(const struct fabric *fabric)
{
	return load_relaxed(&fabric->captures.used) ||
	       (load_relaxed(&fabric->faults.kinds) & KINDS_FOR_PACKETS);
}
