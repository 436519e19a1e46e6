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
