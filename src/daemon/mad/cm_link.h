/* The connection manager's place in the daemon: see mgmt/cm/protocol.h. */
#pragma once

#include "daemon/mad/plane.h"

void cm_start(struct mad_plane *plane);
/* As those in devices.h. */
int cm_link_open(struct mad_plane *plane, uint32_t port,
		 struct message_fds *fds);
