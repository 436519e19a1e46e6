/* `rdma statistic`: the counters that sysfs has in `hw_counters`. */
#include <errno.h>

#include "adapter/engine.h"
#include "fabric/counters.h"
#include "kernel/netlink/nldev.h"

/* Each entry has a name, and either the value or the position. */
static void put_counters(const struct nldev_call *call, bool values)
{
	struct replies *replies = call->replies;
	uint32_t position = 0;
	size_t table;

	nldev_begin(call);
	reply_put_u32(replies, NLDEV(PORT_INDEX), NLDEV_PORT);
	table = reply_nest(replies, NLDEV(STAT_HWCOUNTERS) | NLA_F_NESTED);
	for (enum counter counter = 0; counter < COUNTER_COUNT; counter++) {
		size_t entry;

		if (counter_infos[counter].group != COUNTERS_HARDWARE)
			continue;
		entry = reply_nest(replies,
				   NLDEV(STAT_HWCOUNTER_ENTRY) | NLA_F_NESTED);
		reply_put_text(replies, NLDEV(STAT_HWCOUNTER_ENTRY_NAME),
			       counter_infos[counter].name);
		if (values)
			reply_put_u64(replies,
				      NLDEV(STAT_HWCOUNTER_ENTRY_VALUE),
				      counter_read(call->attachment->fabric,
						   call->port, counter));
		else
			reply_put_u32(replies, NLDEV(STAT_HWCOUNTER_INDEX),
				      position++);
		reply_unnest(replies, entry);
	}
	reply_unnest(replies, table);
}

/* Binding a QP to a counter set takes privilege, so there is never one. */
static int get_counter_sets(const struct nldev_call *call)
{
	if (call->dump)
		return 0;
	if (call->attributes[NLDEV(STAT_COUNTER_ID)])
		return -ENOENT;
	if (!call->attributes[NLDEV(STAT_MODE)] || !call->names_port)
		return -EINVAL;
	nldev_begin(call);
	reply_put_u32(call->replies, NLDEV(PORT_INDEX), NLDEV_PORT);
	reply_put_u32(call->replies, NLDEV(STAT_MODE), RDMA_COUNTER_MODE_NONE);
	return 0;
}

int nldev_get_statistics(struct nldev_call *call)
{
	uint32_t subject;

	if (nldev_get_u32(call, NLDEV(STAT_RES), &subject)) {
		if (subject == NLDEV(RES_MR))
			return nldev_get_region_statistics(call);
		return subject == NLDEV(RES_QP) ? get_counter_sets(call)
						: -EINVAL;
	}
	if (call->dump || !call->names_port)
		return -EINVAL;
	engine_publish_counters();
	put_counters(call, true);
	return 0;
}

int nldev_get_counter_names(struct nldev_call *call)
{
	put_counters(call, false);
	return 0;
}
