#include "daemon/topology/hosts.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>

#include "daemon/build.h"
#include "daemon/topology/node_name.h"
#include "fabric/client.h"

struct device_name {
	char host[HOST_NAME_SIZE];
	char device[DEVICE_NAME_SIZE];
};

/* "HOST DEVICE", where DEVICE is like mlx5_0 or HCA-1, and not like prose. */
static bool parse_description(const char *description, struct device_name *name)
{
	char device[HOST_NAME_SIZE], extra;

	if (sscanf(description, "%63s %63s %c", name->host, device, &extra) !=
		    2 ||
	    !name_is_valid(name->host) || !name_is_valid(device) ||
	    strlen(device) >= DEVICE_NAME_SIZE ||
	    !isalpha((unsigned char)device[0]) ||
	    !isdigit((unsigned char)device[strlen(device) - 1]))
		return false;
	memcpy(name->device, device, strlen(device) + 1);
	return true;
}

static bool can_take(const struct fabric *fabric, const struct host *host,
		     const char *device)
{
	for (uint32_t i = 0; i < host->adapter_count; i++)
		if (!strcmp(fabric_node(fabric, host->adapters[i])->device,
			    device))
			return false;
	return host->adapter_count < HOST_MAX_ADAPTERS;
}

static int compare_names(const void *one, const void *other)
{
	return strcmp(one, other);
}

/* `tree` holds the names of the hosts so far. FABRIC_NONE: out of memory. */
static uint32_t find_or_add_host(struct fabric *fabric, void **tree,
				 const char *name)
{
	char **found = tfind(name, tree, compare_names);
	uint32_t index;

	if (found)
		return container_of(*found, struct host, name) -
		       fabric_host(fabric, 0);
	index = fabric_add_host(fabric, name);
	if (!tsearch(fabric_host(fabric, index)->name, tree, compare_names))
		return FABRIC_NONE;
	return index;
}

/* The number of the first port above `number` that has a cable, or 0. */
static uint32_t next_cabled_port(const struct fabric *fabric,
				 const struct node *node, uint32_t number)
{
	while (++number <= node->port_count)
		if (fabric_port(fabric, node_port(node, number))->peer !=
		    FABRIC_NONE)
			return number;
	return 0;
}

static int add_first_device(struct fabric *fabric, void **tree, uint32_t index)
{
	struct node *node = fabric_node(fabric, index);
	struct device_name name;
	bool is_named = parse_description(node->description, &name);

	if (is_named)
		node->host = find_or_add_host(fabric, tree, name.host);
	/* Many machines may call themselves "localhost mlx5_0". */
	if (!is_named || node->host == FABRIC_NONE ||
	    !can_take(fabric, fabric_host(fabric, node->host), name.device)) {
		name = (struct device_name){ .device = "mlx5_0" };
		snprintf(name.host, sizeof(name.host), "0x%016" PRIx64,
			 node->guid);
		node->host = find_or_add_host(fabric, tree, name.host);
	}
	if (node->host == FABRIC_NONE)
		return -ENOMEM;
	snprintf(node->device, sizeof(node->device), "%s", name.device);
	if (next_cabled_port(fabric, node, 1))
		index = fabric_add_port_device(
			fabric, node, next_cabled_port(fabric, node, 0),
			name.device);
	fabric_list_device(fabric, index);
	return 0;
}

/* As mlx5 does, show each further port as a device, while there is room. */
static void add_further_devices(struct fabric *fabric, const struct node *node)
{
	const struct host *host = fabric_host(fabric, node->host);
	uint32_t number = next_cabled_port(fabric, node, 0);
	char device[DEVICE_NAME_SIZE];

	while (number && (number = next_cabled_port(fabric, node, number)) &&
	       host->adapter_count < HOST_MAX_ADAPTERS) {
		unsigned int suffix = 0;

		do
			snprintf(device, sizeof(device), "mlx5_%u", suffix++);
		while (!can_take(fabric, host, device));
		fabric_list_device(
			fabric,
			fabric_add_port_device(fabric, node, number, device));
	}
}

static void keep_name(void *name)
{
}

int hosts_assign(struct fabric *fabric)
{
	const uint32_t count = fabric->nodes.count;
	void *tree = NULL;
	int err = 0;

	for (uint32_t i = 0; !err && i < count; i++)
		if (fabric_node(fabric, i)->type == NODE_ADAPTER)
			err = add_first_device(fabric, &tree, i);
	tdestroy(tree, keep_name);
	/* Only now is it known which device names are free. */
	for (uint32_t i = 0; !err && i < count; i++)
		if (fabric_node(fabric, i)->type == NODE_ADAPTER)
			add_further_devices(fabric, fabric_node(fabric, i));
	return err;
}

uint32_t hosts_find_by_adapter(const struct fabric *fabric, const char *name)
{
	const struct node *node;

	for (uint32_t i = 0; (node = fabric_node(fabric, i)); i++)
		if (node->type == NODE_ADAPTER && node_goes_by(node, name))
			return node->host;
	return FABRIC_NONE;
}

uint32_t hosts_find_by_number(const struct fabric *fabric, const char *name)
{
	char *end;
	unsigned long number = strtoul(name, &end, 10);

	return end > name && !*end && number < fabric->hosts.count
		       ? number
		       : FABRIC_NONE;
}
