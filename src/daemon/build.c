#include "daemon/build.h"

#include <errno.h>
#include <infiniband/verbs.h>
#include <netinet/in.h>
#include <stdio.h>
#include <unistd.h>

#include "base/shared_memory.h"
#include "fabric/counters.h"
#include "mgmt/cable.h"

#define TABLE_ALIGNMENT 4096
/* 127.1.0.0, to which a host adds its index. */
#define HOST_NETWORK 0x7f010000

static struct fabric_table place_table(uint64_t *size, uint32_t capacity,
				       size_t entry_size)
{
	struct fabric_table table = {
		.offset = ALIGN_UP(*size, TABLE_ALIGNMENT),
		.capacity = capacity,
	};

	*size = table.offset + capacity * entry_size;
	return table;
}

int fabric_create(const struct fabric_capacity *capacity, struct fabric **out)
{
	uint64_t size = sizeof(struct fabric);
	struct fabric_table hosts =
		place_table(&size, capacity->hosts, sizeof(struct host));
	struct fabric_table nodes =
		place_table(&size, capacity->nodes, sizeof(struct node));
	struct fabric_table ports =
		place_table(&size, capacity->ports, sizeof(struct port));
	struct fabric_table counters = place_table(
		&size, capacity->ports, sizeof(struct port_counters));
	struct fabric_table forwarding =
		place_table(&size, capacity->forwarding, 1);
	/*
	 * A switch has at most one word a LID for each 16 ports, and one more.
	 */
	struct fabric_table multicast = place_table(
		&size,
		(capacity->ports / 16 + capacity->switches) * MULTICAST_LIDS,
		sizeof(uint16_t));
	struct fabric_table node_management = place_table(
		&size, capacity->nodes, sizeof(struct node_management));
	struct fabric_table port_management = place_table(
		&size, capacity->ports, sizeof(struct port_management));
	struct fabric_table groups = place_table(
		&size, FABRIC_MAX_GROUP_ENTRIES, sizeof(struct group_entry));
	int fd = shared_memory_create("softhca-fabric", size);
	struct fabric *fabric;

	if (fd < 0)
		return fd;
	fabric = shared_memory_map(fd, size);
	if (!fabric) {
		int err = -errno;

		close(fd);
		return err;
	}
	fabric->magic = FABRIC_MAGIC;
	fabric->layout = FABRIC_LAYOUT;
	fabric->size = size;
	/* So that a zeroed cache is out of date. */
	fabric->generation = 1;
	fabric->sm_node = FABRIC_NONE;
	fabric->hosts = hosts;
	fabric->nodes = nodes;
	fabric->ports = ports;
	fabric->counters = counters;
	fabric->forwarding = forwarding;
	fabric->multicast = multicast;
	fabric->node_management = node_management;
	fabric->port_management = port_management;
	fabric->groups = groups;
	*out = fabric;
	return fd;
}

void fabric_changed(struct fabric *fabric)
{
	store_release(&fabric->generation, fabric->generation + 1);
}

static bool has_room(const struct fabric_table *table, uint32_t entries)
{
	return (uint64_t)table->count + entries <= table->capacity;
}

/* Fill in the next entry, and only then let readers see it. */
static uint32_t append(struct fabric *fabric, struct fabric_table *table,
		       const void *entry, size_t size)
{
	uint32_t index = table->count;

	memcpy((char *)fabric + table->offset + index * size, entry, size);
	store_release(&table->count, index + 1);
	return index;
}

uint32_t fabric_add_host(struct fabric *fabric, const char *name)
{
	uint32_t index = fabric->hosts.count;
	struct host host = { .ipv4 = index ? HOST_NETWORK + index
					   : INADDR_LOOPBACK };

	if (!has_room(&fabric->hosts, 1))
		return FABRIC_NONE;
	snprintf(host.name, sizeof(host.name), "%s", name);
	return append(fabric, &fabric->hosts, &host, sizeof(host));
}

/* The maker's three bytes and the serial number's, as a ConnectX has it. */
static void mac_from_guid(uint64_t guid, uint8_t mac[MAC_SIZE])
{
	uint64_t bytes = htobe64(guid);

	memcpy(mac, &bytes, 3);
	memcpy(mac + 3, (uint8_t *)&bytes + 5, 3);
}

static void add_port(struct fabric *fabric, const struct node *node,
		     uint8_t number)
{
	struct port port = {
		.guid = node->guid +
			(node->type == NODE_SWITCH ? 0 : number - 1),
		.gid_prefix = GID_LINK_LOCAL_PREFIX,
		.node = fabric->nodes.count,
		.peer = FABRIC_NONE,
		.former_peer = FABRIC_NONE,
		.number = number,
		.state = PORT_DOWN,
		.physical_state = PORT_POLLING,
		.lanes = 4,
		.speed = SPEED_EDR,
		.mtu = IBV_MTU_4096,
		.pkeys = { PKEY_DEFAULT },
	};

	if (node->link_layer == LINK_ETHERNET) {
		port.capability_mask = IBV_PORT_IP_BASED_GIDS;
		mac_from_guid(port.guid, port.mac);
	} else {
		port.capability_mask = IBV_PORT_SYS_IMAGE_GUID_SUP |
				       IBV_PORT_EXTENDED_SPEEDS_SUP;
	}
	/* A switch's own port needs no cable. */
	if (number == 0) {
		port.physical_state = PORT_LINK_UP;
		port.state = node->link_layer == LINK_ETHERNET ? PORT_ACTIVE
							       : PORT_INIT;
	}
	cable_equip(&port.link, port.lanes, port.speed);
	store_release(&fabric->counters.count, fabric->ports.count + 1);
	store_release(&fabric->port_management.count, fabric->ports.count + 1);
	append(fabric, &fabric->ports, &port, sizeof(port));
}

/* Only entry 0 is written: whoever raises the top fills in up to it. */
static void add_forwarding_table(struct fabric *fabric, struct node *node)
{
	node->forwarding_top = 0;
	node->forwarding_start = append(fabric, &fabric->forwarding,
					&(uint8_t){ FORWARD_NOWHERE }, 1);
	store_release(&fabric->forwarding.count,
		      node->forwarding_start + node->forwarding_size);
	node->multicast_start = fabric->multicast.count;
	store_release(&fabric->multicast.count,
		      node->multicast_start +
			      node_multicast_words(node) * MULTICAST_LIDS);
}

static uint32_t append_node(struct fabric *fabric, const struct node *node)
{
	store_release(&fabric->node_management.count, fabric->nodes.count + 1);
	return append(fabric, &fabric->nodes, node, sizeof(*node));
}

uint32_t fabric_add_node(struct fabric *fabric, const struct node *node)
{
	uint32_t lowest_port = node->type == NODE_SWITCH ? 0 : 1;
	struct host *host = fabric_host(fabric, node->host);
	struct node entry = *node;
	uint32_t index;

	if (!has_room(&fabric->nodes, 1) ||
	    !has_room(&fabric->ports, node->port_count + 1 - lowest_port) ||
	    !has_room(&fabric->forwarding, node->forwarding_size) ||
	    (node->forwarding_size &&
	     !has_room(&fabric->multicast,
		       node_multicast_words(node) * MULTICAST_LIDS)) ||
	    (host && host->adapter_count >= HOST_MAX_ADAPTERS))
		return FABRIC_NONE;
	entry.first_port = fabric->ports.count;
	for (uint32_t n = lowest_port; n <= node->port_count; n++)
		add_port(fabric, node, n);
	if (node->forwarding_size)
		add_forwarding_table(fabric, &entry);
	index = append_node(fabric, &entry);
	if (host)
		fabric_list_device(fabric, index);
	return index;
}

uint32_t fabric_add_port_device(struct fabric *fabric,
				const struct node *adapter, uint32_t number,
				const char *name)
{
	struct node entry = *adapter;

	if (!has_room(&fabric->nodes, 1))
		return FABRIC_NONE;
	entry.type = NODE_PORT_DEVICE;
	entry.first_port = node_port(adapter, number);
	entry.port_count = 1;
	snprintf(entry.device, sizeof(entry.device), "%s", name);
	return append_node(fabric, &entry);
}

void fabric_list_device(struct fabric *fabric, uint32_t index)
{
	const struct node *node = fabric_node(fabric, index);
	struct host *host = node ? fabric_host(fabric, node->host) : NULL;

	if (!host || host->adapter_count == HOST_MAX_ADAPTERS)
		return;
	host->adapters[host->adapter_count] = index;
	store_release(&host->adapter_count, host->adapter_count + 1);
}

void fabric_add_cable(struct fabric *fabric, uint32_t one, uint32_t other)
{
	fabric_port(fabric, one)->peer = other;
	fabric_port(fabric, other)->peer = one;
	cable_enable(fabric, one);
}
