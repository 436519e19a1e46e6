/*
 * Real descriptors for the tree's nodes. An attribute is a sealed memfd with
 * its text. A directory is a stand-in: an empty one under the fabric's, whose
 * name spells the path, so that a child knows what it inherited as its cwd.
 */
#pragma once

#include <dirent.h>

#include "kernel/file.h"
#include "kernel/sysfs/tree.h"

/* An open attribute or directory, or a root's directory being listed. */
struct sysfs_file {
	struct file file;
	struct sysfs_node node;
	/* The rest belongs to the thread that reads the directory. */
	struct sysfs_cursor cursor;
	struct dirent current;
};

/* NULL if `file` is of another kind. */
struct sysfs_file *to_sysfs_file(struct file *file);

/*
 * With open(2)'s `flags`. Returns a descriptor that is in `table`, or -errno.
 */
int sysfs_open(const struct sysfs_node *node, int flags,
	       const struct file_table *table);
/* Note in `table` that the open descriptor `fd` is `node`. 0 or -errno. */
int sysfs_install(int fd, const struct sysfs_node *node,
		  const struct file_table *table);

/* If `path` is a stand-in's, turn it into the path that it stands for. */
bool sysfs_translate_stand_in(char *path);
