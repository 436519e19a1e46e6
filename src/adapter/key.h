/* Memory keys: the table, the check, and the copy that peers see. */
#pragma once

#include <infiniband/verbs.h>

#include "adapter/engine.h"
#include "link/buffer.h"
#include "link/peer.h"

struct memory_key {
	/* Serves as both lkey and rkey. */
	uint32_t key;
	uint32_t pd;
	/* enum ibv_access_flags. */
	uint32_t access;
	uint64_t iova;
	uint64_t length;
	/* Where `iova` is in the owner's memory. */
	uint64_t address;
};

/* What a work request or a packet asks of a key. */
struct key_use {
	uint32_t key;
	uint32_t pd;
	uint32_t access;
	uint32_t length;
	uint64_t iova;
};

enum key_fault {
	KEY_OK,
	KEY_UNKNOWN,
	KEY_OTHER_PD,
	KEY_NO_RIGHT,
	KEY_OUT_OF_RANGE,
};

/* Give `region` a key and open it. The caller keeps it in place. */
int key_create(struct memory_key *region);
/* Afterwards nothing touches the region, in this process or another. */
void key_destroy(struct memory_key *region);
/* Replace all but the key, with the same promise for what is replaced. */
void key_change(struct memory_key *region, const struct memory_key *changed);

/* Processes number their keys apart, so that a mixed-up key finds nothing. */
static inline uint32_t key_slot(uint32_t key, uint32_t member)
{
	return key >> 8 ^ member_slot(member) << 12;
}

/* Sets `piece` to the leading bytes that may be used, even on a fault. */
static inline enum key_fault key_check(const struct memory_key *region,
				       const struct key_use *use,
				       struct piece *piece)
{
	uint64_t offset;

	*piece = (struct piece){ .key = use->key };
	if (unlikely(!region || region->key != use->key || !use->key))
		return KEY_UNKNOWN;
	if (unlikely(region->pd != use->pd))
		return KEY_OTHER_PD;
	if (unlikely(use->access & ~region->access))
		return KEY_NO_RIGHT;
	offset = use->iova - region->iova;
	if (unlikely(offset > region->length))
		return KEY_OUT_OF_RANGE;
	piece->start = to_pointer(region->address + offset);
	piece->length = MIN(use->length, region->length - offset);
	return piece->length == use->length ? KEY_OK : KEY_OUT_OF_RANGE;
}

static inline const struct memory_key *key_find(uint32_t key)
{
	if (unlikely(!engine.last_key || engine.last_key->key != key))
		engine.last_key =
			slots_get(&engine.keys, key_slot(key, endpoint.id));
	return engine.last_key;
}

static inline enum key_fault key_resolve(const struct key_use *use,
					 struct piece *piece)
{
	return key_check(key_find(use->key), use, piece);
}

/* The same for a peer's key. `piece` is then in the peer's memory. */
enum key_fault key_resolve_in_peer(const struct peer *peer,
				   const struct key_use *use,
				   struct piece *piece);

/* Say why `use` by QP `qpn` failed. `what` names the operation. */
void key_explain(uint32_t qpn, const char *what, const struct key_use *use);
