#include "daemon/groups.h"

#include <errno.h>

#include "daemon/build.h"

static uint32_t find(const struct fabric *fabric,
		     const struct group_entry *wanted)
{
	const struct group_entry *entry;

	for (uint32_t i = 0; (entry = fabric_group_entry(fabric, i)); i++)
		if (entry->member == wanted->member &&
		    entry->port == wanted->port && entry->lid == wanted->lid &&
		    gid_equal(&entry->gid, &wanted->gid))
			return i;
	return FABRIC_NONE;
}

/* The table grows by a zeroed entry, which readers take for a free one. */
static uint32_t find_free(struct fabric *fabric)
{
	const struct group_entry *entry;
	uint32_t index;

	for (index = 0; (entry = fabric_group_entry(fabric, index)); index++)
		if (entry->member == MEMBER_NONE)
			return index;
	if (index < FABRIC_MAX_GROUP_ENTRIES)
		store_release(&fabric->groups.count, index + 1);
	return index;
}

int groups_join(struct groups *groups, const struct group_entry *wanted)
{
	uint32_t index = find(groups->fabric, wanted);
	struct group_entry *entry;

	if (index < FABRIC_MAX_GROUP_ENTRIES) {
		groups->joins[index]++;
		return 0;
	}
	index = find_free(groups->fabric);
	if (index >= FABRIC_MAX_GROUP_ENTRIES)
		return -ENOMEM;
	groups->joins[index] = 1;
	entry = fabric_group_entry(groups->fabric, index);
	entry->gid = wanted->gid;
	entry->port = wanted->port;
	entry->lid = wanted->lid;
	store_release(&entry->member, wanted->member);
	fabric_changed(groups->fabric);
	return 0;
}

static void free_entry(struct fabric *fabric, struct group_entry *entry)
{
	store_release(&entry->member, MEMBER_NONE);
	fabric_changed(fabric);
}

int groups_leave(struct groups *groups, const struct group_entry *wanted)
{
	struct fabric *fabric = groups->fabric;
	uint32_t index = find(fabric, wanted);

	if (index >= FABRIC_MAX_GROUP_ENTRIES)
		return -ENOENT;
	if (!--groups->joins[index])
		free_entry(fabric, fabric_group_entry(fabric, index));
	return 0;
}

void groups_forget_member(struct groups *groups, uint32_t member)
{
	struct fabric *fabric = groups->fabric;
	struct group_entry *entry;

	for (uint32_t i = 0; (entry = fabric_group_entry(fabric, i)); i++)
		if (entry->member == member)
			free_entry(fabric, entry);
}
