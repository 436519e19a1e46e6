/*
 * getifaddrs(3), where libfabric and others look for addresses to give rdma_cm.
 * They pass over the loopback interface, so the host's addresses are listed
 * after the machine's, as interfaces of their own.
 */
#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/in.h>
#include <pthread.h>
#include <stdio.h>

#include "fabric/client.h"
#include "mgmt/cm/addresses.h"
#include "preload/host_calls.h"
#include "preload/interpose.h"

/* Every list ends in these. freeifaddrs(3) frees one block, and walks none. */
static struct interface {
	struct ifaddrs entry;
	struct sockaddr_in address, mask;
	char name[IF_NAMESIZE];
} interfaces[HOST_MAX_ADAPTERS];
static unsigned int interface_count;

static void add_interface(const char *kind, uint32_t number, uint32_t ipv4)
{
	struct interface *new = &interfaces[interface_count];

	snprintf(new->name, sizeof(new->name), "%s%u", kind, number);
	new->address.sin_family = new->mask.sin_family = AF_INET;
	new->address.sin_addr.s_addr = htonl(ipv4);
	new->mask.sin_addr.s_addr = htonl(IN_CLASSB_NET);
	new->entry = (struct ifaddrs){
		.ifa_name = new->name,
		.ifa_flags = IFF_UP | IFF_RUNNING,
		.ifa_addr = (struct sockaddr *)&new->address,
		.ifa_netmask = (struct sockaddr *)&new->mask,
	};
	if (interface_count++)
		new[-1].entry.ifa_next = &new->entry;
}

static void describe_interfaces(void)
{
	const struct fabric *fabric = fabric_attachment()->fabric;
	struct address_owner owner = { fabric_attachment()->host_index };

	for (uint32_t n = 0; n < HOST_MAX_ADAPTERS - 1; n++) {
		owner.adapter =
			host_adapter(fabric, owner.host, LINK_INFINIBAND, n);
		if (owner.adapter != FABRIC_NONE)
			add_interface("ib", n, address_of(fabric, owner));
	}
	owner.adapter = host_adapter(fabric, owner.host, LINK_ETHERNET, 0);
	if (owner.adapter != FABRIC_NONE)
		add_interface("roce", 0, address_of(fabric, owner));
}

WRAP(int, getifaddrs, struct ifaddrs **list)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	int err = NEXT(getifaddrs)(list);
	const struct fabric *fabric = err || !*list ? NULL : running_fabric();

	/* A program must not offer these addresses to another machine. */
	if (!fabric || roce_is_on(&fabric->roce))
		return err;
	pthread_once(&once, describe_interfaces);
	while (*list)
		list = &(*list)->ifa_next;
	if (interface_count)
		*list = &interfaces->entry;
	return 0;
}
