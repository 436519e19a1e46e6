#include "mgmt/performance/ppcnt.h"

#include "fabric/port.h"

/* For clearing only. */
#define ALL_GROUPS 0x3f
#define LANES 4

static const struct bit_range local_port_field = { 8, 8 };
static const struct bit_range group_field = { 26, 6 };
static const struct bit_range clear_field = { 32, 1 };

#define FIELD(offset, bits, id, text, ...)                                     \
	{                                                                      \
		{ offset, bits }, COUNTER_##id, .name = (text), __VA_ARGS__    \
	}
#define UNCOUNTED(offset, bits, text)                                          \
	{                                                                      \
		{ offset, bits }, NO_COUNTER, .name = (text)                   \
	}

static const struct counter_field ieee_802_3[] = {
	FIELD(0, 64, XMIT_PACKETS, "a_frames_transmitted_ok"),
	FIELD(64, 64, RCV_PACKETS, "a_frames_received_ok"),
	FIELD(128, 64, RCV_ERRORS, "a_frame_check_sequence_errors"),
	UNCOUNTED(192, 64, "a_alignment_errors"),
	FIELD(256, 64, XMIT_DATA, "a_octets_transmitted_ok", .in_bytes = true),
	FIELD(320, 64, RCV_DATA, "a_octets_received_ok", .in_bytes = true),
	FIELD(384, 64, MULTICAST_XMIT_PACKETS, "a_multicast_frames_xmitted_ok"),
	UNCOUNTED(448, 64, "a_broadcast_frames_xmitted_ok"),
	FIELD(512, 64, MULTICAST_RCV_PACKETS, "a_multicast_frames_received_ok"),
	UNCOUNTED(576, 64, "a_broadcast_frames_received_ok"),
	UNCOUNTED(640, 64, "a_in_range_length_errors"),
	UNCOUNTED(704, 64, "a_out_of_range_length_field"),
	UNCOUNTED(768, 64, "a_frame_too_long_errors"),
	UNCOUNTED(832, 64, "a_symbol_error_during_carrier"),
	UNCOUNTED(896, 64, "a_mac_control_frames_transmitted"),
	UNCOUNTED(960, 64, "a_mac_control_frames_received"),
	UNCOUNTED(1024, 64, "a_unsupported_opcodes_received"),
	UNCOUNTED(1088, 64, "a_pause_mac_ctrl_frames_received"),
	UNCOUNTED(1152, 64, "a_pause_mac_ctrl_frames_transmitted"),
	{ { 0 } },
};

static const struct counter_field physical_layer[] = {
	FIELD(0, 64, MILLISECONDS, "time_since_last_clear"),
	FIELD(64, 64, SYMBOL_ERROR, "symbol_errors"),
	FIELD(128, 64, SYNC_HEADER_ERRORS, "sync_headers_errors"),
	FIELD(192, 64, PARITY_ERRORS, "edpl_bip_errors", .lanes = LANES),
	FIELD(448, 64, FIRE_CODE_CORRECTED_BLOCKS, "fc_fec_corrected_blocks",
	      .lanes = LANES),
	FIELD(704, 64, FIRE_CODE_UNCORRECTABLE_BLOCKS,
	      "fc_fec_uncorrectable_blocks", .lanes = LANES),
	FIELD(960, 64, RS_CORRECTED_BLOCKS, "rs_fec_corrected_blocks"),
	FIELD(1024, 64, RS_UNCORRECTABLE_BLOCKS, "rs_fec_uncorrectable_blocks"),
	UNCOUNTED(1088, 64, "rs_fec_no_errors_blocks"),
	UNCOUNTED(1152, 64, "rs_fec_single_error_blocks"),
	FIELD(1216, 64, RS_CORRECTED_SYMBOLS, "rs_fec_corrected_symbols_total"),
	FIELD(1280, 64, RS_CORRECTED_SYMBOLS, "rs_fec_corrected_symbols",
	      .lanes = LANES),
	FIELD(1536, 32, LINK_DOWNED, "link_down_events"),
	FIELD(1568, 32, LINK_ERROR_RECOVERY, "successful_recovery_events"),
	{ { 0 } },
};

static const struct counter_field infiniband[] = {
	FIELD(0, 16, SYMBOL_ERROR, "symbol_error_counter"),
	FIELD(16, 8, LINK_ERROR_RECOVERY, "link_error_recovery_counter"),
	FIELD(24, 8, LINK_DOWNED, "link_downed_counter"),
	FIELD(32, 16, RCV_ERRORS, "port_rcv_errors"),
	FIELD(48, 16, RCV_REMOTE_PHYSICAL_ERRORS,
	      "port_rcv_remote_physical_errors"),
	FIELD(64, 16, RCV_SWITCH_RELAY_ERRORS, "port_rcv_switch_relay_errors"),
	FIELD(80, 16, XMIT_DISCARDS, "port_xmit_discards"),
	FIELD(96, 8, XMIT_CONSTRAINT_ERRORS, "port_xmit_constraint_errors"),
	FIELD(104, 8, RCV_CONSTRAINT_ERRORS, "port_rcv_constraint_errors"),
	/* Linux's name for the next two together. */
	UNCOUNTED(120, 8, "link_overrun_errors"),
	FIELD(120, 4, LOCAL_LINK_INTEGRITY_ERRORS,
	      "local_link_integrity_errors"),
	FIELD(124, 4, EXCESSIVE_BUFFER_OVERRUN_ERRORS,
	      "excessive_buffer_overrun_errors"),
	FIELD(128, 16, QP1_DROPPED, "qp1_dropped"),
	FIELD(144, 16, VL15_DROPPED, "vl_15_dropped"),
	FIELD(160, 32, XMIT_DATA, "port_xmit_data"),
	FIELD(192, 32, RCV_DATA, "port_rcv_data"),
	FIELD(224, 32, XMIT_PACKETS, "port_xmit_pkts"),
	FIELD(256, 32, RCV_PACKETS, "port_rcv_pkts"),
	FIELD(288, 32, XMIT_WAIT, "port_xmit_wait"),
	{ { 0 } },
};

const struct ppcnt_group ppcnt_groups[] = {
	{ 0x00, "IEEE 802.3", ieee_802_3, .ethernet_only = true },
	{ 0x12, "physical layer", physical_layer },
	{ 0x20, "InfiniBand", infiniband },
	{ 0 },
};

const struct ppcnt_group *ppcnt_group(unsigned long id)
{
	for (const struct ppcnt_group *group = ppcnt_groups; group->name;
	     group++)
		if (group->id == id)
			return group;
	return NULL;
}

static bool applies_to(const struct ppcnt_group *group,
		       const struct node_ports *ports)
{
	const struct port *port = fabric_port(ports->fabric, ports->first);

	return port && (!group->ethernet_only ||
			port_link_layer(ports->fabric, port) == LINK_ETHERNET);
}

static void clear_group(const struct ppcnt_group *group,
			const struct node_ports *ports)
{
	if (applies_to(group, ports))
		layout_clear(group->layout, ports, UINT64_MAX);
}

void ppcnt_read(const struct ppcnt_group *group, const struct node_ports *ports,
		bool clear, uint8_t *counter_set)
{
	if (applies_to(group, ports))
		layout_fill(group->layout, ports, counter_set);
	if (clear)
		clear_group(group, ports);
}

bool ppcnt_access(const struct fabric *fabric, uint32_t arrival, bool is_write,
		  uint8_t reg[PPCNT_SIZE])
{
	unsigned int number = bit_range_get(reg, local_port_field);
	unsigned int id = bit_range_get(reg, group_field);
	const struct ppcnt_group *group = ppcnt_group(id);
	bool clear = bit_range_get(reg, clear_field);
	struct node_ports ports;

	if (!node_ports_select(fabric, arrival, number, &ports) ||
	    (number == ALL_PORTS && !is_write) ||
	    !(group || (id == ALL_GROUPS && clear)))
		return false;
	memset(reg + PPCNT_HEADER_SIZE, 0, PPCNT_SIZE - PPCNT_HEADER_SIZE);
	if (group)
		ppcnt_read(group, &ports, clear, reg + PPCNT_HEADER_SIZE);
	else
		for (group = ppcnt_groups; group->name; group++)
			clear_group(group, &ports);
	return true;
}
