/* The top of the tree: the device classes, and /dev/infiniband. */
#include "kernel/sysfs/entry.h"
#include "kernel/ucma.h"
#include "kernel/umad.h"
#include "kernel/uverbs.h"

static enum sysfs_instance select_adapter(struct sysfs_node *node,
					  uint32_t index, char *suffix)
{
	node->adapter_index = index;
	node->adapter = fabric_host_device(node->attachment->fabric,
					   node->attachment->host, index);
	return node->adapter ? sysfs_numbered(suffix, index) : SYSFS_NO_MORE;
}

static int show_adapter_name(const struct sysfs_node *node, char *text)
{
	return sysfs_print(text, "%.*s", (int)sizeof(node->adapter->device),
			   node->adapter->device);
}

static enum sysfs_instance select_adapter_by_name(struct sysfs_node *node,
						  uint32_t index, char *suffix)
{
	enum sysfs_instance instance = select_adapter(node, index, suffix);

	if (instance == SYSFS_PRESENT)
		snprintf(suffix, SYSFS_NAME_SIZE, "%.*s",
			 (int)sizeof(node->adapter->device),
			 node->adapter->device);
	return instance;
}

static int show_uverbs_number(const struct sysfs_node *node, char *text)
{
	return sysfs_print(text, "%u:%u", UVERBS_MAJOR,
			   UVERBS_FIRST_MINOR + node->adapter_index);
}

static int show_uverbs_uevent(const struct sysfs_node *node, char *text)
{
	return sysfs_print(
		text, "MAJOR=%u\nMINOR=%u\nDEVNAME=infiniband/uverbs%u",
		UVERBS_MAJOR, UVERBS_FIRST_MINOR + node->adapter_index,
		node->adapter_index);
}

static const struct sysfs_entry uverbs_entries[] = {
	/* MLX5_IB_UVERBS_ABI_VERSION */
	{ "abi_version", .text = "1" },
	{ "dev", .show = show_uverbs_number },
	{ "device", .children = sysfs_pci_entries },
	{ "ibdev", .show = show_adapter_name },
	{ "uevent", .show = show_uverbs_uevent },
	{ 0 },
};

static const struct sysfs_entry verbs_class_entries[] = {
	/* IB_USER_VERBS_ABI_VERSION */
	{ "abi_version", .text = "6" },
	{ "uverbs", select_adapter, .children = uverbs_entries },
	{ 0 },
};

static int show_umad_number(const struct sysfs_node *node, char *text)
{
	return sysfs_print(text, "%u:%u", UMAD_MAJOR,
			   UMAD_FIRST_MINOR + node->adapter_index);
}

static int show_issm_number(const struct sysfs_node *node, char *text)
{
	return sysfs_print(text, "%u:%u", UMAD_MAJOR,
			   ISSM_FIRST_MINOR + node->adapter_index);
}

static const struct sysfs_entry umad_entries[] = {
	{ "dev", .show = show_umad_number },
	{ "ibdev", .show = show_adapter_name },
	{ "port", .text = "1" },
	{ 0 },
};

static const struct sysfs_entry issm_entries[] = {
	{ "dev", .show = show_issm_number },
	{ "ibdev", .show = show_adapter_name },
	{ "port", .text = "1" },
	{ 0 },
};

static const struct sysfs_entry mad_class_entries[] = {
	/* IB_USER_MAD_ABI_VERSION */
	{ "abi_version", .text = "5" },
	{ "issm", select_adapter, .children = issm_entries },
	{ "umad", select_adapter, .children = umad_entries },
	{ 0 },
};

static const struct sysfs_entry infiniband_class_entries[] = {
	{ "", select_adapter_by_name, .children = sysfs_adapter_entries },
	{ 0 },
};

static const struct sysfs_entry class_entries[] = {
	{ "infiniband", .children = infiniband_class_entries },
	{ "infiniband_mad", .children = mad_class_entries },
	{ "infiniband_verbs", .children = verbs_class_entries },
	{ 0 },
};

static int show_rdma_cm_number(const struct sysfs_node *node, char *text)
{
	return sysfs_print(text, "%u:%u", UCMA_MAJOR, UCMA_MINOR);
}

static const struct sysfs_entry rdma_cm_entries[] = {
	/* RDMA_USER_CM_ABI_VERSION */
	{ "abi_version", .text = "4" },
	{ "dev", .show = show_rdma_cm_number },
	{ 0 },
};

static const struct sysfs_entry misc_class_entries[] = {
	{ "rdma_cm", .children = rdma_cm_entries },
	{ 0 },
};

static const struct sysfs_device rdma_cm_device = {
	.major = UCMA_MAJOR,
	.first_minor = UCMA_MINOR,
	.open = ucma_open,
};

static const struct sysfs_device uverbs_device = {
	.major = UVERBS_MAJOR,
	.first_minor = UVERBS_FIRST_MINOR,
	.open = uverbs_open,
};

static const struct sysfs_device umad_device = {
	.major = UMAD_MAJOR,
	.first_minor = UMAD_FIRST_MINOR,
	.open = umad_open,
};

static const struct sysfs_device issm_device = {
	.major = UMAD_MAJOR,
	.first_minor = ISSM_FIRST_MINOR,
	.open = issm_open,
};

static const struct sysfs_entry device_entries[] = {
	{ "issm", select_adapter, .device = &issm_device },
	{ "rdma_cm", .device = &rdma_cm_device },
	{ "umad", select_adapter, .device = &umad_device },
	{ "uverbs", select_adapter, .device = &uverbs_device },
	{ 0 },
};

static const struct sysfs_entry dev_entries[] = {
	{ "infiniband", .children = device_entries },
	{ 0 },
};

const struct sysfs_root sysfs_roots[] = {
	{ "/sys/class", "infiniband", class_entries },
	{ "/sys/class/misc", "rdma_cm", misc_class_entries },
	{ "/dev", "infiniband", dev_entries },
	/* When a device does not open, libibverbs tries udev's link to it. */
	{ "/dev/char", "231:", NULL },
};
