/* The daemon's server in this process, which runs only when it is told to. */
#pragma once

#include "daemon/server.h"
#include "fabric/protocol.h"
#include "fuzz.h"

extern struct server server;

/* Serve `server.fabric` and `server.model_fd`, which the caller has set. */
void local_start(void);
/* Let the server do all that is due. */
void local_serve(void);
/* Let every timer expire once. */
void local_skip_time(void);
/*
 * Close what the functions below gave out, check that the server has forgotten
 * it all, and undo the changes to the model.
 */
void local_reset(void);

int local_connect(void);
/* Returns the end to keep. The caller closes `*far`. */
int local_socket_pair(int *far);
/* The pidfd of a process that seems to live until local_reset(). */
int local_pidfd(void);
/* `status` is -EPIPE if no reply comes. */
struct reply local_ask(int connection, const void *request, size_t size,
		       const struct message_fds *fds);
