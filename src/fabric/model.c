#include "fabric/model.h"

void *fabric_table_entry(const struct fabric *fabric,
			 const struct fabric_table *table, uint32_t index,
			 size_t entry_size)
{
	uint64_t offset = table->offset + index * entry_size;

	if (index >= load_acquire(&table->count) || offset > fabric->size ||
	    entry_size > fabric->size - offset)
		return NULL;
	return (char *)fabric + offset;
}

struct host *fabric_host(const struct fabric *fabric, uint32_t index)
{
	return fabric_table_entry(fabric, &fabric->hosts, index,
				  sizeof(struct host));
}

struct node *fabric_node(const struct fabric *fabric, uint32_t index)
{
	return fabric_table_entry(fabric, &fabric->nodes, index,
				  sizeof(struct node));
}

struct port *fabric_port(const struct fabric *fabric, uint32_t index)
{
	return fabric_table_entry(fabric, &fabric->ports, index,
				  sizeof(struct port));
}

struct node *fabric_port_node(const struct fabric *fabric, uint32_t port)
{
	const struct port *entry = fabric_port(fabric, port);

	return entry ? fabric_node(fabric, entry->node) : NULL;
}

struct node *fabric_host_device(const struct fabric *fabric,
				const struct host *host, uint32_t number)
{
	if (number >=
	    MIN(load_acquire(&host->adapter_count), HOST_MAX_ADAPTERS))
		return NULL;
	return fabric_node(fabric, host->adapters[number]);
}

struct group_entry *fabric_group_entry(const struct fabric *fabric,
				       uint32_t index)
{
	return fabric_table_entry(fabric, &fabric->groups, index,
				  sizeof(struct group_entry));
}

uint8_t *fabric_forwarding_entry(const struct fabric *fabric,
				 const struct node *node, uint32_t lid)
{
	if (lid > node->forwarding_top)
		return NULL;
	return fabric_table_entry(fabric, &fabric->forwarding,
				  node->forwarding_start + lid, 1);
}

uint16_t *fabric_multicast_entry(const struct fabric *fabric,
				 const struct node *node, uint32_t lid)
{
	uint32_t words = node_multicast_words(node);
	uint32_t position = lid - LID_FIRST_MULTICAST;
	uint16_t *last;

	if (position >= MULTICAST_LIDS || !node->forwarding_size)
		return NULL;
	last = fabric_table_entry(fabric, &fabric->multicast,
				  node->multicast_start +
					  (position + 1) * words - 1,
				  sizeof(*last));
	return last ? last + 1 - words : NULL;
}

struct node_management *fabric_node_management(const struct fabric *fabric,
					       uint32_t index)
{
	return fabric_table_entry(fabric, &fabric->node_management, index,
				  sizeof(struct node_management));
}

struct port_management *fabric_port_management(const struct fabric *fabric,
					       uint32_t index)
{
	return fabric_table_entry(fabric, &fabric->port_management, index,
				  sizeof(struct port_management));
}

uint32_t node_port(const struct node *node, uint32_t number)
{
	uint32_t lowest = node->type == NODE_SWITCH ? 0 : 1;

	if (number < lowest || number > node->port_count)
		return FABRIC_NONE;
	return node->first_port + number - lowest;
}

uint32_t fabric_find_host(const struct fabric *fabric, const char *name)
{
	const struct host *host;

	for (uint32_t i = 0; (host = fabric_host(fabric, i)); i++)
		if (!strncmp(host->name, name, sizeof(host->name)))
			return i;
	return FABRIC_NONE;
}
