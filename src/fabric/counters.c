#include "fabric/counters.h"

#define PORT(id, name, bits) [COUNTER_##id] = { name, COUNTERS_PORT, bits }
#define HARDWARE(id, name) [COUNTER_##id] = { name, COUNTERS_HARDWARE, 32 }

const struct counter_info counter_infos[COUNTER_COUNT] = {
	PORT(XMIT_DATA, "port_xmit_data", 64),
	PORT(RCV_DATA, "port_rcv_data", 64),
	PORT(XMIT_PACKETS, "port_xmit_packets", 64),
	PORT(RCV_PACKETS, "port_rcv_packets", 64),
	PORT(UNICAST_XMIT_PACKETS, "unicast_xmit_packets", 64),
	PORT(UNICAST_RCV_PACKETS, "unicast_rcv_packets", 64),
	PORT(MULTICAST_XMIT_PACKETS, "multicast_xmit_packets", 64),
	PORT(MULTICAST_RCV_PACKETS, "multicast_rcv_packets", 64),
	PORT(SYMBOL_ERROR, "symbol_error", 16),
	PORT(LINK_ERROR_RECOVERY, "link_error_recovery", 8),
	PORT(LINK_DOWNED, "link_downed", 8),
	PORT(RCV_ERRORS, "port_rcv_errors", 16),
	PORT(RCV_REMOTE_PHYSICAL_ERRORS, "port_rcv_remote_physical_errors", 16),
	PORT(RCV_SWITCH_RELAY_ERRORS, "port_rcv_switch_relay_errors", 16),
	PORT(XMIT_DISCARDS, "port_xmit_discards", 16),
	PORT(XMIT_CONSTRAINT_ERRORS, "port_xmit_constraint_errors", 8),
	PORT(RCV_CONSTRAINT_ERRORS, "port_rcv_constraint_errors", 8),
	PORT(LOCAL_LINK_INTEGRITY_ERRORS, "local_link_integrity_errors", 4),
	PORT(EXCESSIVE_BUFFER_OVERRUN_ERRORS, "excessive_buffer_overrun_errors",
	     4),
	PORT(XMIT_WAIT, "port_xmit_wait", 32),
	PORT(VL15_DROPPED, "VL15_dropped", 16),
	HARDWARE(RX_WRITE_REQUESTS, "rx_write_requests"),
	HARDWARE(RX_READ_REQUESTS, "rx_read_requests"),
	HARDWARE(RX_ATOMIC_REQUESTS, "rx_atomic_requests"),
	HARDWARE(OUT_OF_BUFFER, "out_of_buffer"),
	HARDWARE(OUT_OF_SEQUENCE, "out_of_sequence"),
	HARDWARE(DUPLICATE_REQUEST, "duplicate_request"),
	HARDWARE(RNR_NAK_RETRY_ERR, "rnr_nak_retry_err"),
	HARDWARE(PACKET_SEQ_ERR, "packet_seq_err"),
	HARDWARE(IMPLIED_NAK_SEQ_ERR, "implied_nak_seq_err"),
	HARDWARE(LOCAL_ACK_TIMEOUT_ERR, "local_ack_timeout_err"),
	HARDWARE(RESP_LOCAL_LENGTH_ERROR, "resp_local_length_error"),
	HARDWARE(RESP_CQE_ERROR, "resp_cqe_error"),
	HARDWARE(REQ_CQE_ERROR, "req_cqe_error"),
	HARDWARE(REQ_REMOTE_INVALID_REQUEST, "req_remote_invalid_request"),
	HARDWARE(REQ_REMOTE_ACCESS_ERRORS, "req_remote_access_errors"),
	HARDWARE(RESP_REMOTE_ACCESS_ERRORS, "resp_remote_access_errors"),
	HARDWARE(RESP_CQE_FLUSH_ERROR, "resp_cqe_flush_error"),
	HARDWARE(REQ_CQE_FLUSH_ERROR, "req_cqe_flush_error"),
	[COUNTER_PKEY_VIOLATIONS] = { "bad_pkey", COUNTERS_PORT_INFO, 16 },
	[COUNTER_QKEY_VIOLATIONS] = { "bad_qkey", COUNTERS_PORT_INFO, 16 },
};

static struct port_counters *store_of(const struct fabric *fabric,
				      uint32_t port)
{
	return fabric_table_entry(fabric, &fabric->counters, port,
				  sizeof(struct port_counters));
}

APART void counter_add(const struct fabric *fabric, uint32_t port,
		       enum counter counter, uint64_t amount)
{
	struct port_counters *store = store_of(fabric, port);

	if (store && amount)
		add_relaxed(&store->value[counter], amount);
}

static uint64_t stored(const struct fabric *fabric, uint32_t port,
		       enum counter counter)
{
	const struct port_counters *store = store_of(fabric, port);

	return store ? load_relaxed(&store->value[counter]) : 0;
}

static uint64_t packets_sent(const struct fabric *fabric, uint32_t port)
{
	return stored(fabric, port, COUNTER_UNICAST_XMIT_PACKETS) +
	       stored(fabric, port, COUNTER_MULTICAST_XMIT_PACKETS);
}

static uint64_t full_value(const struct fabric *fabric, uint32_t port,
			   enum counter counter)
{
	const struct port *entry = fabric_port(fabric, port);
	uint32_t peer = entry ? entry->peer : FABRIC_NONE;

	switch (counter) {
	case COUNTER_XMIT_PACKETS:
		return packets_sent(fabric, port);
	case COUNTER_RCV_PACKETS:
		return packets_sent(fabric, peer);
	case COUNTER_RCV_DATA:
		return stored(fabric, peer, COUNTER_XMIT_DATA);
	case COUNTER_UNICAST_RCV_PACKETS:
		return stored(fabric, peer, COUNTER_UNICAST_XMIT_PACKETS);
	case COUNTER_MULTICAST_RCV_PACKETS:
		return stored(fabric, peer, COUNTER_MULTICAST_XMIT_PACKETS);
	default:
		return stored(fabric, port, counter);
	}
}

uint64_t counter_read(const struct fabric *fabric, uint32_t port,
		      enum counter counter)
{
	const struct counter_info *info = &counter_infos[counter];
	uint64_t value = full_value(fabric, port, counter);
	uint64_t all_ones = UINT64_MAX >> (64 - info->bits);

	return info->group == COUNTERS_HARDWARE ? value & all_ones
						: MIN(value, all_ones);
}
