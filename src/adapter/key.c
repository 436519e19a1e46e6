#include "adapter/key.h"

#include <infiniband/mlx5dv.h>

#include "adapter/check/check.h"
#include "adapter/limits.h"
#include "link/outbound.h"

#define SHARED_SIZE offsetof(struct memory_key, pin)

_Static_assert(SHARED_SIZE <= sizeof(struct cell), "shared");

static struct memory_key *shared_copy(struct home *home, uint32_t member,
				      uint32_t key)
{
	uint32_t slot = key_slot(key, member);

	return slot < HOME_CELLS ? (struct memory_key *)&home->keys[slot]
				 : NULL;
}

/* Only the owner can tell whether an on-demand or checked page is there. */
static struct memory_key *peers_copy(const struct memory_key *region)
{
	if (!(region->access & ACCESS_REMOTE) || checking ||
	    (region->access & ACCESS_PAGED))
		return NULL;
	return shared_copy(endpoint.home, endpoint.id, region->key);
}

static void open_key(struct memory_key *region)
{
	const size_t terms = offsetof(struct memory_key, pd);
	struct memory_key *shared = peers_copy(region);

	if (region->kind == KEY_REGION && !(region->access & ACCESS_PAGED))
		pin_add(&region->pin, region->address, region->length);
	engine.paged_regions += !!(region->access & ACCESS_PAGED);
	if (checking)
		check_key_added(region);
	if (!shared)
		return;
	memcpy((char *)shared + terms, (char *)region + terms,
	       SHARED_SIZE - terms);
	store_release(&shared->key, region->key);
}

static void close_key(const struct memory_key *region)
{
	struct memory_key *shared = peers_copy(region);

	engine.paged_regions -= !!(region->access & ACCESS_PAGED);
	if (shared)
		store_relaxed(&shared->key, 0);
	outbound_withdraw(region->key, 0);
}

void key_unbind(struct memory_key *window)
{
	if (!window->bound_to)
		return;
	close_key(window);
	list_remove(&window->bound_to->windows, &window->window_node);
	*window = (struct memory_key){ .key = window->key,
				       .pd = window->pd,
				       .kind = window->kind };
}

void key_bind(struct memory_key *window, struct memory_key *region,
	      const struct memory_key *terms)
{
	struct memory_key bound = *terms;

	key_unbind(window);
	bound.pd = window->pd;
	bound.kind = window->kind;
	bound.access |= region->access & ACCESS_PAGED;
	bound.bound_to = region;
	*window = bound;
	list_append(&region->windows, &window->window_node);
	open_key(window);
}

/* A region's windows go with it. */
static void withdraw(struct memory_key *region)
{
	if (region->kind != KEY_REGION) {
		key_unbind(region);
		return;
	}
	list_for_each(struct memory_key, window, &region->windows, window_node)
		key_unbind(window);
	close_key(region);
	if (region->pin.serial)
		pin_remove(&region->pin);
}

static void doubt(struct memory_key *key)
{
	close_key(key);
	key->access |= ACCESS_IN_DOUBT;
	engine.paged_regions++;
}

void key_doubt(struct memory_key *region)
{
	doubt(region);
	list_for_each(struct memory_key, window, &region->windows, window_node)
		doubt(window);
}

/* key_slot() is its own inverse. */
static uint32_t index_of(uint32_t slot)
{
	return key_slot(slot << 8, endpoint.id);
}

/* A window may take any tag, so a reserved key's whole index is avoided. */
static bool is_reserved(uint32_t index)
{
	return !index || index == MLX5_INVALID_LKEY >> 8 ||
	       index == NULL_KEY >> 8;
}

/* Such a slot is left taken and empty, as soon as it is the next new one. */
static void skip_reserved(void)
{
	while (is_reserved(index_of(engine.keys.count)) &&
	       slots_insert(&engine.keys, NULL, MAX_MRS) >= 0)
		;
}

int key_create(struct memory_key *region)
{
	int slot;

	skip_reserved();
	slot = slots_insert(&engine.keys, region, MAX_MRS);
	if (slot < 0)
		return slot;
	skip_reserved();
	region->key = index_of(slot) << 8;
	region->key |=
		(uint8_t)(roce_noise(&endpoint.fabric->roce, region->key) +
			  slots_reuses(&engine.keys, slot));
	open_key(region);
	return 0;
}

void key_destroy(struct memory_key *region)
{
	if (checking)
		check_key_release(region);
	engine.last_key = NULL;
	slots_remove(&engine.keys, key_slot(region->key, endpoint.id));
	withdraw(region);
}

void key_change(struct memory_key *region, const struct memory_key *changed)
{
	uint32_t key = region->key;

	if (checking)
		check_key_release(region);
	withdraw(region);
	*region = *changed;
	region->key = key;
	region->windows = (struct list){ 0 };
	region->pin = (struct pin){ 0 };
	open_key(region);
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
	memcpy(&region, shared, SHARED_SIZE);
	return key_check(&region, use, piece);
}
