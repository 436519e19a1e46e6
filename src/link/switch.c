#include "link/switch.h"

#include <linux/if_ether.h>
#include <stdlib.h>

#include "link/loss.h"

static struct stations stations;

static APART void take_census(void)
{
	const struct fabric *fabric = endpoint.fabric;
	const struct node *node;
	struct station *list = reallocarray(
		stations.list, fabric->nodes.count + 1, sizeof(*list));
	uint32_t room = fabric->nodes.count;

	stations.count = 0;
	if (!list)
		return;
	stations.list = list;
	stations.epoch = endpoint.epoch;
	for (uint32_t i = 0; i < room && (node = fabric_node(fabric, i)); i++) {
		uint32_t index = node_port(node, 1);
		const struct port *port = fabric_port(fabric, index);

		if (node->type != NODE_ADAPTER ||
		    node->link_layer != LINK_ETHERNET || !port)
			continue;
		list[stations.count] = (struct station){
			.has_link = port->state == PORT_ACTIVE,
			.port = index,
		};
		memcpy(list[stations.count++].mac, port->mac, MAC_SIZE);
	}
}

const struct stations *switch_stations(void)
{
	if (unlikely(stations.epoch != endpoint.epoch))
		take_census();
	return &stations;
}

/* Each search starts where its last one ended, which is usually the place. */

struct station *switch_find_port(uint32_t port)
{
	const struct stations *all = switch_stations();
	static uint32_t at;

	for (uint32_t left = all->count; left; left--, at++) {
		if (unlikely(at >= all->count))
			at = 0;
		if (likely(all->list[at].port == port))
			return &all->list[at];
	}
	return NULL;
}

struct station *switch_find_mac(const uint8_t mac[MAC_SIZE])
{
	const struct stations *all = switch_stations();
	static uint32_t at;

	for (uint32_t left = all->count; left; left--, at++) {
		if (unlikely(at >= all->count))
			at = 0;
		if (likely(!memcmp(all->list[at].mac, mac, MAC_SIZE)))
			return &all->list[at];
	}
	return NULL;
}

/* A path to an address that nobody has covers just the first cable. */
static APART struct path *cable_of(const struct station *station, bool towards,
				   bool multicast)
{
	const struct port *port = fabric_port(endpoint.fabric, station->port);
	struct address nobody = { .lid = multicast ? LID_FIRST_MULTICAST : 0 };

	return path_get(towards ? port->peer : station->port, &nobody);
}

bool switch_carry(struct station *station, bool towards,
		  const uint8_t dest[MAC_SIZE], uint32_t length)
{
	bool multicast = mac_is_multicast(dest);
	struct path **cable = &station->cables[towards][multicast];

	if (unlikely(!*cable))
		*cable = cable_of(station, towards, multicast);
	path_count_whole(*cable, 1, length + ETH_FCS_LEN);
	return likely(!(*cable)->lossy) ||
	       !loss_takes_frame(*cable, length + ETH_FCS_LEN);
}

void switch_forget(void)
{
	stations.epoch = 0;
}
