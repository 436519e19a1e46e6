/* A frame goes in, its queues come out. Nothing here changes anything. */
#pragma once

#include "steering/rss.h"

#define VERDICT_MAX_MATCHES 128

/* One rule that took the frame. */
struct match {
	uint32_t rule;
	/*
	 * `qpn` is the queue, after hashing. It and `counter` are 0 where a
	 * rule with the same match has already named the same one.
	 */
	struct rule_action action;
	struct rss_result rss;
};

struct verdict {
	uint32_t count;
	struct match matches[VERDICT_MAX_MATCHES];
	/*
	 * A rule dropped it, so it went no further. Next to `count`, both would
	 * be read by one load, which stalls behind their two stores.
	 */
	bool dropped;
};

static inline bool steering_has_rules(const struct steering *steering,
				      uint32_t port, enum direction direction)
{
	return port < STEERING_PORTS &&
	       load_relaxed(&steering->ports[port].first_group[direction]);
}

void steer(const struct steering *steering, uint32_t port,
	   enum direction direction, const union flow_key *key,
	   struct verdict *verdict);
