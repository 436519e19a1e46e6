/*
 * Putting raw Ethernet frames on the fabric. Whoever does so steers each frame
 * once: matches, counts and hashes it, and sends a copy to each queue.
 *
 * Call endpoint_map_steering() first.
 */
#pragma once

#include "link/outbound.h"
#include "steering/steering.h"

/* A raw QP, a replay or a TAP device. */
struct frame_source {
	/* FABRIC_NONE unless it is a QP. */
	uint32_t port;
	/* 0 unless it is one. */
	uint32_t qpn;
	/* Captures that have seen the frame that is being flooded. */
	uint32_t shown;
	/* As a rule's. */
	uint64_t domain;
	/* Copies that found no room, in order. */
	struct list backlog;
};

struct frame {
	const uint8_t *bytes;
	uint32_t length;
	struct frame_fields fields;
};

static inline void frame_set(struct frame *frame, const uint8_t *bytes,
			     uint32_t length)
{
	frame->bytes = bytes;
	frame->length = length;
	frame_parse(bytes, length, &frame->fields);
}

/* These four always take the frame. What has to wait is copied. */

/* From the source's port: egress rules, loopback, then the switch. */
void frames_transmit(struct frame_source *source, const struct frame *frame);
/* Into the switch, from outside. */
void frames_switch(struct frame_source *source, const struct frame *frame);
/* To `port` as from its cable, whatever the addresses. */
void frames_arrive(struct frame_source *source, uint32_t port,
		   const struct frame *frame);
/* The last step of each: through the receive rules of `port`. */
void frames_steer(struct frame_source *source, uint32_t port,
		  const struct frame *frame);

/*
 * Send the backlog. Returns NULL once it is empty, or else the peer that has no
 * room. With `may_drop`, copies for a peer that has long stalled are dropped.
 */
struct peer *frames_flush(struct frame_source *source, bool may_drop);
void frames_discard(struct frame_source *source);

void frames_count_drop(uint32_t port, enum drop_reason reason);
