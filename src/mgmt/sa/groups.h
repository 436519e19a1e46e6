/* The SA's multicast groups. */
#pragma once

#include "base/list.h"
#include "mgmt/sa/selectors.h"

struct sa_member {
	struct list_node node;
	uint32_t port;
	/* IB_JOIN_STATE_ bits, and never none. */
	uint8_t join_state;
};

struct sa_group {
	/* With no port GID or join state. */
	ib_member_rec_t record;
	struct qualities qualities;
	struct list members;
	/* Other groups end with their last full member. */
	bool permanent;
};

struct sa_group *sa_find_group(const struct sa *sa, const ib_gid_t *gid);
struct sa_member *sa_find_member(const struct sa_group *group, uint32_t port);

/*
 * Write the group's tree to the switches' multicast tables. Without memory to
 * work in, it leaves the old tree and returns -ENOMEM.
 */
int sa_route_group(struct sa *sa, const struct sa_group *group);
/* Extend the tree for a member that is the newest, or has more join states. */
void sa_route_member(struct sa *sa, const struct sa_group *group,
		     const struct sa_member *member);
