/* A steering rule as a member asks the daemon for it. */
#pragma once

#include "wire/frame.h"

#define RULE_PRIORITIES 16

enum direction {
	DIRECTION_RECEIVE,
	DIRECTION_SEND,
	DIRECTION_COUNT,
};

enum rule_kind {
	RULE_NORMAL,
	/* Its first spec takes only multicast, so mlx5 tries it late. */
	RULE_MULTICAST,
	RULE_DEFAULT,
	RULE_SNIFFER,
	RULE_KIND_COUNT,
};

enum rule_flag {
	RULE_DROPS = 1 << 0,
	/* IBV_FLOW_ATTR_FLAGS_DONT_TRAP: later priorities see the frame too. */
	RULE_CONTINUES = 1 << 1,
	RULE_TAGS = 1 << 2,
	/* It takes frames that its own context sent. */
	RULE_LOOPS_UNICAST = 1 << 3,
	RULE_LOOPS_MULTICAST = 1 << 4,
	/* Its queue is told about the packet inside a tunnel. */
	RULE_SEES_INNER = 1 << 5,
	/* Set by the daemon: an older rule had the same match. */
	RULE_HAS_EQUALS = 1 << 6,
};

/* What a match does. Indexes are in struct steering, and 0 is none. */
struct rule_action {
	/* Frames go to this queue or, failing that, through this hash. */
	uint32_t qpn;
	uint32_t hash;
	uint32_t counter;
	uint32_t tag : 24;
	uint32_t flags : 8;
	/* The context that made the rule, unique in the fabric. */
	uint64_t domain;
};

struct flow_rule {
	uint32_t port;
	uint8_t direction;
	uint8_t kind;
	uint8_t priority;
	struct rule_action action;
	union flow_key value;
	union flow_key mask;
};

/* What a member can own in struct steering. */
enum steering_resource {
	RESOURCE_RULE,
	RESOURCE_HASH,
	RESOURCE_COUNTER,
	/* A place among the switch's TAP devices. */
	RESOURCE_TAP,
	RESOURCE_COUNT,
};
