/* RMPP (IBA 13.6): long messages as windows of acknowledged segments. */
#pragma once

#include "base/clock.h"
#include "daemon/mad/agents.h"

#define RMPP_ACKNOWLEDGEMENT_WAIT (2 * SECOND)

/* Make `send`, whose length is in its address, an RMPP transfer. */
void rmpp_prepare(struct mad_send *send);
/* Send from the first segment that is not acknowledged to the window's end. */
void rmpp_send_unacknowledged(struct mad_send *send);
/* Whether `packet` was an ACK, STOP or ABORT for a transfer from `port`. */
bool rmpp_take_reply(struct mad_plane *plane, uint32_t port,
		     const struct mad_packet *packet);

/* With a message's last segment, the agent takes the whole. */
void rmpp_take_segment(struct mad_agent *agent,
		       const struct mad_packet *packet);
/* Give up on messages that have stopped coming. */
void rmpp_expire(struct mad_plane *plane, uint64_t now);
void rmpp_forget_agent(struct mad_agent *agent);
