#include "wire/ip_address.h"

#include <arpa/inet.h>

#include "base/util.h"

socklen_t ip_address_from_gid(const struct gid *gid, uint16_t port,
			      uint32_t interface, union ip_address *address)
{
	if (gid_is_ipv4(gid)) {
		address->v4 = (struct sockaddr_in){
			.sin_family = AF_INET,
			.sin_port = htons(port),
			.sin_addr.s_addr = htonl(gid_ipv4(gid)),
		};
		return sizeof(address->v4);
	}
	address->v6 = (struct sockaddr_in6){ .sin6_family = AF_INET6,
					     .sin6_port = htons(port),
					     .sin6_scope_id = interface };
	memcpy(&address->v6.sin6_addr, gid, sizeof(*gid));
	return sizeof(address->v6);
}

struct gid ip_address_gid(const struct sockaddr *address)
{
	const union ip_address *ip = (const union ip_address *)address;
	struct gid gid;

	if (address->sa_family == AF_INET)
		return gid_from_ipv4(ntohl(ip->v4.sin_addr.s_addr));
	memcpy(&gid, &ip->v6.sin6_addr, sizeof(gid));
	return gid;
}

bool ip_address_parse(const char *text, struct gid *gid)
{
	struct in_addr v4;

	if (inet_pton(AF_INET, text, &v4) != 1)
		return inet_pton(AF_INET6, text, gid) == 1;
	*gid = gid_from_ipv4(ntohl(v4.s_addr));
	return true;
}

struct ip_address_text ip_address_format(const struct gid *gid)
{
	struct ip_address_text out;
	bool v4 = gid_is_ipv4(gid);

	inet_ntop(v4 ? AF_INET : AF_INET6,
		  gid->raw + (v4 ? GID_IPV4_PREFIX / 8 : 0), out.text,
		  sizeof(out.text));
	return out;
}

struct ip_subnet ip_subnet_of(const struct gid *address, uint32_t prefix)
{
	struct ip_subnet subnet = { .prefix = MIN(prefix, GID_BITS) };
	uint32_t whole = subnet.prefix / 8;

	memcpy(subnet.address.raw, address->raw, whole);
	if (subnet.prefix % 8)
		subnet.address.raw[whole] =
			address->raw[whole] & 0xff00 >> subnet.prefix % 8;
	return subnet;
}

bool ip_subnet_contains(const struct ip_subnet *subnet,
			const struct gid *address)
{
	struct ip_subnet own = ip_subnet_of(address, subnet->prefix);

	return gid_equal(&own.address, &subnet->address);
}
