#include "daemon/default_fabric.h"

#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "daemon/build.h"
#include "fabric/identity.h"
#include "mgmt/cable.h"
#include "mgmt/subnet_manager.h"

#define DEFAULT_HOST "node0"
#define SWITCH_PORTS 254
#define SWITCH_GUIDS (ADAPTER_GUIDS | 1 << 24)

/* Network N has the switch with node index N, and each host's mlx5_N. */
enum {
	NETWORK_INFINIBAND,
	NETWORK_ETHERNET,
	NETWORK_COUNT
};

static const struct network {
	const char *switch_description;
	enum link_layer link_layer;
	uint16_t forwarding_size;
} networks[NETWORK_COUNT] = {
	[NETWORK_INFINIBAND] = { "softhca InfiniBand switch", LINK_INFINIBAND,
				 LID_FIRST_MULTICAST },
	[NETWORK_ETHERNET] = { "softhca Ethernet switch", LINK_ETHERNET, 0 },
};

/* Room for all that the switches can take, so only adding a host can fail. */
static const struct fabric_capacity capacity = {
	.hosts = SWITCH_PORTS,
	.nodes = NETWORK_COUNT * (1 + SWITCH_PORTS),
	.ports = NETWORK_COUNT * (1 + 2 * SWITCH_PORTS),
	.switches = 1,
	.forwarding = LID_FIRST_MULTICAST,
};

static void add_switch(struct fabric *fabric, uint32_t network)
{
	struct node node = {
		.guid = SWITCH_GUIDS + network,
		.system_image_guid = SWITCH_GUIDS + network,
		.host = FABRIC_NONE,
		.vendor_id = IDENTITY_IEEE_VENDOR,
		.device_id = SWITCH_DEVICE_ID,
		.enhanced_port0 = true,
		.forwarding_size = networks[network].forwarding_size,
		.port_count = SWITCH_PORTS,
		.type = NODE_SWITCH,
		.link_layer = networks[network].link_layer,
	};

	snprintf(node.description, sizeof(node.description), "%s",
		 networks[network].switch_description);
	fabric_add_node(fabric, &node);
}

/* Host N has port N + 1, unless `softhca link` has put a cable there. */
static void plug_into(struct fabric *fabric, uint32_t port,
		      const struct node *network_switch, uint32_t host)
{
	for (uint32_t i = 0; i < SWITCH_PORTS; i++) {
		uint32_t peer = node_port(network_switch,
					  (host + i) % SWITCH_PORTS + 1);

		if (fabric_port(fabric, peer)->peer == FABRIC_NONE) {
			cable_plug(fabric, port, peer);
			return;
		}
	}
}

static void add_adapter(struct fabric *fabric, uint32_t host, uint8_t network)
{
	uint64_t guid =
		ADAPTER_GUIDS + (host + 1ULL) * HOST_MAX_ADAPTERS + network;
	struct node node = {
		.guid = guid,
		.system_image_guid = guid,
		.host = host,
		.vendor_id = IDENTITY_IEEE_VENDOR,
		.device_id = IDENTITY_PCI_DEVICE,
		.port_count = 1,
		.type = NODE_ADAPTER,
		.link_layer = networks[network].link_layer,
	};
	uint32_t index;

	snprintf(node.device, sizeof(node.device), "mlx5_%u", network);
	/* A long host name is cut, so that the device's always fits. */
	snprintf(node.description, sizeof(node.description), "%.54s %.8s",
		 fabric_host(fabric, host)->name, node.device);
	index = fabric_add_node(fabric, &node);
	plug_into(fabric, fabric_node(fabric, index)->first_port,
		  fabric_node(fabric, network), host);
}

int default_fabric_plug_in(struct fabric *fabric, const char *name,
			   uint32_t *index)
{
	uint32_t host = fabric_add_host(fabric, name);
	int err = 0;

	if (host == FABRIC_NONE)
		return -ENOSPC;
	for (int network = 0; network < NETWORK_COUNT; network++)
		add_adapter(fabric, host, network);
	if (fabric->sm_node != FABRIC_NONE)
		err = subnet_manager_sweep(fabric, fabric->sm_node);
	fabric_changed(fabric);
	if (!err)
		*index = host;
	return err;
}

static int create(uint32_t sm_node, struct fabric **out)
{
	struct fabric *fabric;
	int fd = fabric_create(&capacity, &fabric);
	uint32_t host;
	int err;

	if (fd < 0)
		return fd;
	fabric->sm_node = sm_node;
	for (int network = 0; network < NETWORK_COUNT; network++)
		add_switch(fabric, network);
	err = default_fabric_plug_in(fabric, DEFAULT_HOST, &host);
	if (err) {
		munmap(fabric, fabric->size);
		close(fd);
		return err;
	}
	*out = fabric;
	return fd;
}

int default_fabric_create(struct fabric **out)
{
	return create(NETWORK_INFINIBAND, out);
}

int default_fabric_create_unmanaged(struct fabric **out)
{
	return create(FABRIC_NONE, out);
}
