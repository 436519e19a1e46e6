#include "mgmt/agents/journey.h"

#include "base/random.h"
#include "fabric/bit_errors.h"
#include "mgmt/agents/address.h"
#include "mgmt/agents/attributes.h"

/* From the LRH through the ICRC. */
#define MAD_WIRE_BYTES 288
#define GRH_WIRE_BYTES 40
/* Ethernet's header and FCS, in place of the LRH. */
#define ETHERNET_EXTRA_BYTES 12

/* A packet on its way: it is at `port`, which is on `node`. */
struct walk {
	const struct fabric *fabric;
	struct mad_packet *packet;
	struct route *route;
	bool is_smp;
	uint32_t at;
	const struct port *port;
	const struct node *node;
};

static bool move_to(struct walk *walk, uint32_t index)
{
	walk->at = index;
	walk->port = fabric_port(walk->fabric, index);
	walk->node =
		walk->port ? fabric_node(walk->fabric, walk->port->node) : NULL;
	return walk->node;
}

static bool is_at_switch(const struct walk *walk)
{
	return walk->node->type == NODE_SWITCH;
}

static bool drop_at(struct walk *walk, uint32_t port, enum counter counter)
{
	walk->route->drop = (struct route_drop){ port, counter };
	return false;
}

/* SMPs travel on VL15, which needs only a trained link and has no P_Keys. */
static bool cross_cable(struct walk *walk, uint32_t egress)
{
	const struct port *near = fabric_port(walk->fabric, egress);
	struct address address = { .lid = walk->packet->dest_lid,
				   .pkey = walk->packet->pkey };
	struct route *route = walk->route;

	if (!walk->is_smp)
		return move_to(walk, route_cross(walk->fabric, egress, &address,
						 route));
	if (!near || !near->number || route->cable_count == ROUTE_MAX_CABLES)
		return false;
	if (near->state < PORT_INIT)
		return drop_at(walk, egress, COUNTER_XMIT_DISCARDS);
	route->egress[route->cable_count++] = egress;
	return move_to(walk, near->peer);
}

/* The port that has the LID of the node where the packet is. */
static const struct port *addressee(const struct walk *walk)
{
	const struct port *own =
		is_at_switch(walk)
			? fabric_port(walk->fabric, walk->node->first_port)
			: NULL;

	return own ? own : walk->port;
}

static bool is_addressed(const struct walk *walk, uint16_t lid)
{
	const struct port *port = addressee(walk);

	return port->lid && !((port->lid ^ lid) >> (port->lmc & 7));
}

static bool follow_lid(struct walk *walk, uint16_t lid)
{
	if (is_addressed(walk, lid))
		return true;
	if (!is_at_switch(walk) && !cross_cable(walk, walk->at))
		return false;
	while (is_at_switch(walk)) {
		const uint8_t *entry =
			fabric_forwarding_entry(walk->fabric, walk->node, lid);
		uint32_t number = entry ? load_relaxed(entry) : FORWARD_NOWHERE;

		if (!number)
			break;
		if (number > walk->node->port_count)
			return drop_at(walk, walk->at,
				       COUNTER_RCV_SWITCH_RELAY_ERRORS);
		if (!cross_cable(walk, node_port(walk->node, number)))
			return false;
	}
	return is_addressed(walk, lid);
}

/* Only a switch forwards, and an adapter sends from the packet's own port. */
static bool take_hop(struct walk *walk, uint32_t number, bool is_first)
{
	if (!is_at_switch(walk) && (!is_first || number != walk->port->number))
		return false;
	return cross_cable(walk, node_port(walk->node, number));
}

static bool follow_path(struct walk *walk)
{
	struct umad_smp *smp = &walk->packet->smp;

	for (uint32_t hop = 1; hop <= smp->hop_cnt; hop++) {
		if (!take_hop(walk, smp->initial_path[hop], hop == 1))
			return false;
		smp->return_path[hop] = walk->port->number;
	}
	smp->hop_ptr = smp->hop_cnt + 1;
	return true;
}

static bool retrace_path(struct walk *walk)
{
	struct umad_smp *smp = &walk->packet->smp;

	for (uint32_t hop = smp->hop_cnt; hop > 0; hop--)
		if (!take_hop(walk, smp->return_path[hop], hop == smp->hop_cnt))
			return false;
	smp->hop_ptr = 0;
	return true;
}

/* IBA 14.2.2. Either end of the directed part may be reached by LID. */
static bool follow_directions(struct walk *walk)
{
	struct mad_packet *packet = walk->packet;
	const struct umad_smp *smp = &packet->smp;
	bool returning = mad_is_returning(&packet->header);
	uint16_t from = be16toh(returning ? smp->dr_dlid : smp->dr_slid);
	uint16_t to = be16toh(returning ? smp->dr_slid : smp->dr_dlid);

	if (smp->hop_cnt >= UMAD_SMP_MAX_HOPS)
		return false;
	if (from != LID_PERMISSIVE && !follow_lid(walk, packet->dest_lid))
		return false;
	if (!(returning ? retrace_path(walk) : follow_path(walk)))
		return false;
	packet->source_lid = packet->dest_lid = to;
	if (to == LID_PERMISSIVE)
		return true;
	packet->source_lid = addressee(walk)->lid;
	return (is_at_switch(walk) || is_addressed(walk, to)) &&
	       follow_lid(walk, to);
}

static bool follow_gid(struct walk *walk)
{
	struct address address = { .gid = walk->packet->dest_gid,
				   .global = true };

	route_walk(walk->fabric, walk->at, &address, walk->route);
	return move_to(walk, walk->route->dest);
}

static bool reach_qp1(struct walk *walk)
{
	const struct mad_packet *packet = walk->packet;

	if (walk->node->link_layer == LINK_ETHERNET)
		return follow_gid(walk);
	if (!is_at_switch(walk) && walk->port->state != PORT_ACTIVE)
		return false;
	if (!follow_lid(walk, packet->dest_lid))
		return false;
	if (mad_pkey_index(addressee(walk), packet->pkey) < 0)
		return drop_at(walk, port_with_lid(walk->fabric, walk->at),
			       COUNTER_PKEY_VIOLATIONS);
	return true;
}

static bool reach_qp0(struct walk *walk)
{
	if (mad_is_directed(&walk->packet->header))
		return follow_directions(walk);
	return follow_lid(walk, walk->packet->dest_lid);
}

void journey_plan(const struct fabric *fabric, uint32_t source,
		  struct mad_packet *packet, struct journey *journey)
{
	struct walk walk = {
		.fabric = fabric,
		.packet = packet,
		.route = &journey->route,
		.is_smp = packet->dest_qpn == MAD_SMI_QPN,
	};

	journey->arrival = journey->route.drop.port = FABRIC_NONE;
	journey->route.cable_count = 0;
	if (move_to(&walk, source) &&
	    (walk.is_smp ? reach_qp0(&walk) : reach_qp1(&walk)) &&
	    packet->dest_qpn == mad_class_qpn(packet->header.mgmt_class) &&
	    packet->header.base_version == UMAD_BASE_VERSION)
		journey->arrival = walk.at;
}

/* `chance` is out of 2^32. */
static bool happens(uint64_t chance, uint64_t *dice)
{
	return random_next(dice) >> 32 < chance;
}

static bool is_damaged(const struct port *receiver, uint32_t bytes,
		       uint64_t *dice)
{
	double loss = receiver->link.loss_per_byte;

	return loss > 0 &&
	       happens((uint64_t)(chance_of_any(loss, bytes) * DROP_CERTAIN),
		       dice);
}

static bool is_unheard(const struct port *port, const struct mad_packet *packet,
		       uint64_t *dice)
{
	return port->deaf_probability &&
	       (!port->deaf_attribute ||
		port->deaf_attribute == be16toh(packet->header.attr_id)) &&
	       happens(port->deaf_probability, dice);
}

static uint32_t wire_bytes(const struct mad_packet *packet)
{
	if (!packet->global)
		return MAD_WIRE_BYTES;
	return MAD_WIRE_BYTES + GRH_WIRE_BYTES +
	       (packet->source_lid ? 0 : ETHERNET_EXTRA_BYTES);
}

bool journey_make(const struct fabric *fabric, const struct journey *journey,
		  const struct mad_packet *packet, uint64_t *dice)
{
	const struct port *arrival = fabric_port(fabric, journey->arrival);
	uint32_t bytes = wire_bytes(packet);

	for (uint32_t i = 0; i < journey->route.cable_count; i++) {
		uint32_t egress = journey->route.egress[i];
		uint32_t peer = fabric_port(fabric, egress)->peer;
		const struct port *receiver = fabric_port(fabric, peer);

		counter_add(fabric, egress, COUNTER_XMIT_DATA,
			    bytes / COUNTER_DATA_UNIT);
		counter_add(fabric, egress, COUNTER_UNICAST_XMIT_PACKETS, 1);
		if (receiver && is_damaged(receiver, bytes, dice)) {
			counter_add(fabric, peer, COUNTER_RCV_ERRORS, 1);
			return false;
		}
	}
	if (journey->route.drop.port != FABRIC_NONE)
		counter_add(fabric, journey->route.drop.port,
			    journey->route.drop.counter, 1);
	return arrival && !is_unheard(arrival, packet, dice);
}
