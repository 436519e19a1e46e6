/* What the rest of the daemon tells the management plane. */
#pragma once

#include "base/util.h"

struct server;

/*
 * The link of `port` has gone down, come up, or both. At each end that is a
 * switch, set PortStateChange and send trap 128 until an SM represses it.
 */
void notice_link_change(struct server *server, uint32_t port);

/*
 * The built-in SM has rerouted: rebuild the multicast trees. The caller raises
 * the generation afterwards.
 */
void notice_reroute(struct server *server);

/* No fault rule holds packets any more, so those that were held arrive. */
void notice_end_of_delays(struct server *server);
