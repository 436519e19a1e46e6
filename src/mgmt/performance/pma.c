/* The performance management agent. */
#include <endian.h>

#include "mgmt/performance/class_port_info.h"
#include "mgmt/performance/layout.h"
#include "mgmt/performance/performance.h"

/* The attribute starts at byte 64 of the MAD. */
#define DATA_OFFSET (64 - sizeof(struct umad_hdr))
#define MAX_LANES 12
/* CounterSelect2's bits follow those of CounterSelect in a select mask. */
#define SELECT2 16

enum capability {
	CAN_SELECT_ALL_PORTS = 1 << 8,
	HAS_EXTENDED_COUNTERS = 1 << 9,
	HAS_XMIT_WAIT = 1 << 12,
	INHIBITS_LIMITED_MULTICAST_ERRORS = 1 << 13,
	HAS_RS_FEC_COUNTERS = 1 << 14,
	HAS_QP1_DROPPED = 1 << 15,
};

#define CAPABILITIES                                                           \
	(CAN_SELECT_ALL_PORTS | HAS_EXTENDED_COUNTERS | HAS_XMIT_WAIT |        \
	 INHIBITS_LIMITED_MULTICAST_ERRORS | HAS_RS_FEC_COUNTERS |             \
	 HAS_QP1_DROPPED)
/* PortCountersExtended has the error counters too. */
#define CAPABILITIES2 (1 << 1)

static const struct counter_field port_counters[] = {
	{ { 32, 16 }, COUNTER_SYMBOL_ERROR, 0 },
	{ { 48, 8 }, COUNTER_LINK_ERROR_RECOVERY, 1 },
	{ { 56, 8 }, COUNTER_LINK_DOWNED, 2 },
	{ { 64, 16 }, COUNTER_RCV_ERRORS, 3 },
	{ { 80, 16 }, COUNTER_RCV_REMOTE_PHYSICAL_ERRORS, 4 },
	{ { 96, 16 }, COUNTER_RCV_SWITCH_RELAY_ERRORS, 5 },
	{ { 112, 16 }, COUNTER_XMIT_DISCARDS, 6 },
	{ { 128, 8 }, COUNTER_XMIT_CONSTRAINT_ERRORS, 7 },
	{ { 136, 8 }, COUNTER_RCV_CONSTRAINT_ERRORS, 8 },
	{ { 152, 4 }, COUNTER_LOCAL_LINK_INTEGRITY_ERRORS, 9 },
	{ { 156, 4 }, COUNTER_EXCESSIVE_BUFFER_OVERRUN_ERRORS, 10 },
	{ { 160, 16 }, COUNTER_QP1_DROPPED, SELECT2 + 1 },
	{ { 176, 16 }, COUNTER_VL15_DROPPED, 11 },
	{ { 192, 32 }, COUNTER_XMIT_DATA, 12 },
	{ { 224, 32 }, COUNTER_RCV_DATA, 13 },
	{ { 256, 32 }, COUNTER_XMIT_PACKETS, 14 },
	{ { 288, 32 }, COUNTER_RCV_PACKETS, 15 },
	{ { 320, 32 }, COUNTER_XMIT_WAIT, SELECT2 },
	{ { 0 } },
};

static const struct counter_field extended_counters[] = {
	{ { 64, 64 }, COUNTER_XMIT_DATA, 0 },
	{ { 128, 64 }, COUNTER_RCV_DATA, 1 },
	{ { 192, 64 }, COUNTER_XMIT_PACKETS, 2 },
	{ { 256, 64 }, COUNTER_RCV_PACKETS, 3 },
	{ { 320, 64 }, COUNTER_UNICAST_XMIT_PACKETS, 4 },
	{ { 384, 64 }, COUNTER_UNICAST_RCV_PACKETS, 5 },
	{ { 448, 64 }, COUNTER_MULTICAST_XMIT_PACKETS, 6 },
	{ { 512, 64 }, COUNTER_MULTICAST_RCV_PACKETS, 7 },
	{ { 576, 64 }, COUNTER_SYMBOL_ERROR, SELECT2 },
	{ { 640, 64 }, COUNTER_LINK_ERROR_RECOVERY, SELECT2 + 1 },
	{ { 704, 64 }, COUNTER_LINK_DOWNED, SELECT2 + 2 },
	{ { 768, 64 }, COUNTER_RCV_ERRORS, SELECT2 + 3 },
	{ { 832, 64 }, COUNTER_RCV_REMOTE_PHYSICAL_ERRORS, SELECT2 + 4 },
	{ { 896, 64 }, COUNTER_RCV_SWITCH_RELAY_ERRORS, SELECT2 + 5 },
	{ { 960, 64 }, COUNTER_XMIT_DISCARDS, SELECT2 + 6 },
	{ { 1024, 64 }, COUNTER_XMIT_CONSTRAINT_ERRORS, SELECT2 + 7 },
	{ { 1088, 64 }, COUNTER_RCV_CONSTRAINT_ERRORS, SELECT2 + 8 },
	{ { 1152, 64 }, COUNTER_LOCAL_LINK_INTEGRITY_ERRORS, SELECT2 + 9 },
	{ { 1216, 64 }, COUNTER_EXCESSIVE_BUFFER_OVERRUN_ERRORS, SELECT2 + 10 },
	{ { 1280, 64 }, COUNTER_VL15_DROPPED, SELECT2 + 11 },
	{ { 1344, 64 }, COUNTER_XMIT_WAIT, SELECT2 + 12 },
	{ { 1408, 64 }, COUNTER_QP1_DROPPED, SELECT2 + 13 },
	{ { 0 } },
};

static const struct counter_field receive_error_details[] = {
	{ { 32, 16 }, COUNTER_LOCAL_PHYSICAL_ERRORS, 0 },
	{ { 48, 16 }, COUNTER_MALFORMED_PACKET_ERRORS, 1 },
	{ { 64, 16 }, COUNTER_BUFFER_OVERRUN_ERRORS, 2 },
	{ { 80, 16 }, COUNTER_DLID_MAPPING_ERRORS, 3 },
	{ { 96, 16 }, COUNTER_VL_MAPPING_ERRORS, 4 },
	{ { 112, 16 }, COUNTER_LOOPING_ERRORS, 5 },
	{ { 0 } },
};

static const struct counter_field discard_details[] = {
	{ { 32, 16 }, COUNTER_INACTIVE_DISCARDS, 0 },
	{ { 48, 16 }, COUNTER_NEIGHBOR_MTU_DISCARDS, 1 },
	{ { 64, 16 }, COUNTER_LIFETIME_DISCARDS, 2 },
	{ { 80, 16 }, COUNTER_HEAD_OF_QUEUE_DISCARDS, 3 },
	{ { 0 } },
};

static const struct counter_field speeds_plain[] = {
	{ { 128, 16 }, COUNTER_SYNC_HEADER_ERRORS, 0 },
	{ { 144, 16 }, COUNTER_UNKNOWN_BLOCKS, 1 },
	{ { 160, 16 }, COUNTER_PARITY_ERRORS, 2, MAX_LANES },
	{ { 352, 32 }, COUNTER_FIRE_CODE_CORRECTED_BLOCKS, 14, MAX_LANES },
	{ { 736, 32 }, COUNTER_FIRE_CODE_UNCORRECTABLE_BLOCKS, 26, MAX_LANES },
	{ { 0 } },
};

/* perfquery takes low-latency RS to have the plain layout. */
static const struct counter_field speeds_low_latency[] = {
	{ { 128, 16 }, COUNTER_SYNC_HEADER_ERRORS, 0 },
	{ { 144, 16 }, COUNTER_UNKNOWN_BLOCKS, 1 },
	{ { 160, 16 }, COUNTER_PARITY_ERRORS, 2, MAX_LANES },
	{ { 352, 32 }, COUNTER_RS_CORRECTED_BLOCKS, 14, MAX_LANES },
	{ { 736, 32 }, COUNTER_RS_UNCORRECTABLE_BLOCKS, 26, MAX_LANES },
	{ { 0 } },
};

static const struct counter_field speeds_reed_solomon[] = {
	{ { 128, 16 }, COUNTER_SYNC_HEADER_ERRORS, 0 },
	{ { 144, 16 }, COUNTER_UNKNOWN_BLOCKS, 1 },
	{ { 352, 32 }, COUNTER_RS_CORRECTED_SYMBOLS, 14, MAX_LANES },
	{ { 1120, 32 }, COUNTER_RS_CORRECTED_BLOCKS, 38 },
	{ { 1152, 32 }, COUNTER_RS_UNCORRECTABLE_BLOCKS, 39 },
	{ { 1184, 32 }, COUNTER_RS_CORRECTED_SYMBOLS, 40 },
	{ { 0 } },
};

static const struct bit_range port_select = { 8, 8 };

static const struct attribute {
	uint16_t id;
	const struct counter_field *layout;
	struct bit_range select;
	struct bit_range select2;
	/* Where set, it replaces `layout` on a port with that enum fec_mode. */
	const struct counter_field *fec_layouts[FEC_MODE_COUNT];
} attributes[] = {
	{ 0x12, port_counters, { 16, 16 }, { 144, 8 } },
	{ 0x15, receive_error_details, { 16, 16 } },
	{ 0x16, discard_details, { 16, 16 } },
	{ 0x1d, extended_counters, { 16, 16 }, { 32, 32 } },
	{ 0x1f,
	  speeds_plain,
	  { 64, 64 },
	  .fec_layouts = { [FEC_REED_SOLOMON] = speeds_reed_solomon,
			   [FEC_LOW_LATENCY] = speeds_low_latency } },
};

static const struct counter_field *layout_for(const struct attribute *attribute,
					      const struct node_ports *ports)
{
	const struct port *port = fabric_port(ports->fabric, ports->first);

	if (!port || ports->count > 1)
		return attribute->layout;
	return attribute->fec_layouts[port->link.fec_active % FEC_MODE_COUNT]
		       ?: attribute->layout;
}

/* A Set clears what it selects, whatever values it brings. */
static uint16_t answer_counters(struct mad_call *call,
				const struct attribute *attribute)
{
	uint8_t *data = call->mad->data + DATA_OFFSET;
	uint64_t number = bit_range_get(data, port_select);
	uint64_t select = bit_range_get(data, attribute->select);
	uint64_t select2 = bit_range_get(data, attribute->select2);
	const struct counter_field *layout;
	struct node_ports ports;

	if (!node_ports_select(call->fabric, call->port, number, &ports))
		return UMAD_STATUS_INVALID_ATTR_VALUE;
	layout = layout_for(attribute, &ports);
	if (call->mad->mad_hdr.method == UMAD_METHOD_SET)
		layout_clear(layout, &ports, select | select2 << SELECT2);
	memset(data, 0, sizeof(call->mad->data) - DATA_OFFSET);
	bit_range_put(data, port_select, number);
	bit_range_put(data, attribute->select, select);
	bit_range_put(data, attribute->select2, select2);
	layout_fill(layout, &ports, data);
	return UMAD_STATUS_SUCCESS;
}

uint16_t performance_answer(struct mad_call *call)
{
	uint16_t id = be16toh(call->mad->mad_hdr.attr_id);

	if (id == UMAD_ATTR_CLASS_PORT_INFO)
		return class_port_info_answer(call->mad, DATA_OFFSET,
					      CAPABILITIES, CAPABILITIES2);
	for (size_t i = 0; i < ARRAY_SIZE(attributes); i++)
		if (attributes[i].id == id)
			return answer_counters(call, &attributes[i]);
	return UMAD_STATUS_ATTR_NOT_SUPPORTED;
}
