#include "mgmt/cable.h"

#include "fabric/bit_errors.h"
#include "fabric/counters.h"
#include "fabric/port.h"

#define FEC_ANY ((1 << FEC_MODE_COUNT) - 1)
#define FEC_RS_ONLY (1 << FEC_REED_SOLOMON | 1 << FEC_LOW_LATENCY)

/* From FDR up. HDR and NDR signal in PAM4, which needs Reed-Solomon. */
static const uint8_t fec_modes_by_speed[FEC_SPEEDS] = {
	1 << FEC_NONE | 1 << FEC_FIRE_CODE,
	FEC_ANY,
	FEC_RS_ONLY,
	FEC_RS_ONLY,
};

static const enum fec_mode strongest_first[FEC_MODE_COUNT] = {
	FEC_REED_SOLOMON,
	FEC_LOW_LATENCY,
	FEC_FIRE_CODE,
	FEC_NONE,
};

int link_speed_by_name(const char *name)
{
	for (int speed = 0; speed < SPEED_COUNT; speed++)
		if (!strcasecmp(name, link_speeds[speed].name))
			return speed;
	return -1;
}

void cable_equip(struct port_link *link, unsigned int lanes,
		 enum link_speed speed)
{
	uint16_t widths = LINK_WIDTHS & ((2U << lanes) - 1);

	/* Two lanes came with HDR. */
	if (lanes != 2 && speed < SPEED_HDR)
		widths &= ~(1U << 2);
	link->lanes_supported = link->lanes_enabled = widths;
	link->speeds_supported = link->speeds_enabled = (2U << speed) - 1;
	for (unsigned int i = 0; i < FEC_SPEEDS; i++)
		link->fec_supported[i] = link->fec_enabled[i] =
			SPEED_FDR + i <= speed ? fec_modes_by_speed[i] : 0;
}

static bool is_valid_choice(unsigned int enabled, unsigned int supported)
{
	return !(enabled & ~supported) && (enabled || !supported);
}

bool cable_masks_are_valid(const struct port_link *wanted)
{
	for (int i = 0; i < FEC_SPEEDS; i++)
		if (!is_valid_choice(wanted->fec_enabled[i],
				     wanted->fec_supported[i]))
			return false;
	return is_valid_choice(wanted->lanes_enabled,
			       wanted->lanes_supported) &&
	       is_valid_choice(wanted->speeds_enabled,
			       wanted->speeds_supported);
}

static unsigned int fec_enabled_at(const struct port_link *link, int speed)
{
	if (!(link->speeds_enabled & 1U << speed))
		return 0;
	return speed < SPEED_FDR ? 1 << FEC_NONE
				 : link->fec_enabled[speed - SPEED_FDR];
}

bool cable_negotiate(const struct port_link *one, const struct port_link *other,
		     struct link_mode *mode)
{
	unsigned int widths = one->lanes_enabled & other->lanes_enabled;

	for (int speed = SPEED_COUNT - 1; widths && speed >= 0; speed--) {
		unsigned int shared = fec_enabled_at(one, speed) &
				      fec_enabled_at(other, speed);

		for (int i = 0; i < FEC_MODE_COUNT; i++) {
			if (!(shared & 1U << strongest_first[i]))
				continue;
			mode->lanes = highest_in_mask(widths);
			mode->speed = speed;
			mode->fec = strongest_first[i];
			return true;
		}
	}
	return false;
}

static void lose_link(struct fabric *fabric, uint32_t index, struct port *port)
{
	counters_before_link_change(fabric, index);
	store_release(&port->state, PORT_DOWN);
	port->physical_state = PORT_POLLING;
	port->link.downs++;
	counter_add(fabric, index, COUNTER_LINK_DOWNED, 1);
}

static bool take_down(struct fabric *fabric, uint32_t index)
{
	struct port *near = fabric_port(fabric, index);
	struct port *far = near ? fabric_port(fabric, near->peer) : NULL;

	if (!far || near->physical_state != PORT_LINK_UP)
		return false;
	lose_link(fabric, index, near);
	lose_link(fabric, near->peer, far);
	return true;
}

static void bring_up(struct fabric *fabric, uint32_t index,
		     const struct link_mode *mode)
{
	struct port *port = fabric_port(fabric, index);
	bool needs_manager = port_link_layer(fabric, port) == LINK_INFINIBAND;

	counters_before_link_change(fabric, index);
	port->lanes = mode->lanes;
	port->speed = mode->speed;
	port->link.fec_active = mode->fec;
	port->link.loss_per_byte = bit_error_loss_per_byte(port);
	port->physical_state = PORT_LINK_UP;
	store_release(&port->state, needs_manager ? PORT_INIT : PORT_ACTIVE);
}

static bool train(struct fabric *fabric, uint32_t index)
{
	const struct port *near = fabric_port(fabric, index);
	const struct port *far = fabric_port(fabric, near->peer);
	struct link_mode mode;

	if (!far || near->physical_state != PORT_POLLING ||
	    far->physical_state != PORT_POLLING ||
	    !cable_negotiate(&near->link, &far->link, &mode))
		return false;
	bring_up(fabric, index, &mode);
	bring_up(fabric, near->peer, &mode);
	return true;
}

bool cable_retrain(struct fabric *fabric, uint32_t port)
{
	bool went_down = take_down(fabric, port);

	return train(fabric, port) || went_down;
}

bool cable_disable(struct fabric *fabric, uint32_t port)
{
	struct port *near = fabric_port(fabric, port);
	bool went_down = take_down(fabric, port);

	if (near->number)
		near->physical_state = PORT_DISABLED;
	return went_down;
}

bool cable_enable(struct fabric *fabric, uint32_t port)
{
	struct port *near = fabric_port(fabric, port);

	if (near->physical_state == PORT_DISABLED)
		near->physical_state = PORT_POLLING;
	return train(fabric, port);
}

static void set_peer(struct fabric *fabric, uint32_t index, uint32_t peer)
{
	struct port *port = fabric_port(fabric, index);

	counters_before_peer_change(fabric, index, peer);
	port->former_peer = port->peer;
	store_release(&port->peer, peer);
}

bool cable_plug(struct fabric *fabric, uint32_t one, uint32_t other)
{
	set_peer(fabric, one, other);
	set_peer(fabric, other, one);
	return train(fabric, one);
}

bool cable_unplug(struct fabric *fabric, uint32_t port)
{
	uint32_t peer = fabric_port(fabric, port)->peer;
	bool went_down = take_down(fabric, port);

	if (peer == FABRIC_NONE)
		return false;
	/* The noise leaves with the cable. */
	cable_set_bit_error_rate(fabric, port, 0);
	set_peer(fabric, port, FABRIC_NONE);
	set_peer(fabric, peer, FABRIC_NONE);
	return went_down;
}

void cable_set_bit_error_rate(struct fabric *fabric, uint32_t port, double rate)
{
	const uint32_t ends[] = { port, fabric_port(fabric, port)->peer };

	for (size_t i = 0; i < ARRAY_SIZE(ends); i++) {
		struct port *end = fabric_port(fabric, ends[i]);

		if (!end)
			continue;
		counters_before_error_rate_change(fabric, ends[i]);
		end->link.bit_error_rate = rate;
		end->link.loss_per_byte = bit_error_loss_per_byte(end);
	}
}
