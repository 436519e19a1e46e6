/*
 * What follows a change to the fabric: the built-in subnet manager, if there is
 * one, sweeps; the generation rises; notices go out. Each returns 0, or the
 * -errno of a sweep that failed.
 */
#pragma once

#include "daemon/server.h"

/* After a function of mgmt/cable.h has returned true for `port`. */
int settle_link(struct server *server, uint32_t port);
/* After any other change that routing depends on, such as a LID. */
int settle(struct server *server);
