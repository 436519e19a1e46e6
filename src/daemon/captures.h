/* The daemon's side of captures. Errors are -errno. */
#pragma once

#include "daemon/server.h"
#include "link/capture.h"

/* It lasts as long as the process. On success it owns both descriptors. */
int captures_start(struct server *server, uint32_t port, int memory, int pidfd);
/* A capture's memory, which stays the daemon's; or -ENOENT. */
int captures_find(uint32_t id);
/* For the packets that the daemon itself carries. */
struct capture_writer *captures_writer(void);
