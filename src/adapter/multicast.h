/* The multicast groups that this process's QPs are attached to. */
#pragma once

#include "adapter/qp.h"

struct group {
	struct group_entry entry;
	struct list_node node;
	uint32_t qp_count;
	struct qp *qps[MAX_QPS_PER_GROUP];
};

/* On Ethernet `lid` is 0. */
struct group *multicast_find(uint32_t port, const struct gid *gid,
			     uint16_t lid);
/* Attaching twice is the same as once. */
int multicast_attach(struct qp *qp, const struct gid *gid, uint16_t lid);
/* Returns -EINVAL if the QP is not attached. */
int multicast_detach(struct qp *qp, const struct gid *gid, uint16_t lid);
void multicast_detach_all(struct qp *qp);
