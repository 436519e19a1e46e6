/*
 * The RDMA part of /sys and /dev, as a tree that exists only as tables.
 * It has no symbolic links. Errors are -errno, and any thread may call these.
 */
#pragma once

#include <sys/stat.h>

#include "base/util.h"

#define SYSFS_PATH_SIZE 128
#define SYSFS_NAME_SIZE 48
#define SYSFS_ROOT_COUNT 4

struct sysfs_entry;

/* A real directory, in which the names that start with `prefix` are ours. */
struct sysfs_root {
	const char *directory;
	const char *prefix;
	/* What is there in their place. NULL only hides the real ones. */
	const struct sysfs_entry *children;
};

extern const struct sysfs_root sysfs_roots[SYSFS_ROOT_COUNT];

/* A place in the tree. It owns nothing and may be copied. */
struct sysfs_node {
	char path[SYSFS_PATH_SIZE];
	/* Exactly one of these is set: a root stands for its real directory. */
	const struct sysfs_root *root;
	const struct sysfs_entry *entry;
	/* What the path has selected on its way here. */
	const struct attachment *attachment;
	const struct node *adapter;
	const struct port *port;
	/* The N of uverbsN, and the port's index in the fabric. */
	uint32_t adapter_index;
	uint32_t port_index;
	/* Which GID, P_Key or counter. */
	uint32_t index;
};

/* A place in a directory's listing. Zeroed is its start. */
struct sysfs_cursor {
	uint16_t row;
	uint16_t instance;
};

/*
 * The `path` of these two is absolute, with no empty, "." or ".." component.
 * sysfs_find() maps the fabric if need be, and finds nothing without one.
 */
bool sysfs_covers(const char *path);
int sysfs_find(const char *path, struct sysfs_node *node);

void sysfs_root_node(const struct sysfs_root *root, struct sysfs_node *node);
/* Whether a real entry called `name` in `directory` must not be seen. */
bool sysfs_hides(const struct sysfs_node *directory, const char *name);
/* Give the child at `cursor` and advance it, or return false at the end. */
bool sysfs_next_child(const struct sysfs_node *directory,
		      struct sysfs_cursor *cursor, struct sysfs_node *child);

/* These are not for a root's node. */
const char *sysfs_name(const struct sysfs_node *node);
mode_t sysfs_mode(const struct sysfs_node *node);
void sysfs_stat(const struct sysfs_node *node, struct stat *status);
/* `wanted` is as for access(2). Root gets no more than anyone else. */
int sysfs_access(const struct sysfs_node *node, int wanted);
