/* Fault rules and captures, for MADs. */
#pragma once

#include "daemon/mad/plane.h"
#include "fabric/passage.h"

/*
 * For a packet that has come that way. The passage has no `dest` if the packet
 * was lost or has left the machine. Returns whether it arrives now.
 */
bool mads_intercept(struct mad_plane *plane, const struct passage *passage,
		    const struct mad_packet *packet);
/* Let those arrive that faults have held for long enough. */
void mads_release(struct mad_plane *plane, uint64_t now);
