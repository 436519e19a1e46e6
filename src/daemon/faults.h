/* The daemon's side of fault rules and captures. Errors are -errno. */
#pragma once

#include "daemon/server.h"
#include "link/capture.h"

/*
 * With a `pidfd` other than -1, which it owns on success, the rule lasts as
 * long as that process. Any other replaces an earlier one for the same packets.
 * -ENOSPC when the table is full.
 */
int faults_add(struct server *server, const struct fault *fault, int pidfd);
void faults_clear(struct server *server);

/* It lasts as long as the process. On success it owns both descriptors. */
int captures_start(struct server *server, uint32_t port, int memory, int pidfd);
/* A capture's memory, which stays the daemon's; or -ENOENT. */
int captures_find(uint32_t id);
/* For the packets that the daemon itself carries. */
struct capture_writer *captures_writer(void);
