/* The daemon's ends of the files that REQUEST_OPEN_MAD opens. */
#pragma once

#include "daemon/mad/plane.h"
#include "fabric/protocol.h"

/* Check a request's `kind` and `port`, and call one of those below. */
int mad_file_open(struct mad_plane *plane, uint32_t kind, uint32_t port,
		  struct message_fds *fds);

/*
 * Each serves the socket FD_CHANNEL until its other end is closed, and keeps
 * the fabric alive that long. `port` is valid. They return 0 or -errno, and
 * set to -1 the descriptors that they keep.
 */
int channel_open(struct mad_plane *plane, uint32_t port,
		 struct message_fds *fds);
/* -EAGAIN while the port has an SM. */
int issm_open(struct mad_plane *plane, uint32_t port, struct message_fds *fds);
int description_open(struct mad_plane *plane, uint32_t port,
		     struct message_fds *fds);

/* Before the daemon exits: whoever waits for a MAD will find that it has. */
void channels_wake_readers(struct server *server);
