#include "adapter/multicast.h"

#include <errno.h>
#include <stdlib.h>

#include "base/log.h"

struct group *multicast_find(uint32_t port, const struct gid *gid, uint16_t lid)
{
	list_for_each(struct group, group, &engine.groups, node)
		if (group->entry.port == port && group->entry.lid == lid &&
		    gid_equal(&group->entry.gid, gid))
			return group;
	return NULL;
}

static int tell_daemon(enum request_type type, const struct group *group)
{
	struct request request = { .type = type, .group = group->entry };
	struct reply reply;

	return endpoint_call(&request, NULL, &reply, NULL);
}

static uint32_t position_of(const struct group *group, const struct qp *qp)
{
	uint32_t i = 0;

	while (i < group->qp_count && group->qps[i] != qp)
		i++;
	return i;
}

static void destroy_group(struct group *group)
{
	list_remove(&engine.groups, &group->node);
	free(group);
}

int multicast_attach(struct qp *qp, const struct gid *gid, uint16_t lid)
{
	struct group *group = multicast_find(qp->hca->port, gid, lid);
	int err;

	if (!group) {
		group = calloc(1, sizeof(*group));
		if (!group)
			return -ENOMEM;
		list_append(&engine.groups, &group->node);
		group->entry = (struct group_entry){ *gid, qp->hca->port,
						     endpoint.id, lid };
		err = tell_daemon(REQUEST_JOIN_GROUP, group);
		if (err) {
			destroy_group(group);
			return err;
		}
	}
	if (position_of(group, qp) < group->qp_count)
		return 0;
	if (group->qp_count == MAX_QPS_PER_GROUP)
		return refuse(-ENOMEM,
			      "a group has %u QPs of one port at the most",
			      MAX_QPS_PER_GROUP);
	group->qps[group->qp_count++] = qp;
	qp->group_count++;
	return 0;
}

static int leave(struct group *group, struct qp *qp)
{
	uint32_t position = position_of(group, qp);

	if (position == group->qp_count)
		return refuse(-EINVAL, "QP %#x is not in that group",
			      qp->number);
	group->qps[position] = group->qps[--group->qp_count];
	qp->group_count--;
	if (!group->qp_count) {
		/* It fails only when the daemon, and so the entry, has gone. */
		tell_daemon(REQUEST_LEAVE_GROUP, group);
		destroy_group(group);
	}
	return 0;
}

int multicast_detach(struct qp *qp, const struct gid *gid, uint16_t lid)
{
	struct group *group = multicast_find(qp->hca->port, gid, lid);

	return group ? leave(group, qp) : -EINVAL;
}

void multicast_detach_all(struct qp *qp)
{
	list_for_each(struct group, group, &engine.groups, node)
		leave(group, qp);
}
