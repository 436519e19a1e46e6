#include "cli/views/picture.h"

#include <stdlib.h>

#include "base/clock.h"

/* Where the cable leads, or led before it was pulled; or FABRIC_NONE. */
static uint32_t far_end(const struct picture *picture, uint32_t index)
{
	const struct port *near = fabric_port(picture->fabric, index);
	uint32_t peer = near->peer;
	const struct port *far;

	if (peer == FABRIC_NONE) {
		far = fabric_port(picture->fabric, near->former_peer);
		if (far && far->peer == FABRIC_NONE &&
		    far->former_peer == index)
			peer = near->former_peer;
	}
	return peer < picture->port_count ? peer : FABRIC_NONE;
}

static const char *state_of(const struct port *port)
{
	if (port->peer == FABRIC_NONE)
		return "unplugged";
	return port->state == PORT_ACTIVE ? NULL : port_state_name(port);
}

static void mark_cabled(struct picture *picture, uint32_t port)
{
	uint32_t host = fabric_port_node(picture->fabric, port)->host;

	if (host < picture->host_count)
		picture->is_cabled[host] = true;
}

static void find_cables(struct picture *picture)
{
	for (uint32_t near = 0; near < picture->port_count; near++) {
		struct cable *cable = &picture->cables[picture->cable_count];
		uint32_t far = far_end(picture, near);

		if (far == FABRIC_NONE || far == near ||
		    picture->cable_at[near] || picture->cable_at[far] ||
		    picture_node_at(picture, near) >= picture->node_count ||
		    picture_node_at(picture, far) >= picture->node_count)
			continue;
		*cable = (struct cable){ { near, far } };
		picture->cable_at[near] = picture->cable_at[far] = cable;
		picture->cable_count++;
		mark_cabled(picture, near);
		mark_cabled(picture, far);
	}
}

/* `marks` has an entry for each cable, or is NULL for the totals. */
static void read_cables(struct picture *picture, struct cable_marks *marks)
{
	const struct fabric *fabric = picture->fabric;

	picture->busiest = 0;
	for (uint32_t i = 0; i < picture->cable_count; i++) {
		struct cable *cable = &picture->cables[i];

		cable->reading = meter_read_cable(
			fabric, cable->ports,
			marks ? &marks[i] : &(struct cable_marks){ 0 });
		cable->state = state_of(fabric_port(fabric, cable->ports[0]))
				       ?: state_of(fabric_port(
						  fabric, cable->ports[1]));
		picture->busiest = MAX(picture->busiest, cable_load(cable));
	}
}

static void mark_route(struct picture *picture, const struct route *route)
{
	for (uint32_t i = 0; i < route->cable_count; i++) {
		struct cable *cable =
			picture_cable_at(picture, route->egress[i]);

		if (cable)
			cable->on_route = true;
	}
}

bool picture_take(struct picture *picture)
{
	const struct fabric *fabric = picture->fabric;
	/* Read first, so that these hosts' ports are counted. */
	uint32_t hosts = load_acquire(&fabric->hosts.count);
	uint32_t ports = load_acquire(&fabric->ports.count);
	uint32_t nodes = load_acquire(&fabric->nodes.count);

	picture->port_count = ports = MIN(ports, fabric->ports.capacity);
	picture->node_count = nodes = MIN(nodes, fabric->nodes.capacity);
	picture->host_count = hosts = MIN(hosts, fabric->hosts.capacity);
	picture->is_cabled = calloc(hosts + 1, sizeof(bool));
	picture->cables = calloc(ports / 2 + 1, sizeof(struct cable));
	picture->cable_at = calloc(ports + 1, sizeof(struct cable *));
	picture->places = calloc(nodes + 1, sizeof(struct place));
	if (!picture->cables || !picture->cable_at || !picture->places ||
	    !picture->is_cabled)
		return false;
	find_cables(picture);
	picture_arrange(picture);
	if (picture->route)
		mark_route(picture, &picture->route->route);
	return true;
}

bool picture_measure(struct picture *picture, uint64_t interval)
{
	struct timespec pause = to_timespec(interval);
	struct cable_marks *marks;
	uint64_t start;

	if (!interval) {
		read_cables(picture, NULL);
		return true;
	}
	marks = calloc(picture->cable_count + 1, sizeof(*marks));
	if (!marks)
		return false;
	start = clock_now();
	read_cables(picture, marks);
	nanosleep(&pause, NULL);
	picture->seconds = (double)(clock_now() - start) / SECOND;
	read_cables(picture, marks);
	free(marks);
	return true;
}

void picture_free(struct picture *picture)
{
	free(picture->cables);
	free(picture->cable_at);
	free(picture->places);
	free(picture->is_cabled);
}
