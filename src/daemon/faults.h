/* The daemon's side of fault rules. Errors are -errno. */
#pragma once

#include "daemon/server.h"

/*
 * With a `pidfd` other than -1, which it owns on success, the rule lasts as
 * long as that process. Any other replaces an earlier one for the same packets.
 * -ENOSPC when the table is full.
 */
int faults_add(struct server *server, const struct fault *fault, int pidfd);
void faults_clear(struct server *server);
