#include "link/trace.h"

#include "base/array.h"
#include "link/intercept.h"
#include "wire/grh.h"

static bool append(void *array_pointer, uint32_t *count, const void *item,
		   size_t size)
{
	void **array = array_pointer;
	void *roomy = array_make_room(*array, *count, size);

	if (!roomy)
		return false;
	*array = roomy;
	memcpy((char *)*array + (*count)++ * size, item, size);
	return true;
}

static bool leaves_by(const struct path *path, uint32_t port)
{
	for (uint32_t i = 0; i < path->egress_count; i++)
		if (path->egress[i] == port)
			return true;
	return false;
}

static bool add_route(struct path *path, const struct route *route)
{
	for (uint32_t i = 0; i < route->cable_count; i++)
		if (!leaves_by(path, route->egress[i]) &&
		    !append(&path->egress, &path->egress_count,
			    &route->egress[i], sizeof(*path->egress)))
			return false;
	return route->drop.port == FABRIC_NONE ||
	       append(&path->drops, &path->drop_count, &route->drop,
		      sizeof(route->drop));
}

static bool is_in_group(const struct path *path,
			const struct group_entry *entry)
{
	return load_acquire(&entry->member) != MEMBER_NONE &&
	       entry->lid == path->address.lid &&
	       gid_equal(&entry->gid, &path->address.gid);
}

/* The switch that the cable from `egress` leads to, or NULL. */
static const struct node *switch_behind(uint32_t egress, uint32_t *arrival)
{
	const struct port *near = fabric_port(endpoint.fabric, egress);
	const struct port *far =
		near ? fabric_port(endpoint.fabric, near->peer) : NULL;
	const struct node *node =
		far ? fabric_node(endpoint.fabric, far->node) : NULL;

	*arrival = far ? near->peer : FABRIC_NONE;
	return node && node->type == NODE_SWITCH ? node : NULL;
}

static bool was_dropped_at(const struct path *path, uint32_t port)
{
	for (uint32_t i = 0; i < path->drop_count; i++)
		if (path->drops[i].port == port &&
		    path->drops[i].counter == COUNTER_RCV_CONSTRAINT_ERRORS)
			return true;
	return false;
}

/* Copy the packet as the multicast table of the switch behind `egress` says. */
static bool spread(struct path *path, uint32_t egress)
{
	uint32_t arrival;
	const struct node *node = switch_behind(egress, &arrival);
	const uint16_t *ports =
		node ? fabric_multicast_entry(endpoint.fabric, node,
					      path->address.lid)
		     : NULL;

	if (!ports || was_dropped_at(path, arrival))
		return true;
	for (uint32_t number = 1; number <= node->port_count; number++) {
		uint32_t port = node_port(node, number);
		struct route step = { .drop.port = FABRIC_NONE };

		if (!(ports[number / 16] & 1 << number % 16) ||
		    port == arrival || leaves_by(path, port))
			continue;
		route_cross(endpoint.fabric, port, &path->address, &step);
		if (!add_route(path, &step))
			return false;
	}
	return true;
}

/*
 * Under the built-in subnet manager, a group that nobody has joined through the
 * SA still works: its packets follow the unicast routes to whoever is attached.
 */
static bool follows_tables(const struct path *path)
{
	uint32_t arrival;
	const struct node *node = switch_behind(path->source, &arrival);
	const uint16_t *ports =
		node ? fabric_multicast_entry(endpoint.fabric, node,
					      path->address.lid)
		     : NULL;

	if (!path->address.lid)
		return false;
	for (uint32_t i = 0; ports && i < node_multicast_words(node); i++)
		if (ports[i])
			return true;
	return endpoint.fabric->sm_node == FABRIC_NONE;
}

static bool add_route_to(struct path *path, const struct port *port)
{
	struct address address = route_address_of(endpoint.fabric, port);
	struct route route;

	route_walk(endpoint.fabric, path->source, &address, &route);
	route.drop.port = FABRIC_NONE;
	return route.dest == FABRIC_NONE || add_route(path, &route);
}

static bool add_listeners(struct path *path)
{
	bool by_tables = follows_tables(path);
	const struct group_entry *entry;

	/* The list of cables is also the queue of switches to visit. */
	for (uint32_t i = 0; by_tables && i < path->egress_count; i++)
		if (!spread(path, path->egress[i]))
			return false;
	for (uint32_t i = 0; (entry = fabric_group_entry(endpoint.fabric, i));
	     i++) {
		uint32_t member = load_acquire(&entry->member);
		struct listener listener = { entry->port, member };
		const struct port *port =
			fabric_port(endpoint.fabric, listener.port);

		if (!port || !is_in_group(path, entry))
			continue;
		if (!by_tables && !add_route_to(path, port))
			return false;
		if ((listener.port == path->source ||
		     leaves_by(path, port->peer)) &&
		    !append(&path->listeners, &path->listener_count, &listener,
			    sizeof(listener)))
			return false;
	}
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

static double loss_of(const struct path *path)
{
	double sum = 0;

	for (uint32_t i = 0; i < path->egress_count; i++) {
		const struct port *near =
			fabric_port(endpoint.fabric, path->egress[i]);
		const struct port *far =
			fabric_port(endpoint.fabric, near->peer);

		sum += far ? far->link.loss_per_byte : 0;
	}
	return sum;
}

bool path_trace(struct path *path)
{
	struct route route;

	route_walk(endpoint.fabric, path->source, &path->address, &route);
	path->dest = route.dest;
	path->remote =
		route.dest == FABRIC_NONE &&
		path->address.source_gid_index == ROCE_GID_INDEX &&
		roce_reaches(endpoint.fabric, path->source, &path->address.gid);
	path->packet_overhead = overhead_of(path);
	path->egress_count = path->drop_count = path->listener_count = 0;
	if (!add_route(path, &route) ||
	    (path->multicast && !add_listeners(path)))
		return false;
	path->loss_per_byte = loss_of(path);
	intercept_cover(path);
	return true;
}
