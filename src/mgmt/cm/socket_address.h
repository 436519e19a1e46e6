/* The three families of address that rdma_cm takes, seen as one. */
#pragma once

#include <infiniband/ib.h>
#include <netinet/in.h>

#include "base/util.h"
#include "wire/gid.h"

union socket_address {
	sa_family_t family;
	struct sockaddr_in ipv4;
	struct sockaddr_in6 ipv6;
	struct sockaddr_ib ib;
};

/* 0 for another family. */
size_t socket_address_size(const union socket_address *address);
/* False unless `bytes` starts with a whole address within `room`. */
bool socket_address_read(union socket_address *address, const void *bytes,
			 size_t room);

/* The IP address or GID, with IPv4 mapped. */
struct gid socket_address_ip(const union socket_address *address);
void socket_address_set_ip(union socket_address *address, const struct gid *ip);
/* The port number. */
uint16_t socket_address_number(const union socket_address *address);
void socket_address_set_number(union socket_address *address, uint16_t number);

bool ip_is_wildcard(const struct gid *ip);
/* ::1 or 127.0.0.0/16. The rest of 127.0.0.0/8 belongs to simulated hosts. */
bool ip_is_loopback(const struct gid *ip);

static inline bool ip_is_any(const struct gid *ip)
{
	return ip_is_wildcard(ip) || ip_is_loopback(ip);
}

/* For messages: "127.1.0.2:7174". The text lasts as long as the struct. */
struct address_text {
	char text[INET6_ADDRSTRLEN + sizeof("[]:65535")];
};

struct address_text socket_address_text(const union socket_address *address);
