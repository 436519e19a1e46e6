/* RoCE v2's GIDs as socket addresses and as text. */
#pragma once

#include <netinet/in.h>

#include "wire/gid.h"

union ip_address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

/* `interface` matters only for a link-local address. Returns the size. */
socklen_t ip_address_from_gid(const struct gid *gid, uint16_t port,
			      uint32_t interface, union ip_address *address);
/* Its family is AF_INET or AF_INET6. */
struct gid ip_address_gid(const struct sockaddr *address);

static inline uint16_t ip_address_port(const union ip_address *address)
{
	/* Both families have it in the same place. */
	return ntohs(address->v4.sin_port);
}

bool ip_address_parse(const char *text, struct gid *gid);

struct ip_address_text {
	char text[INET6_ADDRSTRLEN];
};

struct ip_address_text ip_address_format(const struct gid *gid);

/* An IPv4 subnet is a mapped one, so its prefix has 96 bits more. */
struct ip_subnet {
	struct gid address;
	uint32_t prefix;
};

bool ip_subnet_contains(const struct ip_subnet *subnet,
			const struct gid *address);
/* The subnet with this prefix that `address` is in. */
struct ip_subnet ip_subnet_of(const struct gid *address, uint32_t prefix);
