/*
 * The transport's unit: one header for a run of packets with consecutive PSNs.
 * A segment can be cut at any multiple of its MTU.
 */
#pragma once

#include "base/util.h"

#define PSN_MASK 0xffffffU
#define QPN_MASK 0xffffffU
#define QPN_MULTICAST 0xffffffU
#define GRH_SIZE 40
#define DETH_SIZE 8
#define ATOMIC_SIZE 8
#define MTU_MAX_SHIFT 12

enum service {
	SERVICE_RC,
	SERVICE_UC,
	SERVICE_UD,
	/* Ethernet frames. */
	SERVICE_RAW,
	SERVICE_COUNT,
};

/* The others send datagrams, which are never cut. */
static inline bool service_is_connected(unsigned int service)
{
	return service < SERVICE_UD;
}

enum operation {
	OP_SEND,
	OP_WRITE,
	OP_READ,
	OP_COMPARE_SWAP,
	OP_FETCH_ADD,
	/* From here on, a responder sends them. */
	OP_READ_RESPONSE,
	OP_ATOMIC_RESPONSE,
	OP_ACKNOWLEDGE,
	OP_COUNT,
};

enum segment_flag {
	SEGMENT_FIRST = 1 << 0,
	SEGMENT_LAST = 1 << 1,
	SEGMENT_IMMEDIATE = 1 << 2,
	SEGMENT_SOLICITED = 1 << 3,
	/* A datagram's payload starts with its 40-byte network header. */
	SEGMENT_GRH = 1 << 4,
	/* A SEND that invalidates the key in `immediate`. */
	SEGMENT_INVALIDATE = 1 << 5,
	/* RC between an XRC initiator and target. A request names an SRQ. */
	SEGMENT_XRC = 1 << 6,
	/* Only a message's last segment has these. */
	SEGMENT_ENDING = SEGMENT_LAST | SEGMENT_IMMEDIATE | SEGMENT_SOLICITED |
			 SEGMENT_INVALIDATE,
};

/* The syndrome byte of an acknowledgement (IBA 9.7.5.2). */
enum syndrome {
	/* With "no credit information" in the low five bits. */
	SYNDROME_ACK = 0x1f,
	/* The low five bits are the timer. */
	SYNDROME_RNR = 0x20,
	SYNDROME_SEQUENCE = 0x60,
	SYNDROME_INVALID_REQUEST = 0x61,
	SYNDROME_REMOTE_ACCESS = 0x62,
	SYNDROME_REMOTE_OPERATION = 0x63,
	SYNDROME_KIND_MASK = 0xe0,
};

struct segment {
	uint8_t operation : 4;
	uint8_t service : 4;
	uint8_t flags;
	uint16_t pkey;
	uint32_t psn : 24;
	/* Use segment_srq(): a record's first cache line has no other room. */
	uint32_t srq_low : 8;
	uint32_t dest_qpn : 24;
	uint32_t srq_high : 8;
	uint32_t source_qpn : 24;
	uint32_t mtu_shift : 8;
	/* Of this segment's payload. */
	uint32_t length;
	/* As the program gave it, so big-endian. */
	uint32_t immediate;
	/* Indexes in the fabric. */
	uint32_t source_port;
	uint32_t dest_port;
	union {
		/* A WRITE's first segment, a READ or an atomic. */
		struct {
			uint64_t address;
			uint32_t key;
			uint32_t length;
		} remote;
		struct {
			uint32_t qkey;
			uint16_t source_lid;
			uint16_t dest_lid;
			uint8_t service_level;
		} datagram;
		/* What steering found. */
		struct {
			uint32_t tag;
			uint32_t hash;
			/* enum ibv_rx_hash_fields. */
			uint8_t hashed_fields;
			/* enum checksum: those that are right. */
			uint8_t checksums;
			/* As in struct layer_fields. */
			uint8_t has;
			uint8_t protocol;
			/* Those three are of the inner layer. */
			uint8_t tunnelled;
		} frame;
		uint8_t syndrome;
	};
};

/* XRC SRQs have numbers from 1 up to this. */
#define SRQ_NUMBER_MAX 0xffffU

static inline uint32_t segment_srq(const struct segment *segment)
{
	return segment->srq_high << 8 | segment->srq_low;
}

/* A number that no SRQ can have becomes 0. */
static inline void segment_set_srq(struct segment *segment, uint32_t number)
{
	number = number <= SRQ_NUMBER_MAX ? number : 0;
	segment->srq_low = number & 0xff;
	segment->srq_high = number >> 8;
}

/* The payload of an atomic request. */
struct atomic_operands {
	uint64_t swap_or_add;
	uint64_t compare;
};

struct operation_info {
	const char *name;
	/* The responder answers with data. */
	bool fetches;
	/* Header bytes after the BTH: in a message's first packet, */
	uint8_t first_header;
	/* and in its last, when that is another packet. */
	uint8_t last_header;
};

extern const struct operation_info operations[OP_COUNT];

/* How far `psn` is ahead of `base`; negative when behind. */
static inline int32_t psn_distance(uint32_t psn, uint32_t base)
{
	return (int32_t)((psn - base) << 8) >> 8;
}

/* An empty message still takes a packet. */
static inline uint32_t packet_count(uint32_t length, unsigned int mtu_shift)
{
	return length ? ((length - 1) >> mtu_shift) + 1 : 1;
}

static inline uint32_t segment_packets(const struct segment *segment)
{
	return !service_is_connected(segment->service)
		       ? 1
		       : packet_count(segment->length, segment->mtu_shift);
}

/* Keep the whole packets among its first `limit` bytes. */
static inline void segment_cut(struct segment *segment, uint32_t limit)
{
	if (segment->length <= limit || !service_is_connected(segment->service))
		return;
	segment->length = limit >> segment->mtu_shift << segment->mtu_shift;
	segment->flags &= ~SEGMENT_ENDING;
}

/* The bytes of its packets between the BTH and the ICRC, padding included. */
uint32_t segment_wire_bytes(const struct segment *segment);

/* Whether each field is in range. Call it on all that comes from outside. */
bool segment_is_valid(const struct segment *segment);

#define PKEY_DEFAULT 0xffff
#define PKEY_FULL_MEMBER 0x8000
#define PKEY_PARTITION 0x7fff

static inline bool pkeys_share_partition(uint16_t a, uint16_t b)
{
	return (a & PKEY_PARTITION) && !((a ^ b) & PKEY_PARTITION);
}

static inline bool pkeys_match(uint16_t a, uint16_t b)
{
	return pkeys_share_partition(a, b) && ((a | b) & PKEY_FULL_MEMBER);
}

/* What a 5-bit RNR timer code means, in nanoseconds (IBA table 45). */
uint64_t rnr_delay(unsigned int code);
