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

struct input {
	const struct toeplitz *toeplitz;
	size_t size;
	uint32_t hash;
};

static inline void add(struct input *input, bool wanted, const void *field,
		       size_t size)
{
	if (!wanted)
		return;
	input->hash ^= toeplitz_hash(input->toeplitz, input->size, field, size);
	input->size += size;
}

uint32_t rss_choose(const struct rss_hash *hash, const union flow_key *key,
		    struct rss_result *result)
{
	uint32_t chosen = hash->fields;
	const struct layer_fields *layer = &key->layers[rss_layer(chosen)];
	uint8_t fields = chosen & fields_of(layer);
	struct input input = { &hash->toeplitz };

	/* A layer has one IP version, so the input fits the key. */
	add(&input, fields & IBV_RX_HASH_SRC_IPV4, layer->source_ip, 4);
	add(&input, fields & IBV_RX_HASH_DST_IPV4, layer->dest_ip, 4);
	add(&input, fields & IBV_RX_HASH_SRC_IPV6, layer->source_ip, 16);
	add(&input, fields & IBV_RX_HASH_DST_IPV6, layer->dest_ip, 16);
	add(&input,
	    fields & (IBV_RX_HASH_SRC_PORT_TCP | IBV_RX_HASH_SRC_PORT_UDP),
	    &layer->source_port, sizeof(layer->source_port));
	add(&input,
	    fields & (IBV_RX_HASH_DST_PORT_TCP | IBV_RX_HASH_DST_PORT_UDP),
	    &layer->dest_port, sizeof(layer->dest_port));
	result->hash = input.hash;
	result->fields = fields;
	result->entry =
		(input.hash & (hash->queue_count - 1)) % HASH_MAX_QUEUES;
	return hash->queues[result->entry];
}
