/* Finding a port by its GID. */
#include <stdlib.h>

#include "base/hash.h"
#include "mgmt/sa/query.h"

static bool has_gid(const struct fabric *fabric, uint32_t index,
		    const ib_gid_t *gid)
{
	const struct port *port = fabric_port(fabric, index);
	uint64_t prefix = be64toh(gid->unicast.prefix);

	return port->guid == be64toh(gid->unicast.interface_id) &&
	       (prefix == port->gid_prefix ||
		prefix == GID_LINK_LOCAL_PREFIX) &&
	       sa_knows_port(fabric, index);
}

static size_t first_slot(const struct guid_hints *hints, uint64_t guid)
{
	return hash_add(HASH_START, &guid, sizeof(guid)) % hints->size;
}

static size_t next_slot(const struct guid_hints *hints, size_t slot)
{
	return (slot + 1) % hints->size;
}

/* Without memory, the old ones stay. */
static void renew_hints(struct guid_hints *hints, const struct fabric *fabric)
{
	uint32_t count = fabric->ports.count;
	size_t size = 2 * (size_t)count + 1;
	uint32_t *slots = calloc(size, sizeof(*slots));
	const struct port *port;

	if (!slots)
		return;
	free(hints->slots);
	*hints = (struct guid_hints){ slots, size };
	for (uint32_t i = 0; i < count && (port = fabric_port(fabric, i));
	     i++) {
		size_t slot;

		if (!port->lid)
			continue;
		slot = first_slot(hints, port->guid);
		while (slots[slot])
			slot = next_slot(hints, slot);
		slots[slot] = i + 1;
	}
}

static uint32_t follow_hints(const struct sa *sa, const ib_gid_t *gid)
{
	const struct guid_hints *hints = &sa->guid_hints;

	if (!hints->size)
		return FABRIC_NONE;
	for (size_t slot =
		     first_slot(hints, be64toh(gid->unicast.interface_id));
	     hints->slots[slot]; slot = next_slot(hints, slot))
		if (has_gid(sa->fabric, hints->slots[slot] - 1, gid))
			return hints->slots[slot] - 1;
	return FABRIC_NONE;
}

uint32_t sa_port_by_gid(struct sa *sa, const void *gid)
{
	uint32_t hinted = follow_hints(sa, gid);

	if (hinted != FABRIC_NONE)
		return hinted;
	for (uint32_t i = 0; fabric_port(sa->fabric, i); i++)
		if (has_gid(sa->fabric, i, gid)) {
			renew_hints(&sa->guid_hints, sa->fabric);
			return i;
		}
	return FABRIC_NONE;
}
