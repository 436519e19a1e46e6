#include "mgmt/cm/socket_address.h"

#include <arpa/inet.h>
#include <stdio.h>

#define NUMBER_MASK 0xffffULL

size_t socket_address_size(const union socket_address *address)
{
	switch (address->family) {
	case AF_INET:
		return sizeof(address->ipv4);
	case AF_INET6:
		return sizeof(address->ipv6);
	default:
		return address->family == AF_IB ? sizeof(address->ib) : 0;
	}
}

bool socket_address_read(union socket_address *address, const void *bytes,
			 size_t room)
{
	size_t size;

	memset(address, 0, sizeof(*address));
	memcpy(&address->family, bytes, sizeof(address->family));
	size = socket_address_size(address);
	if (!size || size > room)
		return false;
	memcpy(address, bytes, size);
	return true;
}

struct gid socket_address_ip(const union socket_address *address)
{
	struct gid ip;

	if (address->family == AF_INET)
		return gid_from_ipv4(ntohl(address->ipv4.sin_addr.s_addr));
	if (address->family == AF_IB)
		memcpy(&ip, &address->ib.sib_addr, sizeof(ip));
	else
		memcpy(&ip, &address->ipv6.sin6_addr, sizeof(ip));
	return ip;
}

void socket_address_set_ip(union socket_address *address, const struct gid *ip)
{
	if (address->family == AF_INET)
		address->ipv4.sin_addr.s_addr = htonl(gid_ipv4(ip));
	else if (address->family == AF_IB)
		memcpy(&address->ib.sib_addr, ip, sizeof(*ip));
	else
		memcpy(&address->ipv6.sin6_addr, ip, sizeof(*ip));
}

/* The two IP families keep it in the same place. */
uint16_t socket_address_number(const union socket_address *address)
{
	if (address->family == AF_IB)
		return be64toh(address->ib.sib_sid & address->ib.sib_sid_mask);
	return ntohs(address->ipv4.sin_port);
}

void socket_address_set_number(union socket_address *address, uint16_t number)
{
	struct sockaddr_ib *ib = &address->ib;

	if (address->family != AF_IB) {
		address->ipv4.sin_port = htons(number);
		return;
	}
	ib->sib_sid = htobe64((be64toh(ib->sib_sid) & ~NUMBER_MASK) | number);
	ib->sib_sid_mask = ~0ULL;
}

bool ip_is_wildcard(const struct gid *ip)
{
	return gid_is_ipv4(ip) ? !gid_ipv4(ip)
			       : !memcmp(ip, &in6addr_any, sizeof(*ip));
}

bool ip_is_loopback(const struct gid *ip)
{
	return gid_is_ipv4(ip)
		       ? !((gid_ipv4(ip) ^ INADDR_LOOPBACK) & IN_CLASSB_NET)
		       : !memcmp(ip, &in6addr_loopback, sizeof(*ip));
}

struct address_text socket_address_text(const union socket_address *address)
{
	struct gid ip = socket_address_ip(address);
	bool is_ipv4 = address->family == AF_INET;
	char bare[INET6_ADDRSTRLEN];
	struct address_text result;

	inet_ntop(is_ipv4 ? AF_INET : AF_INET6,
		  is_ipv4 ? (const void *)&address->ipv4.sin_addr : &ip, bare,
		  sizeof(bare));
	snprintf(result.text, sizeof(result.text),
		 is_ipv4 ? "%s:%u" : "[%s]:%u", bare,
		 socket_address_number(address));
	return result;
}
