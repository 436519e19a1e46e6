#pragma once

#include <netinet/in.h>
#include <stdbool.h>

/* A message with the control data that names its source address. */
struct sourced_message {
	struct msghdr message;
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(
		sizeof(struct in_pktinfo))];
};

/*
 * If `message` is a datagram for a simulated host, and its source is still
 * open, make `sourced` the same from this host's address, and return true.
 */
bool datagram_add_source(int fd, const struct msghdr *message,
			 struct sourced_message *sourced);
