/*
 * Port counters: 64 bits each in the store, and as wide as a view says.
 *
 * Any process may add to, read or set any of them: each word changes by one
 * atomic operation. A port's store is not touched until one of those happens.
 */
#pragma once

#include "fabric/model.h"

enum counter {
	/* Others are worked out from these, so their words only ever rise. */
	COUNTER_XMIT_DATA,
	COUNTER_UNICAST_XMIT_PACKETS,
	COUNTER_MULTICAST_XMIT_PACKETS,
	COUNTER_RCV_ERRORS,
	COUNTER_RCV_SWITCH_RELAY_ERRORS,
	COUNTER_XMIT_DISCARDS,
	COUNTER_SHARED,

	COUNTER_LINK_ERROR_RECOVERY = COUNTER_SHARED,
	COUNTER_LINK_DOWNED,
	COUNTER_RCV_REMOTE_PHYSICAL_ERRORS,
	COUNTER_XMIT_CONSTRAINT_ERRORS,
	COUNTER_RCV_CONSTRAINT_ERRORS,
	COUNTER_LOCAL_LINK_INTEGRITY_ERRORS,
	COUNTER_EXCESSIVE_BUFFER_OVERRUN_ERRORS,
	COUNTER_QP1_DROPPED,
	COUNTER_VL15_DROPPED,
	COUNTER_XMIT_WAIT,
	COUNTER_PKEY_VIOLATIONS,
	COUNTER_QKEY_VIOLATIONS,

	/* Causes of errors and discards. The RoCE gateway counts the first two,
	 * and only an operator sets the rest. */
	COUNTER_MALFORMED_PACKET_ERRORS,
	COUNTER_BUFFER_OVERRUN_ERRORS,
	COUNTER_VL_MAPPING_ERRORS,
	COUNTER_LOOPING_ERRORS,
	COUNTER_NEIGHBOR_MTU_DISCARDS,
	COUNTER_LIFETIME_DISCARDS,
	COUNTER_HEAD_OF_QUEUE_DISCARDS,

	/* These rise with time on a noisy cable. */
	COUNTER_SYMBOL_ERROR,
	COUNTER_SYNC_HEADER_ERRORS,
	COUNTER_UNKNOWN_BLOCKS,
	COUNTER_PARITY_ERRORS,
	COUNTER_FIRE_CODE_CORRECTED_BLOCKS,
	COUNTER_FIRE_CODE_UNCORRECTABLE_BLOCKS,
	COUNTER_RS_CORRECTED_BLOCKS,
	COUNTER_RS_UNCORRECTABLE_BLOCKS,
	COUNTER_RS_CORRECTED_SYMBOLS,

	COUNTER_RX_WRITE_REQUESTS,
	COUNTER_RX_READ_REQUESTS,
	COUNTER_RX_ATOMIC_REQUESTS,
	COUNTER_OUT_OF_BUFFER,
	COUNTER_OUT_OF_SEQUENCE,
	COUNTER_DUPLICATE_REQUEST,
	COUNTER_RNR_NAK_RETRY_ERR,
	COUNTER_PACKET_SEQ_ERR,
	COUNTER_IMPLIED_NAK_SEQ_ERR,
	COUNTER_LOCAL_ACK_TIMEOUT_ERR,
	COUNTER_RESP_LOCAL_LENGTH_ERROR,
	COUNTER_RESP_CQE_ERROR,
	COUNTER_REQ_CQE_ERROR,
	COUNTER_REQ_REMOTE_INVALID_REQUEST,
	COUNTER_REQ_REMOTE_ACCESS_ERRORS,
	COUNTER_RESP_REMOTE_ACCESS_ERRORS,
	COUNTER_RESP_CQE_FLUSH_ERROR,
	COUNTER_REQ_CQE_FLUSH_ERROR,
	COUNTER_ROCE_ADP_RETRANS,
	COUNTER_RX_ICRC_ENCAPSULATED,
	COUNTER_STORED,

	/*
	 * Worked out when read, so not for counter_add(). What a port receives
	 * is what its cable's other end sent.
	 */
	COUNTER_XMIT_PACKETS = COUNTER_STORED,
	COUNTER_RCV_DATA,
	COUNTER_RCV_PACKETS,
	COUNTER_UNICAST_RCV_PACKETS,
	COUNTER_MULTICAST_RCV_PACKETS,
	COUNTER_LOCAL_PHYSICAL_ERRORS,
	COUNTER_DLID_MAPPING_ERRORS,
	COUNTER_INACTIVE_DISCARDS,
	COUNTER_MILLISECONDS,
	COUNTER_COUNT,
};

/* Data counters are in words of this many bytes. */
#define COUNTER_DATA_UNIT 4
/* The most that a counter is set to. From there it never reaches 2^64. */
#define COUNTER_SET_MAX INT64_MAX

/* The busy words come first, so they share no line with a neighbour's. */
struct port_counters {
	_Alignas(CACHE_LINE) uint64_t value[COUNTER_STORED];
	/* Taken off the shared counters, and then those that are worked out. */
	uint64_t baseline[COUNTER_SHARED + COUNTER_COUNT - COUNTER_STORED];
	/* Bit errors are in the counters up to this time. */
	uint64_t noise_counted_until;
};

enum counter_group {
	/* Not in sysfs. They stop at all ones. */
	COUNTERS_MANAGEMENT,
	/* sysfs `counters/`: they stop at all ones. */
	COUNTERS_PORT,
	/* sysfs `hw_counters/`: they wrap. */
	COUNTERS_HARDWARE,
};

struct counter_info {
	const char *name;
	/* What perfquery calls it, or NULL. */
	const char *perfquery_name;
	enum counter_group group;
	unsigned int bits;
};

extern const struct counter_info counter_infos[COUNTER_COUNT];

void counter_add(const struct fabric *fabric, uint32_t port,
		 enum counter counter, uint64_t amount);
/* A transport packet has reached `port` damaged. */
void count_bad_icrc(const struct fabric *fabric, uint32_t port);
/* The value, cut to the width in counter_infos[]. */
uint64_t counter_read(const struct fabric *fabric, uint32_t port,
		      enum counter counter);
/* All 64 bits, for a view that has a width of its own. */
uint64_t counter_read_full(const struct fabric *fabric, uint32_t port,
			   enum counter counter);
/* 0 clears it. No other counter changes, here or at the cable's other end. */
void counter_set(const struct fabric *fabric, uint32_t port,
		 enum counter counter, uint64_t value);

static inline uint64_t counter_saturate(uint64_t value, unsigned int bits)
{
	return MIN(value, UINT64_MAX >> (64 - bits));
}

/* The last three are for the daemon, which writes the port's entry. */

/*
 * Call just before the port's FEC mode, width, speed or physical state changes:
 * it counts the bit errors up to now. It does nothing on a clean cable.
 */
void counters_before_link_change(const struct fabric *fabric, uint32_t port);
/* The same, just before `link.bit_error_rate` changes. It starts the clock. */
void counters_before_error_rate_change(const struct fabric *fabric,
				       uint32_t port);
/*
 * Call just before the port's `peer` changes on a fabric that has carried
 * traffic, so that its receive counters keep their values.
 */
void counters_before_peer_change(const struct fabric *fabric, uint32_t port,
				 uint32_t new_peer);
