#include "fabric/counters.h"

#include "base/clock.h"
#include "fabric/bit_errors.h"

#define PORT(id, name, perfquery_name, bits)                                   \
	[COUNTER_##id] = { name, perfquery_name, COUNTERS_PORT, bits }
#define MANAGEMENT(id, name, perfquery_name, bits)                             \
	[COUNTER_##id] = { name, perfquery_name, COUNTERS_MANAGEMENT, bits }
#define HARDWARE(id, name)                                                     \
	[COUNTER_##id] = { name, NULL, COUNTERS_HARDWARE, 32 }

const struct counter_info counter_infos[COUNTER_COUNT] = {
	PORT(XMIT_DATA, "port_xmit_data", "PortXmitData", 64),
	PORT(RCV_DATA, "port_rcv_data", "PortRcvData", 64),
	PORT(XMIT_PACKETS, "port_xmit_packets", "PortXmitPkts", 64),
	PORT(RCV_PACKETS, "port_rcv_packets", "PortRcvPkts", 64),
	PORT(UNICAST_XMIT_PACKETS, "unicast_xmit_packets",
	     "PortUnicastXmitPkts", 64),
	PORT(UNICAST_RCV_PACKETS, "unicast_rcv_packets", "PortUnicastRcvPkts",
	     64),
	PORT(MULTICAST_XMIT_PACKETS, "multicast_xmit_packets",
	     "PortMulticastXmitPkts", 64),
	PORT(MULTICAST_RCV_PACKETS, "multicast_rcv_packets",
	     "PortMulticastRcvPkts", 64),
	PORT(SYMBOL_ERROR, "symbol_error", "SymbolErrorCounter", 16),
	PORT(LINK_ERROR_RECOVERY, "link_error_recovery",
	     "LinkErrorRecoveryCounter", 8),
	PORT(LINK_DOWNED, "link_downed", "LinkDownedCounter", 8),
	PORT(RCV_ERRORS, "port_rcv_errors", "PortRcvErrors", 16),
	PORT(RCV_REMOTE_PHYSICAL_ERRORS, "port_rcv_remote_physical_errors",
	     "PortRcvRemotePhysicalErrors", 16),
	PORT(RCV_SWITCH_RELAY_ERRORS, "port_rcv_switch_relay_errors",
	     "PortRcvSwitchRelayErrors", 16),
	PORT(XMIT_DISCARDS, "port_xmit_discards", "PortXmitDiscards", 16),
	PORT(XMIT_CONSTRAINT_ERRORS, "port_xmit_constraint_errors",
	     "PortXmitConstraintErrors", 8),
	PORT(RCV_CONSTRAINT_ERRORS, "port_rcv_constraint_errors",
	     "PortRcvConstraintErrors", 8),
	PORT(LOCAL_LINK_INTEGRITY_ERRORS, "local_link_integrity_errors",
	     "LocalLinkIntegrityErrors", 4),
	PORT(EXCESSIVE_BUFFER_OVERRUN_ERRORS, "excessive_buffer_overrun_errors",
	     "ExcessiveBufferOverrunErrors", 4),
	PORT(XMIT_WAIT, "port_xmit_wait", "PortXmitWait", 32),
	PORT(VL15_DROPPED, "VL15_dropped", "VL15Dropped", 16),

	MANAGEMENT(QP1_DROPPED, "qp1_dropped", "QP1Dropped", 16),
	MANAGEMENT(PKEY_VIOLATIONS, "bad_pkey", NULL, 16),
	MANAGEMENT(QKEY_VIOLATIONS, "bad_qkey", NULL, 16),
	MANAGEMENT(LOCAL_PHYSICAL_ERRORS, "port_local_physical_errors",
		   "PortLocalPhysicalErrors", 16),
	MANAGEMENT(MALFORMED_PACKET_ERRORS, "port_malformed_packet_errors",
		   "PortMalformedPktErrors", 16),
	MANAGEMENT(BUFFER_OVERRUN_ERRORS, "port_buffer_overrun_errors",
		   "PortBufferOverrunErrors", 16),
	MANAGEMENT(DLID_MAPPING_ERRORS, "port_dlid_mapping_errors",
		   "PortDLIDMappingErrors", 16),
	MANAGEMENT(VL_MAPPING_ERRORS, "port_vl_mapping_errors",
		   "PortVLMappingErrors", 16),
	MANAGEMENT(LOOPING_ERRORS, "port_looping_errors", "PortLoopingErrors",
		   16),
	MANAGEMENT(INACTIVE_DISCARDS, "port_inactive_discards",
		   "PortInactiveDiscards", 16),
	MANAGEMENT(NEIGHBOR_MTU_DISCARDS, "port_neighbor_mtu_discards",
		   "PortNeighborMTUDiscards", 16),
	MANAGEMENT(LIFETIME_DISCARDS, "port_sw_lifetime_limit_discards",
		   "PortSwLifetimeLimitDiscards", 16),
	MANAGEMENT(HEAD_OF_QUEUE_DISCARDS,
		   "port_sw_hoq_lifetime_limit_discards",
		   "PortSwHOQLifetimeLimitDiscards", 16),
	MANAGEMENT(SYNC_HEADER_ERRORS, "sync_headers_errors",
		   "SyncHeaderErrorCounter", 64),
	MANAGEMENT(UNKNOWN_BLOCKS, "unknown_blocks", "UnknownBlockCounter", 64),
	MANAGEMENT(PARITY_ERRORS, "edpl_bip_errors", "ErrorDetectionCounter",
		   64),
	MANAGEMENT(FIRE_CODE_CORRECTED_BLOCKS, "fc_fec_corrected_blocks",
		   "FECCorrectableBlockCtr", 64),
	MANAGEMENT(FIRE_CODE_UNCORRECTABLE_BLOCKS,
		   "fc_fec_uncorrectable_blocks", "FECUncorrectableBlockCtr",
		   64),
	MANAGEMENT(RS_CORRECTED_BLOCKS, "rs_fec_corrected_blocks",
		   "PortFECCorrectableBlockCtr", 64),
	MANAGEMENT(RS_UNCORRECTABLE_BLOCKS, "rs_fec_uncorrectable_blocks",
		   "PortFECUncorrectableBlockCtr", 64),
	MANAGEMENT(RS_CORRECTED_SYMBOLS, "rs_fec_corrected_symbols",
		   "PortFECCorrectedSymbolCtr", 64),
	MANAGEMENT(MILLISECONDS, "time_since_last_clear", NULL, 64),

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
	HARDWARE(ROCE_ADP_RETRANS, "roce_adp_retrans"),
	HARDWARE(RX_ICRC_ENCAPSULATED, "rx_icrc_encapsulated"),
};

#define SOURCE(id) (1U << COUNTER_##id)
#define PACKETS (SOURCE(UNICAST_XMIT_PACKETS) | SOURCE(MULTICAST_XMIT_PACKETS))

/* A counter that is worked out is a sum of shared ones. */
static const struct derivation {
	/* Bit n: shared counter n. */
	uint8_t sources;
	bool at_peer;
} derivations[COUNTER_COUNT] = {
	[COUNTER_XMIT_PACKETS] = { PACKETS },
	[COUNTER_RCV_DATA] = { SOURCE(XMIT_DATA), true },
	[COUNTER_RCV_PACKETS] = { PACKETS, true },
	[COUNTER_UNICAST_RCV_PACKETS] = { SOURCE(UNICAST_XMIT_PACKETS), true },
	[COUNTER_MULTICAST_RCV_PACKETS] = { SOURCE(MULTICAST_XMIT_PACKETS),
					    true },
	[COUNTER_LOCAL_PHYSICAL_ERRORS] = { SOURCE(RCV_ERRORS) },
	[COUNTER_DLID_MAPPING_ERRORS] = { SOURCE(RCV_SWITCH_RELAY_ERRORS) },
	[COUNTER_INACTIVE_DISCARDS] = { SOURCE(XMIT_DISCARDS) },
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

void count_bad_icrc(const struct fabric *fabric, uint32_t port)
{
	const struct node *node = fabric_port_node(fabric, port);

	counter_add(fabric, port, COUNTER_RCV_ERRORS, 1);
	if (node && node->link_layer == LINK_ETHERNET)
		counter_add(fabric, port, COUNTER_RX_ICRC_ENCAPSULATED, 1);
}

/* Events fall at fixed times, so it does not matter how often one looks. */
static uint64_t events_between(double per_second, uint64_t from, uint64_t to)
{
	double before = per_second * (double)from / SECOND;
	double begun = before < 0x1p52 ? before - (double)(uint64_t)before : 0;

	return (uint64_t)MIN(begun + per_second * (double)(to - from) / SECOND,
			     0x1p62);
}

static void add_noise(const struct fabric *fabric, uint32_t port,
		      const struct port *entry, uint64_t from, uint64_t to)
{
	struct bit_error_rates rates = bit_error_rates(entry);
	bool fire_code = entry->link.fec_active == FEC_FIRE_CODE;
	const struct {
		enum counter counter;
		double per_second;
	} rows[] = {
		{ COUNTER_SYMBOL_ERROR, rates.symbol_errors },
		{ COUNTER_SYNC_HEADER_ERRORS, rates.sync_header_errors },
		{ COUNTER_UNKNOWN_BLOCKS, rates.unknown_blocks },
		{ COUNTER_PARITY_ERRORS, rates.parity_errors },
		{ fire_code ? COUNTER_FIRE_CODE_CORRECTED_BLOCKS
			    : COUNTER_RS_CORRECTED_BLOCKS,
		  rates.corrected_blocks },
		{ fire_code ? COUNTER_FIRE_CODE_UNCORRECTABLE_BLOCKS
			    : COUNTER_RS_UNCORRECTABLE_BLOCKS,
		  rates.uncorrectable_blocks },
		/* In two parts, so that rounding never puts it below blocks. */
		{ COUNTER_RS_CORRECTED_SYMBOLS,
		  fire_code ? 0 : rates.corrected_blocks },
		{ COUNTER_RS_CORRECTED_SYMBOLS,
		  rates.corrected_symbols - rates.corrected_blocks },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		counter_add(fabric, port, rows[i].counter,
			    events_between(rows[i].per_second, from, to));
}

/* Whoever moves the port's clock on counts the errors of that stretch. */
static void count_noise(const struct fabric *fabric, uint32_t port)
{
	const struct port *entry = fabric_port(fabric, port);
	struct port_counters *store = store_of(fabric, port);
	uint64_t from, to;

	if (!entry || !store || !(entry->link.bit_error_rate > 0))
		return;
	from = load_acquire(&store->noise_counted_until);
	to = clock_now();
	if (to > from &&
	    compare_and_swap(&store->noise_counted_until, from, to) && from)
		add_noise(fabric, port, entry, from, to);
}

static bool rises_with_noise(enum counter counter)
{
	return counter >= COUNTER_SYMBOL_ERROR &&
	       counter <= COUNTER_RS_CORRECTED_SYMBOLS;
}

static uint64_t sum_of(const struct fabric *fabric, uint32_t port,
		       unsigned int sources)
{
	const struct port_counters *store = store_of(fabric, port);
	uint64_t sum = 0;

	for (unsigned int i = 0; store && i < COUNTER_SHARED; i++)
		if (sources & 1U << i)
			sum += load_relaxed(&store->value[i]);
	return sum;
}

/* What has been counted since the start, for a counter with a baseline. */
static uint64_t running_total(const struct fabric *fabric, uint32_t port,
			      enum counter counter)
{
	const struct derivation *derivation = &derivations[counter];
	const struct port *entry = fabric_port(fabric, port);

	if (counter < COUNTER_SHARED)
		return sum_of(fabric, port, 1U << counter);
	if (counter == COUNTER_MILLISECONDS)
		return clock_now() / MILLISECOND;
	return sum_of(fabric, derivation->at_peer && entry ? entry->peer : port,
		      derivation->sources);
}

/* NULL for a counter whose word is its own, and is simply overwritten. */
static uint64_t *baseline_of(struct port_counters *store, enum counter counter)
{
	if (counter < COUNTER_SHARED)
		return &store->baseline[counter];
	if (counter >= COUNTER_STORED)
		return &store->baseline[COUNTER_SHARED + counter -
					COUNTER_STORED];
	return NULL;
}

uint64_t counter_read_full(const struct fabric *fabric, uint32_t port,
			   enum counter counter)
{
	struct port_counters *store = store_of(fabric, port);
	const uint64_t *baseline;
	uint64_t taken_off;

	if (!store)
		return 0;
	if (rises_with_noise(counter))
		count_noise(fabric, port);
	baseline = baseline_of(store, counter);
	if (!baseline)
		return load_relaxed(&store->value[counter]);
	/* In this order, a clear meanwhile cannot make it negative. */
	taken_off = load_acquire(baseline);
	return running_total(fabric, port, counter) - taken_off;
}

uint64_t counter_read(const struct fabric *fabric, uint32_t port,
		      enum counter counter)
{
	const struct counter_info *info = &counter_infos[counter];
	uint64_t value = counter_read_full(fabric, port, counter);

	if (info->group == COUNTERS_HARDWARE)
		return value & counter_saturate(UINT64_MAX, info->bits);
	return counter_saturate(value, info->bits);
}

void counter_set(const struct fabric *fabric, uint32_t port,
		 enum counter counter, uint64_t value)
{
	struct port_counters *store = store_of(fabric, port);
	uint64_t *baseline;

	if (!store)
		return;
	if (rises_with_noise(counter))
		count_noise(fabric, port);
	baseline = baseline_of(store, counter);
	if (baseline)
		store_release(baseline,
			      running_total(fabric, port, counter) - value);
	else
		store_relaxed(&store->value[counter], value);
}

void counters_before_link_change(const struct fabric *fabric, uint32_t port)
{
	count_noise(fabric, port);
}

void counters_before_error_rate_change(const struct fabric *fabric,
				       uint32_t port)
{
	struct port_counters *store = store_of(fabric, port);

	count_noise(fabric, port);
	if (store)
		exchange(&store->noise_counted_until, clock_now());
}

void counters_before_peer_change(const struct fabric *fabric, uint32_t port,
				 uint32_t new_peer)
{
	struct port_counters *store = store_of(fabric, port);

	for (enum counter i = COUNTER_STORED; store && i < COUNTER_COUNT; i++)
		if (derivations[i].at_peer)
			add_relaxed(baseline_of(store, i),
				    sum_of(fabric, new_peer,
					   derivations[i].sources) -
					    running_total(fabric, port, i));
}
