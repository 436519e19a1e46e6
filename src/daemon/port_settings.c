#include "daemon/port_settings.h"

#include "fabric/bit_errors.h"
#include "fabric/port.h"
#include "mgmt/cable.h"
#include "mgmt/subnet.h"

/*
 * A speed or width is new hardware, and not only a mask: opensm enables all
 * that is supported, which would undo it at the next training.
 */
static struct port_link link_with(const struct port_link *old,
				  const struct port_settings *settings)
{
	struct port_link link = *old;
	unsigned int lanes = highest_in_mask(old->lanes_supported);
	unsigned int speed = highest_in_mask(old->speeds_supported);

	if (settings->given & (GIVEN(SPEED) | GIVEN(WIDTH)))
		cable_equip(&link,
			    settings->given & GIVEN(WIDTH) ? settings->lanes
							   : lanes,
			    settings->given & GIVEN(SPEED) ? settings->speed
							   : speed);
	for (int i = 0; i < FEC_SPEEDS; i++) {
		unsigned int wanted = old->fec_enabled[i];

		if (settings->given & GIVEN(FEC))
			wanted = settings->fec == FEC_AUTOMATIC
					 ? 0
					 : 1U << settings->fec;
		wanted &= link.fec_supported[i];
		link.fec_enabled[i] = wanted ? wanted : link.fec_supported[i];
	}
	return link;
}

static bool is_in_range(const struct port_settings *settings)
{
	return settings->speed < SPEED_COUNT &&
	       (!(settings->given & GIVEN(WIDTH)) ||
		link_width_exists(settings->lanes)) &&
	       (settings->fec < FEC_MODE_COUNT ||
		settings->fec == FEC_AUTOMATIC) &&
	       settings->bit_error_rate >= 0 &&
	       settings->bit_error_rate <= BIT_ERROR_RATE_MAX &&
	       settings->mad_loss >= 0 && settings->mad_loss <= 1;
}

static bool has_fec_mode(const struct port *near, const struct port *far,
			 const struct port_settings *settings)
{
	struct port_link one = link_with(&near->link, settings);
	struct port_link other = link_with(&far->link, settings);
	struct link_mode mode;

	return cable_negotiate(&one, &other, &mode) &&
	       mode.fec == settings->fec;
}

/* The port that holds the LID which reaches `index`. */
static struct port *addressed_port(const struct fabric *fabric, uint32_t index)
{
	return fabric_port(fabric, port_with_lid(fabric, index));
}

static uint16_t lid_with(const struct port *port,
			 const struct port_settings *settings)
{
	return settings->given & GIVEN(LID) ? settings->lid : port->lid;
}

const char *port_settings_objection(const struct fabric *fabric, uint32_t port,
				    const struct port_settings *settings)
{
	const struct port *near = fabric_port(fabric, port);
	const struct port *far = fabric_port(fabric, near->peer);
	uint16_t lid = lid_with(addressed_port(fabric, port), settings);

	if (!is_in_range(settings))
		return "a value is out of range";
	if (far && settings->given & GIVEN(FEC) &&
	    settings->fec != FEC_AUTOMATIC &&
	    !has_fec_mode(near, far, settings))
		return "that FEC mode is not supported at the link's speed: "
		       "FDR has none and firecode, EDR all four, HDR and NDR "
		       "rs and ll-rs, and slower links none";
	if (settings->given & ADDRESS_SETTINGS &&
	    port_link_layer(fabric, near) == LINK_ETHERNET)
		return "only an InfiniBand port's addresses can be set";
	if (settings->given & (GIVEN(LID) | GIVEN(LMC)) &&
	    !lid_is_valid(lid, settings->lmc))
		return LID_RULE;
	return NULL;
}

/* Masks that a management packet has set may be waiting for a training. */
static bool runs_as_negotiated(const struct port *near, const struct port *far)
{
	struct link_mode mode;

	return cable_negotiate(&near->link, &far->link, &mode) &&
	       near->physical_state == PORT_LINK_UP &&
	       mode.lanes == near->lanes && mode.speed == near->speed &&
	       mode.fec == near->link.fec_active;
}

bool port_settings_apply(struct fabric *fabric, uint32_t port,
			 const struct port_settings *settings)
{
	struct port *near = fabric_port(fabric, port);
	struct port *far = fabric_port(fabric, near->peer);
	bool retrained = false;

	if (settings->given & (GIVEN(MAD_LOSS) | GIVEN(MAD_ATTRIBUTE)))
		near->deaf_attribute = settings->mad_attribute;
	if (settings->given & GIVEN(MAD_LOSS))
		near->deaf_probability =
			(uint64_t)(settings->mad_loss * DROP_CERTAIN);
	if (far && settings->given & MODE_SETTINGS) {
		near->link = link_with(&near->link, settings);
		far->link = link_with(&far->link, settings);
		retrained = !runs_as_negotiated(near, far) &&
			    cable_retrain(fabric, port);
	}
	if (far && settings->given & GIVEN(BIT_ERROR_RATE))
		cable_set_bit_error_rate(fabric, port,
					 settings->bit_error_rate);
	return retrained;
}

static void set_node_guid(struct fabric *fabric, uint32_t index, uint64_t guid)
{
	struct node *node;

	/* The adapter's devices have copies. */
	for (uint32_t i = 0; (node = fabric_node(fabric, i)); i++)
		if (fabric_port(fabric, node->first_port)->node == index)
			node->guid = guid;
}

void port_settings_readdress(struct fabric *fabric, uint32_t port,
			     bool whole_node,
			     const struct port_settings *settings)
{
	struct port *own = addressed_port(fabric, port);
	const struct node *node = fabric_node(fabric, own->node);

	if (settings->given & (GIVEN(LID) | GIVEN(LMC))) {
		own->lid = lid_with(own, settings);
		own->lmc = settings->lmc;
	}
	if (!(settings->given & GIVEN(GUID)))
		return;
	if (whole_node)
		set_node_guid(fabric, own->node, settings->guid);
	/* All ports of a switch share one GUID. */
	if (node->type == NODE_SWITCH)
		for (uint32_t n = 0; n <= node->port_count; n++)
			fabric_port(fabric, node_port(node, n))->guid =
				settings->guid;
	else if (!whole_node)
		own->guid = settings->guid;
}
