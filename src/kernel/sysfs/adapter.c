/* /sys/class/infiniband/DEVICE, and the PCI function behind it. */
#include <errno.h>
#include <sched.h>
#include <unistd.h>

#include "fabric/identity.h"
#include "fabric/port.h"
#include "kernel/sysfs/entry.h"
#include "kernel/sysfs/pci_link.h"
#include "kernel/umad.h"

#define PCI_SUBSYSTEM_DEVICE 0x0001
#define PCI_CLASS_ETHERNET 0x0200
#define PCI_CLASS_INFINIBAND 0x0207
#define BELOW_FUNCTION "/device/infiniband/"

static unsigned int pci_class(const struct sysfs_node *node)
{
	return sysfs_is_ethernet(node) ? PCI_CLASS_ETHERNET
				       : PCI_CLASS_INFINIBAND;
}

static int show_class(const struct sysfs_node *node, char *text)
{
	return sysfs_print(text, "0x%04x00", pci_class(node));
}

static int show_vendor(const struct sysfs_node *node, char *text)
{
	return sysfs_print(text, "0x%04x", IDENTITY_PCI_VENDOR);
}

static int show_device(const struct sysfs_node *node, char *text)
{
	return sysfs_print(text, "0x%04x", IDENTITY_PCI_DEVICE);
}

static int show_subsystem_device(const struct sysfs_node *node, char *text)
{
	return sysfs_print(text, "0x%04x", PCI_SUBSYSTEM_DEVICE);
}

static int show_revision(const struct sysfs_node *node, char *text)
{
	return sysfs_print(text, "0x%02x", IDENTITY_HARDWARE_REVISION);
}

static int show_modalias(const struct sysfs_node *node, char *text)
{
	return sysfs_print(text, "pci:v%08Xd%08Xsv%08Xsd%08Xbc%02Xsc%02Xi00",
			   IDENTITY_PCI_VENDOR, IDENTITY_PCI_DEVICE,
			   IDENTITY_PCI_VENDOR, PCI_SUBSYSTEM_DEVICE,
			   pci_class(node) >> 8, pci_class(node) & 0xff);
}

/* An adapter that runs in its caller is local to every processor. */
static unsigned int last_cpu(void)
{
	return MIN(MAX(sysconf(_SC_NPROCESSORS_CONF), 1), CPU_SETSIZE) - 1;
}

static int show_local_cpulist(const struct sysfs_node *node, char *text)
{
	unsigned int last = last_cpu();

	return last ? sysfs_print(text, "0-%u", last) : sysfs_print(text, "0");
}

static int show_local_cpus(const struct sysfs_node *node, char *text)
{
	unsigned int last = last_cpu();
	char *end = text + sysfs_print(text, "%x", ~0U >> (31 - last % 32));

	_Static_assert(CPU_SETSIZE / 32 * sizeof("ffffffff") <= SYSFS_TEXT_SIZE,
		       "the widest mask must fit");
	for (unsigned int word = 0; word < last / 32; word++)
		end = stpcpy(end, ",ffffffff");
	return (int)(end - text);
}

static const struct sysfs_entry netdev_entries[] = {
	{ "dev_id", .text = "0x0" },
	{ "dev_port", .text = "0" },
	{ 0 },
};

static const struct sysfs_entry net_entries[] = {
	{ PORT_NETDEV, .children = netdev_entries },
	{ 0 },
};

/* The adapter appears again below its function, but only once. */
static enum sysfs_instance select_if_linked(struct sysfs_node *node,
					    uint32_t index, char *suffix)
{
	return !index && environment_flag(ENV_PCI_LINKS) &&
			       !strstr(node->path, BELOW_FUNCTION)
		       ? SYSFS_PRESENT
		       : SYSFS_NO_MORE;
}

static enum sysfs_instance select_own_name(struct sysfs_node *node,
					   uint32_t index, char *suffix)
{
	if (index)
		return SYSFS_NO_MORE;
	snprintf(suffix, SYSFS_NAME_SIZE, "%.*s",
		 (int)sizeof(node->adapter->device), node->adapter->device);
	return SYSFS_PRESENT;
}

static const struct sysfs_entry function_class_entries[] = {
	{ "", select_own_name, .children = sysfs_adapter_entries },
	{ 0 },
};

void sysfs_follow_pci_link(struct sysfs_node *node)
{
	char path[2 * SYSFS_PATH_SIZE];
	struct sysfs_node linked;

	if (node->entry->children != sysfs_adapter_entries)
		return;
	snprintf(path, sizeof(path), "%s" BELOW_FUNCTION "%s", node->path,
		 sysfs_name(node));
	if (!sysfs_find(path, &linked))
		*node = linked;
}

const struct sysfs_entry sysfs_pci_entries[] = {
	{ "class", .show = show_class },
	{ "current_link_speed", .text = "16.0 GT/s PCIe" },
	{ "current_link_width", .text = "16" },
	{ "device", .show = show_device },
	{ "infiniband", select_if_linked, .children = function_class_entries },
	{ "local_cpulist", .show = show_local_cpulist },
	{ "local_cpus", .show = show_local_cpus },
	{ "max_link_speed", .text = "16.0 GT/s PCIe" },
	{ "max_link_width", .text = "16" },
	{ "modalias", .show = show_modalias },
	{ "net", .children = net_entries },
	{ "numa_node", .text = "-1" },
	{ "revision", .show = show_revision },
	{ "subsystem_device", .show = show_subsystem_device },
	{ "subsystem_vendor", .show = show_vendor },
	{ "vendor", .show = show_vendor },
	{ 0 },
};

static int print_guid(char *text, uint64_t guid)
{
	return sysfs_print(text, "%04x:%04x:%04x:%04x", (uint16_t)(guid >> 48),
			   (uint16_t)(guid >> 32), (uint16_t)(guid >> 16),
			   (uint16_t)guid);
}

static int show_node_guid(const struct sysfs_node *node, char *text)
{
	return print_guid(text, node->adapter->guid);
}

static int show_system_image_guid(const struct sysfs_node *node, char *text)
{
	return print_guid(text, node->adapter->system_image_guid);
}

/* The devices of a multi-port adapter share the description of its node. */
static int show_description(const struct sysfs_node *node, char *text)
{
	const struct fabric *fabric = node->attachment->fabric;
	const struct node *owner =
		fabric_port_node(fabric, node->adapter->first_port);

	if (!owner)
		return -EINVAL;
	return sysfs_print(text, "%.*s", (int)sizeof(owner->description),
			   owner->description);
}

static int show_firmware(const struct sysfs_node *node, char *text)
{
	return sysfs_print(text, IDENTITY_FIRMWARE_FORMAT);
}

static int show_hca_type(const struct sysfs_node *node, char *text)
{
	return sysfs_print(text, "MT%d", IDENTITY_PCI_DEVICE);
}

static int show_hardware_revision(const struct sysfs_node *node, char *text)
{
	return sysfs_print(text, "%x", IDENTITY_HARDWARE_REVISION);
}

static int show_uevent(const struct sysfs_node *node, char *text)
{
	return sysfs_print(text, "NAME=%.*s",
			   (int)sizeof(node->adapter->device),
			   node->adapter->device);
}

const struct sysfs_entry sysfs_adapter_entries[] = {
	{ "board_id", .text = IDENTITY_BOARD },
	{ "device", .children = sysfs_pci_entries },
	{ "fw_pages", .text = "0" },
	{ "fw_ver", .show = show_firmware },
	{ "hca_type", .show = show_hca_type },
	{ "hw_rev", .show = show_hardware_revision },
	{ "node_desc", .show = show_description,
	  .open_to_write = description_open },
	{ "node_guid", .show = show_node_guid },
	{ "node_type", .text = "1: CA" },
	{ "ports", .children = sysfs_ports_entries },
	{ "reg_pages", .text = "0" },
	{ "sys_image_guid", .show = show_system_image_guid },
	{ "uevent", .show = show_uevent },
	{ 0 },
};
