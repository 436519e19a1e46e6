/* Checksum and segmentation offloads, on a parsed frame. */
#pragma once

#include "wire/frame.h"

enum checksum {
	CHECKSUM_IP = 1 << 0,
	CHECKSUM_TRANSPORT = 1 << 1,
	CHECKSUM_ALL = CHECKSUM_IP | CHECKSUM_TRANSPORT,
};

/*
 * Those of `checksums` that are right in layer `which`. IPv6, and UDP over IPv4
 * with none, count so.
 */
unsigned int offload_verify(const uint8_t *frame, uint32_t length,
			    const struct frame_fields *fields,
			    unsigned int which, unsigned int checksums);
/* Fill in those of `checksums` that layer `which` has. */
void offload_fill(uint8_t *frame, uint32_t length,
		  const struct frame_fields *fields, unsigned int which,
		  unsigned int checksums);

/* One of the frames that a large TCP send is cut into. */
struct tcp_piece {
	uint32_t number;
	/* Of its payload, in the large send's. */
	uint32_t offset;
	bool last;
};

/*
 * `frame` has the large send's headers and this piece's payload. Set lengths,
 * IPv4 IDs, the sequence number, flags and checksums. The TCP header may be in
 * a tunnel. A frame that has none stays as it is.
 */
void offload_cut_tcp(uint8_t *frame, uint32_t length,
		     struct frame_fields *fields,
		     const struct tcp_piece *piece);
