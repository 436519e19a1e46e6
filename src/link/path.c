#include "link/path.h"

#include <stdlib.h>

#include "base/random.h"
#include "wire/grh.h"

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

static bool leaves_by(const struct path *path, uint32_t port)
{
	for (uint32_t i = 0; i < path->egress_count; i++)
		if (path->egress[i] == port)
			return true;
	return false;
}

static bool add_cables(struct path *path, const struct route *route)
{
	uint32_t *egress = reallocarray(
		path->egress, path->egress_count + route->cable_count + 1,
		sizeof(*egress));

	if (!egress)
		return false;
	path->egress = egress;
	for (uint32_t i = 0; i < route->cable_count; i++)
		if (!leaves_by(path, route->egress[i]))
			egress[path->egress_count++] = route->egress[i];
	return true;
}

static bool add_listener(struct path *path, const struct group_entry *entry)
{
	const struct port *port = fabric_port(endpoint.fabric, entry->port);
	struct listener *listeners;
	struct address address;
	struct route route;

	if (!port)
		return true;
	address = route_address_of(endpoint.fabric, port);
	route_walk(endpoint.fabric, path->source, &address, &route);
	if (route.dest != entry->port)
		return true;
	listeners = reallocarray(path->listeners, path->listener_count + 1,
				 sizeof(*listeners));
	if (!listeners)
		return false;
	path->listeners = listeners;
	listeners[path->listener_count++] =
		(struct listener){ entry->port, entry->member };
	return add_cables(path, &route);
}

static bool add_listeners(struct path *path)
{
	const struct group_entry *entry;

	for (uint32_t i = 0; (entry = fabric_group_entry(endpoint.fabric, i));
	     i++)
		if (load_acquire(&entry->member) != MEMBER_NONE &&
		    entry->lid == path->address.lid &&
		    gid_equal(&entry->gid, &path->address.gid) &&
		    !add_listener(path, entry))
			return false;
	return true;
}

static uint32_t overhead_of(const struct path *path)
{
	const struct port *port = fabric_port(endpoint.fabric, path->source);
	struct gid_entry source;

	if (!port || !path->address.global ||
	    !port_gid(endpoint.fabric, port, path->address.source_gid_index,
		      &source))
		return packet_overhead(GID_TYPE_IB, NULL);
	return packet_overhead(source.type, &source.gid);
}

static APART bool resolve(struct path *path)
{
	struct route route;

	publish(path);
	route_walk(endpoint.fabric, path->source, &path->address, &route);
	path->dest = route.dest;
	path->packet_overhead = overhead_of(path);
	path->egress_count = 0;
	path->listener_count = 0;
	if (!add_cables(path, &route) ||
	    (path->multicast && !add_listeners(path)))
		return false;
	path->epoch = endpoint.epoch;
	return true;
}

static struct path **bucket_of(uint32_t source, const struct address *address)
{
	uint64_t low_half;

	memcpy(&low_half, address->gid.raw + 8, sizeof(low_half));
	return &endpoint.paths[random_mix(low_half + address->lid +
					  ((uint64_t)source << 16)) %
			       PATH_BUCKETS];
}

struct path *path_get(uint32_t source, const struct address *address)
{
	/* Its node looks linked, so that it enters no list. */
	static struct path nowhere = {
		.dest = FABRIC_NONE,
		.uncounted_node.link = &nowhere.uncounted_node.next,
	};
	struct path **bucket = bucket_of(source, address);
	struct path *path = *bucket;

	while (path && (path->source != source ||
			!address_equal(&path->address, address)))
		path = path->next_in_bucket;
	if (!path) {
		path = calloc(1, sizeof(*path));
		if (!path)
			return &nowhere;
		path->source = source;
		path->address = *address;
		path->multicast = address_is_multicast(address);
		path->next_in_bucket = *bucket;
		*bucket = path;
	}
	return path->epoch == endpoint.epoch || resolve(path) ? path : &nowhere;
}

void path_destroy_all(void)
{
	path_publish_counters();
	for (size_t i = 0; i < PATH_BUCKETS; i++) {
		while (endpoint.paths[i]) {
			struct path *path = endpoint.paths[i];

			endpoint.paths[i] = path->next_in_bucket;
			free(path->egress);
			free(path->listeners);
			free(path);
		}
	}
}
