#include "fabric/port.h"

#define INFINIBAND_GID_TABLE_SIZE 8
#define ROCE_GID_TABLE_SIZE 256

const struct link_speed_info link_speeds[SPEED_COUNT] = {
	[SPEED_SDR] = { "SDR", 1, 25 },	  [SPEED_DDR] = { "DDR", 2, 50 },
	[SPEED_QDR] = { "QDR", 4, 100 },  [SPEED_FDR10] = { "FDR10", 8, 100 },
	[SPEED_FDR] = { "FDR", 16, 140 }, [SPEED_EDR] = { "EDR", 32, 250 },
	[SPEED_HDR] = { "HDR", 64, 500 }, [SPEED_NDR] = { "NDR", 128, 1000 },
};

const struct link_speed_info *port_speed(const struct port *port)
{
	return &link_speeds[port->speed % SPEED_COUNT];
}

const char *port_state_name(const struct port *port)
{
	static const char *const names[] = { "NOP", "DOWN", "INIT", "ARMED",
					     "ACTIVE" };

	return names[port->state % ARRAY_SIZE(names)];
}

const char *port_physical_state_name(const struct port *port)
{
	static const char *const names[] = {
		"<unknown>",
		"Sleep",
		"Polling",
		"Disabled",
		"PortConfigurationTraining",
		"LinkUp",
	};

	return names[port->physical_state % ARRAY_SIZE(names)];
}

enum link_layer port_link_layer(const struct fabric *fabric,
				const struct port *port)
{
	const struct node *node = fabric_node(fabric, port->node);

	return node ? node->link_layer : LINK_INFINIBAND;
}

uint32_t port_gid_table_size(const struct fabric *fabric,
			     const struct port *port)
{
	return port_link_layer(fabric, port) == LINK_ETHERNET
		       ? ROCE_GID_TABLE_SIZE
		       : INFINIBAND_GID_TABLE_SIZE;
}

bool port_gid(const struct fabric *fabric, const struct port *port,
	      uint32_t index, struct gid_entry *entry)
{
	const struct node *node = fabric_node(fabric, port->node);
	const struct host *host = node ? fabric_host(fabric, node->host) : NULL;

	if (!host)
		return false;
	if (node->link_layer == LINK_INFINIBAND) {
		if (index > 0)
			return false;
		entry->gid = gid_from_guid(port->gid_prefix, port->guid);
		entry->type = GID_TYPE_IB;
		return true;
	}
	/* Each address gives a v1 and a v2 entry, the link-local one first. */
	if (index > 3)
		return false;
	entry->gid =
		index < 2 ? gid_from_mac(port->mac) : gid_from_ipv4(host->ipv4);
	entry->netdev = PORT_NETDEV;
	entry->netdev_index = PORT_NETDEV_INDEX;
	if (index >= 2 && roce_has_port(&fabric->roce, node->first_port)) {
		entry->gid = fabric->roce.settings.address;
		entry->netdev = fabric->roce.settings.interface;
		entry->netdev_index = fabric->roce.settings.interface_index;
	}
	entry->type = index % 2 ? GID_TYPE_ROCE_V2 : GID_TYPE_ROCE_V1;
	return true;
}

bool port_has_gid(const struct fabric *fabric, const struct port *port,
		  const struct gid *gid)
{
	struct gid_entry entry;

	for (uint32_t i = 0; port_gid(fabric, port, i, &entry); i++)
		if (gid_equal(&entry.gid, gid))
			return true;
	return false;
}
