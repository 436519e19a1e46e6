#include "mgmt/cm/addresses.h"

#include <stdio.h>
#include <strings.h>

/* The default host's GID has 127.0.0.1, which to any host means itself. */
#define DEFAULT_HOST_ADDRESS 0x7f010000
/* 127.2.0.0/16 is the network of each host's ib0, 127.3.0.0/16 of ib1... */
#define INFINIBAND_NETWORKS 0x7f020000
#define NETWORK_SIZE 0x10000

uint32_t host_adapter(const struct fabric *fabric, uint32_t index,
		      enum link_layer layer, uint32_t nth)
{
	const struct host *host = fabric_host(fabric, index);
	uint32_t count = host ? load_acquire(&host->adapter_count) : 0;

	for (uint32_t i = 0; i < MIN(count, HOST_MAX_ADAPTERS); i++) {
		const struct node *node =
			fabric_node(fabric, host->adapters[i]);

		if (node && node->link_layer == layer && !nth--)
			return host->adapters[i];
	}
	return FABRIC_NONE;
}

/* The N of ibN, or -1 for what goes by the host's own address. */
static int interface_number(const struct fabric *fabric,
			    struct address_owner owner)
{
	for (int n = 0; owner.adapter != FABRIC_NONE && n < HOST_MAX_ADAPTERS;
	     n++)
		if (host_adapter(fabric, owner.host, LINK_INFINIBAND, n) ==
		    owner.adapter)
			return n;
	return -1;
}

uint32_t address_of(const struct fabric *fabric, struct address_owner owner)
{
	int number = interface_number(fabric, owner);

	if (number < 0)
		return owner.host ? fabric_host(fabric, owner.host)->ipv4
				  : DEFAULT_HOST_ADDRESS;
	return INFINIBAND_NETWORKS + number * NETWORK_SIZE + owner.host;
}

void address_name(const struct fabric *fabric, struct address_owner owner,
		  char name[ADDRESS_NAME_SIZE])
{
	int number = interface_number(fabric, owner);
	int length = sprintf(name, "%.*s", HOST_NAME_SIZE - 1,
			     fabric_host(fabric, owner.host)->name);

	if (number >= 0)
		sprintf(name + length, "-ib%d", number % HOST_MAX_ADAPTERS);
}

bool address_find(const struct fabric *fabric, uint32_t ipv4,
		  struct address_owner *owner)
{
	*owner = (struct address_owner){ ipv4 % NETWORK_SIZE, FABRIC_NONE };
	if (fabric_host(fabric, owner->host) &&
	    address_of(fabric, *owner) == ipv4)
		return true;
	owner->adapter =
		host_adapter(fabric, owner->host, LINK_INFINIBAND,
			     (ipv4 - INFINIBAND_NETWORKS) / NETWORK_SIZE);
	return owner->adapter != FABRIC_NONE;
}

static uint32_t find_host(const struct fabric *fabric, const char *name,
			  size_t length)
{
	const struct host *host;

	if (length >= HOST_NAME_SIZE)
		return FABRIC_NONE;
	for (uint32_t i = 0; (host = fabric_host(fabric, i)); i++)
		if (!strncasecmp(host->name, name, length) &&
		    !host->name[length])
			return i;
	return FABRIC_NONE;
}

bool address_find_name(const struct fabric *fabric, const char *name,
		       struct address_owner *owner)
{
	const char *dash = strrchr(name, '-');
	char candidate[ADDRESS_NAME_SIZE];

	owner->adapter = FABRIC_NONE;
	owner->host = fabric_find_host(fabric, name);
	if (owner->host == FABRIC_NONE)
		owner->host = find_host(fabric, name, strlen(name));
	if (owner->host != FABRIC_NONE || !dash)
		return owner->host != FABRIC_NONE;
	owner->host = find_host(fabric, name, dash - name);
	for (uint32_t n = 0;; n++) {
		owner->adapter =
			host_adapter(fabric, owner->host, LINK_INFINIBAND, n);
		if (owner->adapter == FABRIC_NONE)
			return false;
		address_name(fabric, *owner, candidate);
		if (!strcasecmp(candidate, name))
			return true;
	}
}
