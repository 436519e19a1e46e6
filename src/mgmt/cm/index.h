/*
 * Objects by a key that they contain. It is libc's balanced tree, so no choice
 * of keys by a stranger makes it slow. Zeroed means empty.
 */
#pragma once

#include <search.h>
#include <string.h>

#include "base/util.h"

struct index_key {
	uint64_t words[2];
};

struct index {
	void *root;
};

static inline int index_compare(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct index_key));
}

static inline struct index_key *index_lookup(const struct index *index,
					     struct index_key key)
{
	struct index_key **found = tfind(&key, &index->root, index_compare);

	return found ? *found : NULL;
}

static inline void *index_owner(struct index_key *key, size_t offset)
{
	return key ? (char *)key - offset : NULL;
}

/* The `type` whose `member` has the words that follow, or NULL. */
#define index_find(index, type, member, ...)                                   \
	((type *)index_owner(                                                  \
		index_lookup(index, (struct index_key){ { __VA_ARGS__ } }),    \
		offsetof(type, member)))

/* False when an equal key is there already, or for lack of memory. */
static inline bool index_add(struct index *index, struct index_key *key)
{
	struct index_key **found = tsearch(key, &index->root, index_compare);

	return found && *found == key;
}

/* Harmless when `key` itself is not there. */
static inline void index_remove(struct index *index, struct index_key *key)
{
	if (index_lookup(index, *key) == key)
		tdelete(key, &index->root, index_compare);
}
