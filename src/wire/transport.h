/*
 * Segments as transport packets: the BTH and its extension headers, for RC, UC,
 * UD and XRC (IBA 9.2, 9.3). A packet is its headers, its data, zeros up to a
 * multiple of four bytes, and the ICRC of wire/icrc.h.
 */
#pragma once

#include "wire/segment.h"

#define BTH_SIZE 12
#define ICRC_SIZE 4
/* A BTH, an XRCETH and an AtomicETH. */
#define TRANSPORT_HEADERS_MAX 44
#define TRANSPORT_PACKET_MAX                                                   \
	(TRANSPORT_HEADERS_MAX + (1U << MTU_MAX_SHIFT) + ICRC_SIZE)

/* What a packet says and a segment does not. */
struct transport_extras {
	/* How many messages the responder has finished. */
	uint32_t msn;
	/* Even though this is not the end of an RC request. */
	bool asks_for_ack;
};

/* Where one packet's data is in its segment's payload. */
struct transport_layout {
	uint32_t header_size;
	uint32_t offset;
	uint32_t length;
	uint32_t padding;
};

/* From the BTH through the ICRC. */
static inline uint32_t transport_size(const struct transport_layout *layout)
{
	return layout->header_size + layout->length + layout->padding +
	       ICRC_SIZE;
}

/* Whether a segment that passed segment_is_valid() has packets at all. */
bool transport_can_carry(const struct segment *segment);

/*
 * Write the headers of packet `index`, which is below segment_packets(). Only
 * an atomic's or its response's `payload` is read: that goes into the headers.
 */
struct transport_layout
transport_encode(const struct segment *segment, const uint8_t *payload,
		 uint32_t index, struct transport_extras extras,
		 uint8_t headers[TRANSPORT_HEADERS_MAX]);

struct transport_packet {
	/*
	 * The ports are 0, and so is the source QP unless it is a datagram. A
	 * message's last packet does not show its MTU, and gets the largest.
	 */
	struct segment segment;
	struct transport_extras extras;
	/* Points into the packet, or to `atomic`. */
	const uint8_t *payload;
	struct atomic_operands atomic;
};

/*
 * Read `size` bytes from the BTH through the ICRC, which is not checked.
 * Returns false if they are malformed, or have an opcode that is not known.
 */
bool transport_decode(const uint8_t *bytes, size_t size,
		      struct transport_packet *packet);
