/*
 * Captures. Each has shared memory of its own, with a lane for each process
 * that sends: that process writes records, and the capturing one reads them.
 */
#pragma once

#include "wire/grh.h"

#define CAPTURES_MAX 8
#define CAPTURES_ALL ((1U << CAPTURES_MAX) - 1)
/* The daemon has lane 0, and a member the one after its slot's number. */
#define CAPTURE_LANES 4097
#define CAPTURE_LANE_SIZE (4ULL * MIB)
/* The most that one record carries. */
#define CAPTURE_PAYLOAD_MAX (64 * KIB)

/* In the model. */
struct capture_table {
	/* A bit for each entry. */
	uint32_t used;
	struct capture_entry {
		/* Never used twice, and 0 once it has ended. */
		uint32_t id;
		/* FABRIC_NONE for the whole fabric. */
		uint32_t port;
	} entries[CAPTURES_MAX];
};

/* All that goes before a packet's BTH. */
struct envelope {
	/* Its type says whether the link is Ethernet. */
	struct grh_fields network;
	bool global;
	uint8_t service_level;
	/* RoCE v2's source port, if it has left the machine. Else 0. */
	uint16_t udp_port;
	uint16_t source_lid;
	uint16_t dest_lid;
	uint8_t source_mac[MAC_SIZE];
	uint8_t dest_mac[MAC_SIZE];
};

enum capture_kind {
	/* Fills the lane up to its end. Only the first two fields are there. */
	CAPTURED_PADDING,
	CAPTURED_SEGMENT,
	/* Of the segment, only `length` counts. */
	CAPTURED_FRAME,
};

/* The payload follows. */
struct capture_record {
	uint32_t size;
	uint8_t kind;
	/* A fault has changed a bit since the CRCs were made. */
	bool corrupted;
	/* As clock_now(), and from before any receiver could act on it. */
	uint64_t time;
	uint32_t msn;
	struct envelope envelope;
	struct segment segment;
};

struct capture_lane {
	/* Positions count bytes and never wrap. The writer has this line. */
	OWN_LINE uint64_t head;
	/* The time of the record that is being made, or 0. */
	uint64_t busy_since;
	/* Packets that found no room. */
	uint64_t dropped;
	OWN_LINE uint64_t tail;
};

/* The start of the memory. */
struct capture_area {
	/* A futex: 1 while the reader sleeps. */
	uint32_t asleep;
	/* The reader will take no more. */
	bool closed;
	struct capture_lane lanes[CAPTURE_LANES];
};

_Static_assert(sizeof(struct capture_area) <= CAPTURE_LANE_SIZE, "see below");

/* Where a lane's records are in the memory. CAPTURE_LANES gives its size. */
static inline uint64_t capture_lane_offset(uint32_t lane)
{
	return (lane + 1ULL) * CAPTURE_LANE_SIZE;
}

static inline uint32_t capture_record_size(uint32_t payload)
{
	return ALIGN_UP(sizeof(struct capture_record) + payload, CACHE_LINE);
}
