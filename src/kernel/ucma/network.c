#include "kernel/ucma/network.h"

#include <ifaddrs.h>

#include "fabric/route.h"
#include "kernel/umad/connect.h"
#include "mgmt/cm/addresses.h"
#include "mgmt/cm/socket_address.h"

static const struct fabric *model(void)
{
	return fabric_attachment()->fabric;
}

static uint32_t port_of(uint32_t adapter)
{
	const struct node *node = fabric_node(model(), adapter);

	return node ? node_port(node, 1) : FABRIC_NONE;
}

static uint32_t host_of(uint32_t port)
{
	return fabric_node(model(), fabric_port(model(), port)->node)->host;
}

const struct host *network_host(uint32_t port)
{
	return fabric_host(model(), host_of(port));
}

/* Not the port's node, if that adapter has several ports. */
static uint32_t adapter_of(uint32_t port)
{
	const struct host *host = network_host(port);

	for (uint32_t i = 0; i < MIN(host->adapter_count, HOST_MAX_ADAPTERS);
	     i++)
		if (port_of(host->adapters[i]) == port)
			return host->adapters[i];
	return fabric_port(model(), port)->node;
}

const struct node *network_device(uint32_t port)
{
	return fabric_node(model(), adapter_of(port));
}

bool network_is_own(uint32_t port)
{
	return host_of(port) == fabric_attachment()->host_index;
}

bool network_is_ethernet(uint32_t port)
{
	return port_link_layer(model(), fabric_port(model(), port)) ==
	       LINK_ETHERNET;
}

uint32_t network_default_port(bool infiniband_only)
{
	uint32_t first = FABRIC_NONE, port;

	for (unsigned int i = 0; (port = adapter_port(i)) != FABRIC_NONE; i++) {
		if (infiniband_only && network_is_ethernet(port))
			continue;
		if (fabric_port(model(), port)->state == PORT_ACTIVE)
			return port;
		if (first == FABRIC_NONE)
			first = port;
	}
	return first;
}

/* A host's own address is on its Ethernet adapter, if it has one. */
static uint32_t main_port(uint32_t host)
{
	uint32_t adapter = host_adapter(model(), host, LINK_ETHERNET, 0);

	if (adapter == FABRIC_NONE)
		adapter = host_adapter(model(), host, LINK_INFINIBAND, 0);
	return port_of(adapter);
}

bool network_is_beyond_gateway(const struct gid *ip)
{
	return roce_reaches(model(), model()->roce.port, ip);
}

bool network_is_any(const struct gid *ip)
{
	const struct gid *attached = &model()->roce.settings.address;

	return ip_is_wildcard(ip) ||
	       (ip_is_loopback(ip) && !gid_equal(ip, attached) &&
		!network_is_beyond_gateway(ip));
}

static uint32_t find_gid(const struct host *host, const struct gid *gid)
{
	uint32_t count = load_acquire(&host->adapter_count);

	for (uint32_t i = 0; i < MIN(count, HOST_MAX_ADAPTERS); i++) {
		uint32_t port = port_of(host->adapters[i]);

		if (port != FABRIC_NONE &&
		    port_has_gid(model(), fabric_port(model(), port), gid))
			return port;
	}
	return FABRIC_NONE;
}

static bool is_the_machines(const struct gid *ip)
{
	union socket_address address;
	struct ifaddrs *all;
	bool found = false;

	if (getifaddrs(&all))
		return false;
	for (struct ifaddrs *at = all; at && !found; at = at->ifa_next) {
		struct gid own;

		if (!at->ifa_addr ||
		    !socket_address_read(&address, at->ifa_addr,
					 sizeof(address.ipv6)))
			continue;
		own = socket_address_ip(&address);
		found = gid_equal(&own, ip);
	}
	freeifaddrs(all);
	return found;
}

uint32_t network_find(const struct gid *ip)
{
	uint32_t port = FABRIC_NONE;
	struct address_owner owner;
	const struct host *host;

	if (gid_is_ipv4(ip) && address_find(model(), gid_ipv4(ip), &owner))
		return owner.adapter == FABRIC_NONE ? main_port(owner.host)
						    : port_of(owner.adapter);
	for (uint32_t i = 0;
	     port == FABRIC_NONE && (host = fabric_host(model(), i)); i++)
		port = find_gid(host, ip);
	if (port == FABRIC_NONE && !ip_is_loopback(ip) && is_the_machines(ip))
		return main_port(0);
	return port;
}

bool network_covers(const struct gid *ip)
{
	if (gid_is_ipv4(ip))
		return gid_ipv4(ip) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
	return ip->raw[0] == 0xfe && ip->raw[1] == 0x80;
}

/* Each ibN is a network of its own, which the Nth adapters are on. */
uint32_t network_port_towards(uint32_t dest)
{
	enum link_layer layer = network_device(dest)->link_layer;
	uint32_t own = fabric_attachment()->host_index, adapter;

	for (uint32_t n = 0;
	     (adapter = host_adapter(model(), own, layer, n)) != FABRIC_NONE;
	     n++)
		if (port_of(host_adapter(model(), host_of(dest), layer, n)) ==
		    dest)
			return port_of(adapter);
	return port_of(host_adapter(model(), own, layer, 0));
}

bool network_reaches(uint32_t source, uint32_t dest)
{
	struct address address =
		route_address_of(model(), fabric_port(model(), dest));
	struct route route;

	route_walk(model(), source, &address, &route);
	return route.dest == dest;
}

struct gid network_address(uint32_t port, const struct gid *like)
{
	struct address_owner owner = { host_of(port), adapter_of(port) };
	struct gid gid;

	if (gid_is_ipv4(like))
		return gid_from_ipv4(address_of(model(), owner));
	network_gid(port, like, &gid);
	return gid;
}

static int likeness(const struct gid *a, const struct gid *b)
{
	if (gid_is_ipv4(a) != gid_is_ipv4(b))
		return 1;
	return 2 + (network_covers(a) == network_covers(b)) + gid_equal(a, b);
}

uint8_t network_gid(uint32_t port, const struct gid *ip, struct gid *gid)
{
	struct gid wanted = *ip; /* It may be `*gid`. */
	struct gid_entry entry;
	uint8_t index = 0;
	int best = 0;

	*gid = (struct gid){ 0 };
	for (uint32_t i = 0;
	     port_gid(model(), fabric_port(model(), port), i, &entry); i++) {
		int score = likeness(&entry.gid, &wanted);

		if (entry.type == GID_TYPE_ROCE_V1 || score <= best)
			continue;
		best = score;
		index = i;
		*gid = entry.gid;
	}
	return index;
}
