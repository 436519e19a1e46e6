/* The fabric's one UDP socket. */
#pragma once

#include <sys/socket.h>

#include "fabric/roce.h"
#include "link/udp.h"
#include "wire/ip_address.h"

/* Returns the bound socket, or -errno after a line that says why. */
int roce_socket_open(const struct roce_settings *settings);

/* One packet, or several of one size but for the last, from one sender. */
struct datagram {
	struct grh_fields fields;
	uint16_t source_port;
	uint32_t packet_size;
	uint32_t size;
	const uint8_t *bytes;
};

#define INBOX_DATAGRAMS 8

struct inbox {
	struct datagram datagrams[INBOX_DATAGRAMS];
	struct mmsghdr messages[INBOX_DATAGRAMS];
	struct inbox_slot {
		struct iovec piece;
		union ip_address sender;
		_Alignas(struct cmsghdr)
			uint8_t control[3 * CMSG_SPACE(sizeof(int))];
		uint8_t bytes[64 * KIB];
	} slots[INBOX_DATAGRAMS];
};

/*
 * Fill `datagrams`, but for their destination, and return how many came. With
 * `waits`, wait for the first, for a second at the most.
 */
unsigned int roce_socket_receive(int fd, struct inbox *inbox, bool waits);
