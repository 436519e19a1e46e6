#include "link/path.h"

#include <stdlib.h>

#include "base/random.h"
#include "link/trace.h"

#define FIRST_BUCKETS 64U

static void publish(struct path *path)
{
	const struct fabric *fabric = endpoint.fabric;
	uint64_t *served = path->served;

	for (uint32_t i = 0; i < path->egress_count; i++) {
		counter_add(fabric, path->egress[i], COUNTER_XMIT_DATA,
			    path->bytes / 4);
		counter_add(fabric, path->egress[i],
			    path->multicast ? COUNTER_MULTICAST_XMIT_PACKETS
					    : COUNTER_UNICAST_XMIT_PACKETS,
			    path->packets);
	}
	for (uint32_t i = 0; i < path->drop_count; i++)
		counter_add(fabric, path->drops[i].port, path->drops[i].counter,
			    path->packets);
	counter_add(fabric, path->source, COUNTER_RX_WRITE_REQUESTS,
		    served[OP_WRITE]);
	counter_add(fabric, path->source, COUNTER_RX_READ_REQUESTS,
		    served[OP_READ]);
	counter_add(fabric, path->source, COUNTER_RX_ATOMIC_REQUESTS,
		    served[OP_COMPARE_SWAP] + served[OP_FETCH_ADD]);
	path->bytes %= 4;
	path->packets = 0;
	memset(path->served, 0, sizeof(path->served));
	list_remove(&endpoint.uncounted, &path->uncounted_node);
}

APART void path_publish_counters(void)
{
	list_for_each(struct path, path, &endpoint.uncounted, uncounted_node)
		publish(path);
}

static APART bool resolve(struct path *path)
{
	publish(path);
	if (!path_trace(path))
		return false;
	path->epoch = endpoint.epoch;
	return true;
}

static struct path **bucket_of(uint32_t source, const struct address *address)
{
	uint64_t low_half;

	memcpy(&low_half, address->gid.raw + 8, sizeof(low_half));
	return &endpoint.paths[random_mix(low_half + address->lid +
					  ((uint64_t)source << 16)) &
			       (endpoint.path_buckets - 1)];
}

static void insert(struct path *path)
{
	struct path **bucket = bucket_of(path->source, &path->address);

	path->next_in_bucket = *bucket;
	*bucket = path;
}

static bool grow(void)
{
	uint32_t old_size = endpoint.path_buckets;
	uint32_t size = MAX(2 * old_size, FIRST_BUCKETS);
	struct path **old = endpoint.paths;
	struct path **buckets = calloc(size, sizeof(void *));

	if (!buckets)
		return false;
	endpoint.paths = buckets;
	endpoint.path_buckets = size;
	for (uint32_t i = 0; i < old_size; i++) {
		while (old[i]) {
			struct path *path = old[i];

			old[i] = path->next_in_bucket;
			insert(path);
		}
	}
	free(old);
	return true;
}

static APART struct path *create(uint32_t source, const struct address *address)
{
	struct path *path;

	if (endpoint.path_count == endpoint.path_buckets && !grow())
		return NULL;
	path = calloc(1, sizeof(*path));
	if (!path)
		return NULL;
	path->source = source;
	path->address = *address;
	path->multicast = address_is_multicast(address);
	insert(path);
	endpoint.path_count++;
	return path;
}

struct path *path_get(uint32_t source, const struct address *address)
{
	/* Its node looks linked, so that it enters no list. */
	static struct path nowhere = {
		.dest = FABRIC_NONE,
		.uncounted_node.link = &nowhere.uncounted_node.next,
	};
	struct path *path =
		endpoint.path_buckets ? *bucket_of(source, address) : NULL;

	while (path && (path->source != source ||
			!address_equal(&path->address, address)))
		path = path->next_in_bucket;
	if (!path)
		path = create(source, address);
	return path && (path->epoch == endpoint.epoch || resolve(path))
		       ? path
		       : &nowhere;
}

void path_destroy_all(void)
{
	path_publish_counters();
	for (size_t i = 0; i < endpoint.path_buckets; i++) {
		while (endpoint.paths[i]) {
			struct path *path = endpoint.paths[i];

			endpoint.paths[i] = path->next_in_bucket;
			free(path->egress);
			free(path->drops);
			free(path->listeners);
			free(path);
		}
	}
	free(endpoint.paths);
}
