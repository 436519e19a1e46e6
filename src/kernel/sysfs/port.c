/* /sys/class/infiniband/DEVICE/ports. */
#include <errno.h>
#include <inttypes.h>

#include "adapter/engine.h"
#include "fabric/counters.h"
#include "fabric/port.h"
#include "kernel/sysfs/entry.h"

static enum sysfs_instance select_slot(struct sysfs_node *node, uint32_t index,
				       uint32_t count, char *suffix)
{
	node->index = index;
	return index < count ? sysfs_numbered(suffix, index) : SYSFS_NO_MORE;
}

static enum sysfs_instance select_gid(struct sysfs_node *node, uint32_t index,
				      char *suffix)
{
	return select_slot(
		node, index,
		port_gid_table_size(node->attachment->fabric, node->port),
		suffix);
}

static bool read_gid(const struct sysfs_node *node, struct gid_entry *entry)
{
	return port_gid(node->attachment->fabric, node->port, node->index,
			entry);
}

/* An unused entry reads as zeros, but its attributes do not read at all. */
static int show_gid(const struct sysfs_node *node, char *text)
{
	struct gid_entry entry;
	int length = 0;

	if (!read_gid(node, &entry))
		entry.gid = (struct gid){ 0 };
	for (size_t i = 0; i < sizeof(entry.gid.raw); i += 2)
		length += sprintf(text + length, "%s%02x%02x", i ? ":" : "",
				  entry.gid.raw[i], entry.gid.raw[i + 1]);
	return length;
}

static int show_gid_type(const struct sysfs_node *node, char *text)
{
	struct gid_entry entry;

	if (!read_gid(node, &entry))
		return -EINVAL;
	return sysfs_print(text, "%s",
			   entry.type == GID_TYPE_ROCE_V2 ? "RoCE v2"
							  : "IB/RoCE v1");
}

static int show_gid_netdev(const struct sysfs_node *node, char *text)
{
	struct gid_entry entry;

	if (!read_gid(node, &entry) || entry.type == GID_TYPE_IB)
		return -EINVAL;
	return sysfs_print(text, "%.*s", ROCE_INTERFACE_SIZE, entry.netdev);
}

static const struct sysfs_entry gid_entries[] = {
	{ "", select_gid, .show = show_gid },
	{ 0 },
};

static const struct sysfs_entry gid_type_entries[] = {
	{ "", select_gid, .show = show_gid_type },
	{ 0 },
};

static const struct sysfs_entry gid_netdev_entries[] = {
	{ "", select_gid, .show = show_gid_netdev },
	{ 0 },
};

static const struct sysfs_entry gid_attribute_entries[] = {
	{ "ndevs", .children = gid_netdev_entries },
	{ "types", .children = gid_type_entries },
	{ 0 },
};

static enum sysfs_instance select_pkey(struct sysfs_node *node, uint32_t index,
				       char *suffix)
{
	return select_slot(node, index,
			   sysfs_is_ethernet(node) ? 1 : PORT_PKEYS, suffix);
}

static int show_pkey(const struct sysfs_node *node, char *text)
{
	return sysfs_print(text, "0x%04x", node->port->pkeys[node->index]);
}

static const struct sysfs_entry pkey_entries[] = {
	{ "", select_pkey, .show = show_pkey },
	{ 0 },
};

static enum sysfs_instance select_counter(struct sysfs_node *node,
					  uint32_t index,
					  enum counter_group group,
					  char *suffix)
{
	if (index >= COUNTER_COUNT)
		return SYSFS_NO_MORE;
	if (counter_infos[index].group != group)
		return SYSFS_ABSENT;
	node->index = index;
	return sysfs_named(suffix, counter_infos[index].name);
}

static enum sysfs_instance select_port_counter(struct sysfs_node *node,
					       uint32_t index, char *suffix)
{
	return select_counter(node, index, COUNTERS_PORT, suffix);
}

static enum sysfs_instance select_hardware_counter(struct sysfs_node *node,
						   uint32_t index, char *suffix)
{
	return select_counter(node, index, COUNTERS_HARDWARE, suffix);
}

static int show_counter(const struct sysfs_node *node, char *text)
{
	engine_publish_counters();
	return sysfs_print(text, "%" PRIu64,
			   counter_read(node->attachment->fabric,
					node->port_index, node->index));
}

static const struct sysfs_entry counter_entries[] = {
	{ "", select_port_counter, .show = show_counter },
	{ 0 },
};

static const struct sysfs_entry hardware_counter_entries[] = {
	{ "", select_hardware_counter, .show = show_counter },
	/* Linux's default, in milliseconds. Nothing is cached here. */
	{ "lifespan", .text = "10" },
	{ 0 },
};

static int show_capability_mask(const struct sysfs_node *node, char *text)
{
	return sysfs_print(
		text, "0x%08x",
		port_capabilities(node->attachment->fabric, node->port_index));
}

static int show_lid(const struct sysfs_node *node, char *text)
{
	return sysfs_print(text, "0x%x", node->port->lid);
}

static int show_lmc(const struct sysfs_node *node, char *text)
{
	return sysfs_print(text, "%u", node->port->lmc);
}

static int show_link_layer(const struct sysfs_node *node, char *text)
{
	return sysfs_print(text, "%s",
			   sysfs_is_ethernet(node) ? "Ethernet" : "InfiniBand");
}

static int show_physical_state(const struct sysfs_node *node, char *text)
{
	return sysfs_print(text, "%u: %s", node->port->physical_state,
			   port_physical_state_name(node->port));
}

static int show_rate(const struct sysfs_node *node, char *text)
{
	const struct link_speed_info *speed = port_speed(node->port);
	unsigned int tenths = speed->lane_rate * node->port->lanes;

	return sysfs_print(text, "%u%s Gb/sec (%uX %s)", tenths / 10,
			   tenths % 10 ? ".5" : "", node->port->lanes,
			   speed->name);
}

static int show_sm_lid(const struct sysfs_node *node, char *text)
{
	return sysfs_print(text, "0x%x", node->port->sm_lid);
}

static int show_sm_sl(const struct sysfs_node *node, char *text)
{
	return sysfs_print(text, "%u", node->port->sm_sl);
}

static int show_state(const struct sysfs_node *node, char *text)
{
	return sysfs_print(text, "%u: %s", node->port->state,
			   port_state_name(node->port));
}

static const struct sysfs_entry port_entries[] = {
	{ "cap_mask", .show = show_capability_mask },
	{ "counters", .children = counter_entries },
	{ "gid_attrs", .children = gid_attribute_entries },
	{ "gids", .children = gid_entries },
	{ "hw_counters", .children = hardware_counter_entries },
	{ "lid", .show = show_lid },
	{ "lid_mask_count", .show = show_lmc },
	{ "link_layer", .show = show_link_layer },
	{ "phys_state", .show = show_physical_state },
	{ "pkeys", .children = pkey_entries },
	{ "rate", .show = show_rate },
	{ "sm_lid", .show = show_sm_lid },
	{ "sm_sl", .show = show_sm_sl },
	{ "state", .show = show_state },
	{ 0 },
};

static enum sysfs_instance select_port(struct sysfs_node *node, uint32_t index,
				       char *suffix)
{
	node->port_index = node_port(node->adapter, index + 1);
	node->port = fabric_port(node->attachment->fabric, node->port_index);
	return node->port ? sysfs_numbered(suffix, index + 1) : SYSFS_NO_MORE;
}

const struct sysfs_entry sysfs_ports_entries[] = {
	{ "", select_port, .children = port_entries },
	{ 0 },
};
