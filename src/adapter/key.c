#include "adapter/key.h"

#include <infiniband/mlx5dv.h>
#include <inttypes.h>
#include <stdio.h>

#include "adapter/limits.h"
#include "base/log.h"
#include "link/outbound.h"

#define REMOTE_ACCESS                                                          \
	(IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE |                    \
	 IBV_ACCESS_REMOTE_ATOMIC)

_Static_assert(sizeof(struct memory_key) <= sizeof(struct cell), "shared");

static struct memory_key *shared_copy(struct home *home, uint32_t member,
				      uint32_t key)
{
	uint32_t slot = key_slot(key, member);

	return slot < HOME_CELLS ? (struct memory_key *)&home->keys[slot]
				 : NULL;
}

static void open_to_peers(const struct memory_key *region)
{
	struct memory_key *shared =
		shared_copy(endpoint.home, endpoint.id, region->key);
	struct memory_key closed = *region;

	if (!shared || !(region->access & REMOTE_ACCESS))
		return;
	closed.key = 0;
	*shared = closed;
	store_release(&shared->key, region->key);
}

static void close_to_peers(const struct memory_key *region)
{
	struct memory_key *shared =
		shared_copy(endpoint.home, endpoint.id, region->key);

	if (shared && (region->access & REMOTE_ACCESS))
		store_relaxed(&shared->key, 0);
	outbound_withdraw(region->key, 0);
}

int key_create(struct memory_key *region)
{
	int slot = slots_insert(&engine.keys, region, MAX_MRS);

	if (slot < 0)
		return slot;
	/* key_slot() is its own inverse. */
	region->key = key_slot((uint32_t)slot << 8, endpoint.id) << 8 |
		      slots_reuses(&engine.keys, slot);
	if (region->key == 0 || region->key == MLX5_INVALID_LKEY)
		region->key |= 0x80;
	open_to_peers(region);
	return 0;
}

void key_destroy(struct memory_key *region)
{
	engine.last_key = NULL;
	slots_remove(&engine.keys, key_slot(region->key, endpoint.id));
	close_to_peers(region);
}

void key_change(struct memory_key *region, const struct memory_key *changed)
{
	uint32_t key = region->key;

	close_to_peers(region);
	*region = *changed;
	region->key = key;
	open_to_peers(region);
}

enum key_fault key_resolve_in_peer(const struct peer *peer,
				   const struct key_use *use,
				   struct piece *piece)
{
	const struct memory_key *shared =
		shared_copy(peer->home, peer->id, use->key);
	struct memory_key region;

	if (!shared || load_acquire(&shared->key) != use->key)
		return KEY_UNKNOWN;
	region = *shared;
	return key_check(&region, use, piece);
}

static const char *right_name(uint32_t access)
{
	if (access & IBV_ACCESS_REMOTE_ATOMIC)
		return "IBV_ACCESS_REMOTE_ATOMIC";
	if (access & IBV_ACCESS_REMOTE_READ)
		return "IBV_ACCESS_REMOTE_READ";
	return access & IBV_ACCESS_REMOTE_WRITE ? "IBV_ACCESS_REMOTE_WRITE"
						: "IBV_ACCESS_LOCAL_WRITE";
}

APART void key_explain(uint32_t qpn, const char *what,
		       const struct key_use *use)
{
	const struct memory_key *region = key_find(use->key);
	char cause[96] = "is not registered";
	struct piece piece;

	switch (key_check(region, use, &piece)) {
	case KEY_OTHER_PD:
		snprintf(cause, sizeof(cause), "belongs to PD %u, not PD %u",
			 region->pd, use->pd);
		break;
	case KEY_NO_RIGHT:
		snprintf(cause, sizeof(cause), "lacks %s",
			 right_name(use->access));
		break;
	case KEY_OUT_OF_RANGE:
		snprintf(cause, sizeof(cause),
			 "covers only %" PRIu64 " bytes at %#" PRIx64,
			 region->length, region->iova);
		break;
	default:
		break;
	}
	explain("QP %#x: %s of %u bytes at %#" PRIx64 ": %s %#x %s", qpn, what,
		use->length, use->iova,
		use->access & REMOTE_ACCESS ? "rkey" : "lkey", use->key, cause);
}
