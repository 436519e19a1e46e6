/* Port counters: 64 bits each in the store, and as wide as a view says. */
#pragma once

#include "fabric/model.h"

enum counter {
	/* Traffic. What a port receives is what its cable's other end sent. */
	COUNTER_XMIT_DATA,
	COUNTER_UNICAST_XMIT_PACKETS,
	COUNTER_MULTICAST_XMIT_PACKETS,

	COUNTER_SYMBOL_ERROR,
	COUNTER_LINK_ERROR_RECOVERY,
	COUNTER_LINK_DOWNED,
	COUNTER_RCV_ERRORS,
	COUNTER_RCV_REMOTE_PHYSICAL_ERRORS,
	COUNTER_RCV_SWITCH_RELAY_ERRORS,
	COUNTER_XMIT_DISCARDS,
	COUNTER_XMIT_CONSTRAINT_ERRORS,
	COUNTER_RCV_CONSTRAINT_ERRORS,
	COUNTER_LOCAL_LINK_INTEGRITY_ERRORS,
	COUNTER_EXCESSIVE_BUFFER_OVERRUN_ERRORS,
	COUNTER_VL15_DROPPED,
	COUNTER_XMIT_WAIT,
	COUNTER_PKEY_VIOLATIONS,
	COUNTER_QKEY_VIOLATIONS,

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
	COUNTER_STORED,

	/* Worked out from the stored ones. */
	COUNTER_XMIT_PACKETS = COUNTER_STORED,
	COUNTER_RCV_DATA,
	COUNTER_RCV_PACKETS,
	COUNTER_UNICAST_RCV_PACKETS,
	COUNTER_MULTICAST_RCV_PACKETS,
	COUNTER_COUNT,
};

/* Any process adds to these, atomically. Data is in 4-byte words. */
struct port_counters {
	OWN_LINE uint64_t value[COUNTER_STORED];
};

enum counter_group {
	/* Seen in the port's attributes only. */
	COUNTERS_PORT_INFO,
	/* sysfs `counters/`: they stop at all ones. */
	COUNTERS_PORT,
	/* sysfs `hw_counters/`: they wrap. */
	COUNTERS_HARDWARE,
};

struct counter_info {
	const char *name;
	enum counter_group group;
	unsigned int bits;
};

extern const struct counter_info counter_infos[COUNTER_COUNT];

void counter_add(const struct fabric *fabric, uint32_t port,
		 enum counter counter, uint64_t amount);
/* The value, cut to the width in counter_infos[]. */
uint64_t counter_read(const struct fabric *fabric, uint32_t port,
		      enum counter counter);
