/*
 * A port's widths, speeds and FEC modes. A change counts at the next training.
 */
#include "mgmt/agents/smp.h"
#include "mgmt/cable.h"

#define SPEED_FIELD_BITS 4
#define EXTENDED_ENABLED_MASK 0x1f
#define BASIC_SPEEDS (1 << SPEED_SDR | 1 << SPEED_DDR | 1 << SPEED_QDR)
#define EXTENDED_SPEEDS (((1 << FEC_SPEEDS) - 1) << SPEED_FDR)
#define MELLANOX_FDR10 1

/* Bit n of a width field stands for this many lanes. */
static const uint8_t width_lanes[] = { 1, 4, 8, 12, 2 };

static uint8_t width_field(unsigned int lanes)
{
	uint8_t field = 0;

	for (size_t bit = 0; bit < ARRAY_SIZE(width_lanes); bit++)
		if (lanes & 1U << width_lanes[bit])
			field |= 1U << bit;
	return field;
}

static uint16_t lanes_of(uint8_t field)
{
	uint16_t lanes = 0;

	for (size_t bit = 0; bit < ARRAY_SIZE(width_lanes); bit++)
		if (field & 1U << bit)
			lanes |= 1U << width_lanes[bit];
	return lanes;
}

static uint8_t extended_field(unsigned int speeds)
{
	return (speeds & EXTENDED_SPEEDS) >> SPEED_FDR;
}

/* Beyond QDR, the basic field says QDR. */
void link_fields_get(const struct port *port, ib_port_info_t *info)
{
	const struct port_link *link = &port->link;
	unsigned int speed = port->speed % SPEED_COUNT;

	info->link_width_enabled = width_field(link->lanes_enabled);
	info->link_width_supported = width_field(link->lanes_supported);
	info->link_width_active = width_field(1U << (port->lanes & 0xf));
	ib_port_info_set_link_speed_sup(link->speeds_supported & BASIC_SPEEDS,
					info);
	info->link_speed = 1U << MIN(speed, SPEED_QDR) << SPEED_FIELD_BITS |
			   (link->speeds_enabled & BASIC_SPEEDS);
	info->link_speed_ext = extended_field(1U << speed) << SPEED_FIELD_BITS |
			       extended_field(link->speeds_supported);
	info->link_speed_ext_enabled = extended_field(link->speeds_enabled);
}

static void enable_speeds(struct port_link *link, unsigned int among,
			  unsigned int speeds)
{
	link->speeds_enabled = (link->speeds_enabled & ~among) | speeds;
}

/* In each field, 0 means no change, and all ones all that is supported. */
bool link_fields_parse(const ib_port_info_t *info, struct port_link *link)
{
	unsigned int extended =
		info->link_speed_ext_enabled & EXTENDED_ENABLED_MASK;
	unsigned int basic = ib_port_info_get_link_speed_enabled(info);
	unsigned int width = info->link_width_enabled;

	if (width == IB_LINK_WIDTH_SET_LWS)
		link->lanes_enabled = link->lanes_supported;
	else if (width >> ARRAY_SIZE(width_lanes))
		return false;
	else if (width)
		link->lanes_enabled = lanes_of(width);

	if (basic == IB_LINK_SPEED_SET_LSS)
		enable_speeds(link, 0, link->speeds_supported & BASIC_SPEEDS);
	else if (basic & ~BASIC_SPEEDS)
		return false;
	else if (basic)
		enable_speeds(link, BASIC_SPEEDS, basic);

	if (extended == IB_LINK_SPEED_EXT_SET_LSES)
		enable_speeds(link, 0,
			      link->speeds_supported & EXTENDED_SPEEDS);
	else if (extended == IB_LINK_SPEED_EXT_DISABLE)
		enable_speeds(link, EXTENDED_SPEEDS, 0);
	else if (extended)
		enable_speeds(link, EXTENDED_SPEEDS, extended << SPEED_FDR);
	return cable_masks_are_valid(link);
}

static uint16_t store_link(const struct smp_call *call,
			   const struct port_link *link)
{
	if (!cable_masks_are_valid(link))
		return SMP_INVALID;
	call->port->link = *link;
	return 0;
}

uint16_t port_info_extended_get(const struct smp_call *call, void *data)
{
	const struct port_link *link = &call->port->link;
	struct port_info_extended *info = data;

	info->capability_mask = IB_PORT_EXT_CAP_IS_FEC_MODE_SUPPORTED;
	info->fec_active = htobe16(link->fec_active);
	for (int i = 0; i < FEC_SPEEDS; i++) {
		info->fec[i].supported = htobe16(link->fec_supported[i]);
		info->fec[i].enabled = htobe16(link->fec_enabled[i]);
	}
	return 0;
}

/* As with widths: 0 means no change, and all ones all that is supported. */
uint16_t port_info_extended_set(const struct smp_call *call, const void *data)
{
	const struct port_info_extended *info = data;
	struct port_link link = call->port->link;

	for (int i = 0; i < FEC_SPEEDS; i++) {
		uint16_t modes = be16toh(info->fec[i].enabled);

		if (modes == UINT16_MAX)
			modes = link.fec_supported[i];
		if (modes & ~link.fec_supported[i])
			return SMP_INVALID;
		if (modes)
			link.fec_enabled[i] = modes;
	}
	return store_link(call, &link);
}

/* FDR10 is Mellanox's own, and PortInfo shows it as QDR. */
uint16_t mellanox_port_info_get(const struct smp_call *call, void *data)
{
	const struct port *port = call->port;
	ib_mlnx_ext_port_info_t *info = data;

	info->link_speed_supported =
		port->link.speeds_supported >> SPEED_FDR10 & MELLANOX_FDR10;
	info->link_speed_enabled =
		port->link.speeds_enabled >> SPEED_FDR10 & MELLANOX_FDR10;
	info->link_speed_active = port->speed == SPEED_FDR10;
	return 0;
}

uint16_t mellanox_port_info_set(const struct smp_call *call, const void *data)
{
	const ib_mlnx_ext_port_info_t *info = data;
	struct port_link link = call->port->link;

	if (info->link_speed_enabled & ~MELLANOX_FDR10)
		return SMP_INVALID;
	enable_speeds(&link, 1U << SPEED_FDR10,
		      info->link_speed_enabled << SPEED_FDR10);
	return store_link(call, &link);
}
