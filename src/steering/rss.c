#include "steering/rss.h"

#include <netinet/in.h>

static uint8_t fields_of(const struct layer_fields *layer)
{
	uint8_t fields = 0;

	if (layer->has & HAS_IPV4)
		fields |= RSS_IPV4;
	if (layer->has & HAS_IPV6)
		fields |= RSS_IPV6;
	if (layer->has & HAS_PORTS)
		fields |= layer->protocol == IPPROTO_TCP ? RSS_TCP : RSS_UDP;
	return fields;
}

#define SOURCE_PORT (IBV_RX_HASH_SRC_PORT_TCP | IBV_RX_HASH_SRC_PORT_UDP)
#define DEST_PORT (IBV_RX_HASH_DST_PORT_TCP | IBV_RX_HASH_DST_PORT_UDP)

static inline uint32_t hash_fields(const struct toeplitz *toeplitz,
				   const struct layer_fields *layer,
				   uint8_t fields)
{
	const uint32_t(*at)[256] = toeplitz->of_byte;
	uint32_t hash = 0;

	/* The two versions exclude each other, so the input fits the key. */
	if (fields & RSS_IPV4) {
		if (fields & IBV_RX_HASH_SRC_IPV4)
			hash ^= toeplitz_hash(&at, layer->source_ip, 4);
		if (fields & IBV_RX_HASH_DST_IPV4)
			hash ^= toeplitz_hash(&at, layer->dest_ip, 4);
	} else {
		if (fields & IBV_RX_HASH_SRC_IPV6)
			hash ^= toeplitz_hash(&at, layer->source_ip, 16);
		if (fields & IBV_RX_HASH_DST_IPV6)
			hash ^= toeplitz_hash(&at, layer->dest_ip, 16);
	}
	if (fields & SOURCE_PORT)
		hash ^= toeplitz_hash(&at, &layer->source_port, 2);
	if (fields & DEST_PORT)
		hash ^= toeplitz_hash(&at, &layer->dest_port, 2);
	return hash;
}

uint32_t rss_choose(const struct rss_hash *hash, const union flow_key *key,
		    struct rss_result *result)
{
	uint32_t chosen = hash->fields;
	const struct layer_fields *layer = &key->layers[rss_layer(chosen)];
	uint8_t fields = chosen & fields_of(layer);
	uint32_t value = hash_fields(&hash->toeplitz, layer, fields);
	uint32_t entry = (value & (hash->queue_count - 1)) % HASH_MAX_QUEUES;

	*result = (struct rss_result){ value, entry, fields };
	return hash->queues[entry];
}
