/* The model's table of multicast group entries. */
#pragma once

#include "fabric/model.h"

struct groups {
	struct fabric *fabric;
	/* For each entry in use: joins, less leaves. */
	uint32_t joins[FABRIC_MAX_GROUP_ENTRIES];
};

/* Returns 0 or -ENOMEM. */
int groups_join(struct groups *groups, const struct group_entry *wanted);
/* Returns 0 or -ENOENT. */
int groups_leave(struct groups *groups, const struct group_entry *wanted);
void groups_forget_member(struct groups *groups, uint32_t member);
