/* The rows that the tree is made of. A table ends with a zeroed row. */
#pragma once

#include <stdio.h>

#include "fabric/client.h"
#include "kernel/file.h"
#include "kernel/sysfs/tree.h"

#define SYSFS_TEXT_SIZE 512

enum sysfs_instance {
	SYSFS_PRESENT,
	SYSFS_ABSENT,
	SYSFS_NO_MORE,
};

struct sysfs_device {
	unsigned int major;
	/* That of the host's first adapter. */
	unsigned int first_minor;
	int (*open)(unsigned int adapter_index, int flags,
		    const struct file_table *table);
};

struct sysfs_entry {
	/* With `select`, the start of the name. */
	const char *name;
	/*
	 * For a row that stands for any number of entries: make `node` select
	 * the one at `index`, and write the rest of its name, if any, to
	 * `suffix`, which holds SYSFS_NAME_SIZE bytes.
	 */
	enum sysfs_instance (*select)(struct sysfs_node *node, uint32_t index,
				      char *suffix);

	/* One of the rest is set. A file's text gets a newline added. */
	const struct sysfs_entry *children;
	const struct sysfs_device *device;
	const char *text;
	/* Returns sysfs_print(), or -EINVAL if reading the file fails so. */
	int (*show)(const struct sysfs_node *node, char *text);

	/* With `show`, for a file that can be written: opens it for that. */
	int (*open_to_write)(unsigned int adapter_index, int flags,
			     const struct file_table *table);
};

#define sysfs_print(text, ...) snprintf(text, SYSFS_TEXT_SIZE, __VA_ARGS__)

static inline enum sysfs_instance sysfs_named(char *suffix, const char *name)
{
	snprintf(suffix, SYSFS_NAME_SIZE, "%s", name);
	return SYSFS_PRESENT;
}

static inline enum sysfs_instance sysfs_numbered(char *suffix, uint32_t number)
{
	snprintf(suffix, SYSFS_NAME_SIZE, "%u", number);
	return SYSFS_PRESENT;
}

static inline bool sysfs_is_ethernet(const struct sysfs_node *node)
{
	return node->adapter->link_layer == LINK_ETHERNET;
}

/* /sys/class/infiniband/DEVICE, its `device` and its `ports`. */
extern const struct sysfs_entry sysfs_adapter_entries[];
extern const struct sysfs_entry sysfs_pci_entries[];
extern const struct sysfs_entry sysfs_ports_entries[];
