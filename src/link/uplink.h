/* A member's packets to other machines. They gather until uplink_flush(). */
#pragma once

#include "link/udp.h"

void uplink_send(const struct udp_route *route, const struct segment *segment,
		 const struct buffer *buffer, uint32_t offset,
		 struct transport_extras extras);
/* A positive acknowledgement gives way to the next one for the same QP. */
void uplink_acknowledge(const struct udp_route *route,
			const struct segment *answer, uint32_t msn);

/* Whether there is anything to flush. */
extern bool uplink_is_loaded;
void uplink_flush(void);

/* Give up the socket, so that another fabric can have its port. */
void uplink_close(void);
/* In a forked child. */
void uplink_forget(void);
