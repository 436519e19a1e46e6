/*
 * Sending RoCE v2 on the fabric's UDP socket. Each process sends for itself,
 * which spares a packet one copy and one wake-up. Only the gateway receives.
 */
#pragma once

#include <sys/socket.h>

#include "base/hidden_fd.h"
#include "fabric/model.h"
#include "link/buffer.h"
#include "wire/grh.h"
#include "wire/transport.h"

/* The most that one datagram, and so one run of packets, can hold. */
#define UDP_RUN_BYTES 65507
#define UDP_BATCH_BYTES (96 * KIB)
#define UDP_BATCH_RUNS 32

/* It has no padding. */
struct udp_route {
	struct gid dest;
	uint8_t traffic_class;
	/* 0 leaves it to the system. */
	uint8_t hop_limit;
};

/* Packets of one size, but for the last, which the kernel cuts apart. */
struct udp_run {
	struct iovec bytes;
	uint16_t packet_size;
	uint16_t count;
};

/* Zero it, and set the first two. One thread at a time may use it. */
struct udp_sender {
	const struct fabric *fabric;
	struct hidden_fd socket;
	/* The interface cannot cut runs apart. */
	bool sends_singly;
	struct udp_route route;
	uint32_t run_count;
	uint32_t used;
	struct udp_run runs[UDP_BATCH_RUNS];
	/* A copy, so that the ICRC fits though the program changes its data. */
	uint8_t bytes[UDP_BATCH_BYTES];
};

/*
 * Add the packets of `segment`, whose payload is at `offset` in `buffer`. They
 * go at the next udp_flush(), or before. Only the last gets `asks_for_ack`.
 */
void udp_queue(struct udp_sender *sender, const struct udp_route *route,
	       const struct segment *segment, const struct buffer *buffer,
	       uint32_t offset, struct transport_extras extras);
/* What the system refuses, or has no room for within a moment, is lost. */
void udp_flush(struct udp_sender *sender);

/*
 * For a packet of `size` bytes from the BTH through the ICRC, with IP ID `id`.
 */
uint32_t udp_icrc(const struct grh_fields *fields, uint16_t source_port,
		  uint16_t id, const uint8_t *packet, uint32_t size);

/*
 * A segment from the gateway names no port, so no QP admits it unawares. On a
 * connection it has no source QP either, and there the two sources hold the
 * sender's roce_sender_tag(), and AckReq.
 */
static inline void udp_mark_segment(struct segment *segment, uint64_t tag,
				    bool asks_for_ack)
{
	segment->dest_port = segment->source_port = FABRIC_NONE;
	if (!service_is_connected(segment->service))
		return;
	segment->source_port = tag;
	segment->source_qpn = (tag >> 32) << 1 | asks_for_ack;
}

static inline uint64_t udp_segment_tag(const struct segment *segment)
{
	return (uint64_t)(segment->source_qpn >> 1) << 32 |
	       segment->source_port;
}

static inline bool udp_segment_asks_for_ack(const struct segment *segment)
{
	return segment->source_qpn & 1;
}
