/* The traps that nodes send to their SM, again and again until it answers. */
#pragma once

#include "daemon/mad/plane.h"

/* What trap 144 reports. The second is its flag in the notice. */
enum local_change {
	TRAP_CAPABILITIES_CHANGED,
	TRAP_DESCRIPTION_CHANGED,
};

/* Throughout, `port` is one that has a LID. */

void trap_link_change(struct mad_plane *plane, uint32_t port);
void trap_local_change(struct mad_plane *plane, uint32_t port,
		       enum local_change change);
void trap_bad_m_key(struct mad_plane *plane, uint32_t port,
		    const struct mad_packet *smp);

/* Whether `packet` was a TrapRepress for one of the port's traps. */
bool traps_repress(struct mad_plane *plane, uint32_t port,
		   const struct mad_packet *packet);
void traps_repeat(struct mad_plane *plane, uint64_t now);
