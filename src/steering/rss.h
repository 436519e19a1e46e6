/* Receive-side scaling: from a frame's fields to one queue of a table. */
#pragma once

#include <infiniband/verbs.h>

#include "steering/steering.h"

#define RSS_IPV4 (IBV_RX_HASH_SRC_IPV4 | IBV_RX_HASH_DST_IPV4)
#define RSS_IPV6 (IBV_RX_HASH_SRC_IPV6 | IBV_RX_HASH_DST_IPV6)
#define RSS_TCP (IBV_RX_HASH_SRC_PORT_TCP | IBV_RX_HASH_DST_PORT_TCP)
#define RSS_UDP (IBV_RX_HASH_SRC_PORT_UDP | IBV_RX_HASH_DST_PORT_UDP)

struct rss_result {
	uint32_t hash;
	/* The index in the table. */
	uint16_t entry;
	/* Those of the chosen fields that the frame had, and so were hashed. */
	uint8_t fields;
};

/* The layer that `enum ibv_rx_hash_fields` are taken from. */
static inline unsigned int rss_layer(uint32_t fields)
{
	return fields & IBV_RX_HASH_INNER ? LAYER_INNER : LAYER_OUTER;
}

/* Returns the queue's number. */
uint32_t rss_choose(const struct rss_hash *hash, const union flow_key *key,
		    struct rss_result *result);
