/* Memory keys: the table, the check, and the copy that peers see. */
#pragma once

#include <infiniband/verbs.h>

#include "adapter/engine.h"
#include "adapter/null_key.h"
#include "adapter/pins.h"
#include "link/buffer.h"
#include "link/peer.h"

#define ACCESS_NEEDS_LOCAL_WRITE                                               \
	(IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC)
#define ACCESS_REMOTE (ACCESS_NEEDS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ)

/* Not the program's flag: some of the region's pages were unmapped or
 * protected. */
#define ACCESS_IN_DOUBT (1 << 15)
/* With either, the pages are looked at before each copy. */
#define ACCESS_PAGED (IBV_ACCESS_ON_DEMAND | ACCESS_IN_DOUBT)

enum key_kind {
	KEY_REGION,
	KEY_WINDOW_1 = IBV_MW_TYPE_1,
	KEY_WINDOW_2 = IBV_MW_TYPE_2,
};

struct memory_key {
	/* Serves as both lkey and rkey. */
	uint32_t key;
	uint32_t pd;
	/* enum ibv_access_flags, without the optional ones. */
	uint16_t access;
	uint16_t kind;
	/* The one QP that may use a type 2 window, else 0. */
	uint32_t qpn;
	uint64_t iova;
	uint64_t length;
	/* Where `iova` is in the owner's memory. */
	uint64_t address;
	/* Peers see only what is above. */
	struct pin pin;
	/* A window that is bound has a region, and is among its `windows`. */
	struct memory_key *bound_to;
	union {
		struct list windows;
		struct list_node window_node;
	};
};

/* What a work request or a packet asks of a key. */
struct key_use {
	uint32_t key;
	uint32_t pd;
	uint32_t access;
	uint32_t length;
	uint64_t iova;
	/* The responder's. 0 for local use. */
	uint32_t qpn;
};

enum key_fault {
	KEY_OK,
	KEY_UNKNOWN,
	KEY_OTHER_PD,
	KEY_OTHER_QP,
	KEY_NO_RIGHT,
	KEY_OUT_OF_RANGE,
};

/* Give `region` a key and open it. The caller keeps it in place. */
int key_create(struct memory_key *region);
/* Afterwards nothing touches the region, in this process or another. */
void key_destroy(struct memory_key *region);
/* Replace all but the key, with the same promise for what is replaced. */
void key_change(struct memory_key *region, const struct memory_key *changed);
/* The same for a window, which takes the tag of `terms`' key too. */
void key_bind(struct memory_key *window, struct memory_key *region,
	      const struct memory_key *terms);
void key_unbind(struct memory_key *window);
/* Give the region and its windows ACCESS_IN_DOUBT. */
void key_doubt(struct memory_key *region);

/* Processes number their keys apart, so that a mixed-up key finds nothing. */
static inline uint32_t key_slot(uint32_t key, uint32_t member)
{
	if (unlikely(roce_is_on(&endpoint.fabric->roce)))
		return roce_shuffle(&endpoint.fabric->roce, member, key >> 8);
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
	if (unlikely(region->qpn) && region->qpn != use->qpn)
		return KEY_OTHER_QP;
	if (unlikely(use->access & ~region->access))
		return KEY_NO_RIGHT;
	offset = use->iova - region->iova;
	if (unlikely(offset > region->length))
		return KEY_OUT_OF_RANGE;
	piece->start = to_pointer(region->address + offset);
	piece->length = MIN(use->length, region->length - offset);
	return piece->length == use->length ? KEY_OK : KEY_OUT_OF_RANGE;
}

static inline struct memory_key *key_find(uint32_t key)
{
	if (unlikely(!engine.last_key || engine.last_key->key != key))
		engine.last_key =
			slots_get(&engine.keys, key_slot(key, endpoint.id));
	return engine.last_key;
}

static inline enum key_fault key_resolve(const struct key_use *use,
					 struct piece *piece)
{
	enum key_fault fault = key_check(key_find(use->key), use, piece);

	if (unlikely(fault) && use->key == NULL_KEY &&
	    !(use->access & ACCESS_REMOTE) &&
	    null_key_resolve(use->length, use->access, piece))
		return KEY_OK;
	return fault;
}

/* Where the bytes start, or NULL to leave the matter to key_resolve(). */
static inline uint8_t *key_resolve_whole(const struct key_use *use)
{
	struct piece piece;

	return key_check(key_find(use->key), use, &piece) ? NULL : piece.start;
}

static inline bool key_is_paged(uint32_t key)
{
	const struct memory_key *region = key ? key_find(key) : NULL;

	return region && (region->access & ACCESS_PAGED);
}

/* The same for a peer's key. `piece` is then in the peer's memory. */
enum key_fault key_resolve_in_peer(const struct peer *peer,
				   const struct key_use *use,
				   struct piece *piece);
