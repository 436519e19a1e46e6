/* An open emulated file: what Linux calls a struct file. */
#pragma once

#include <sys/types.h>

#include "base/util.h"

struct file;

/* The process's descriptors. The preload layer keeps them and lends this. */
struct file_table {
	/* Make real descriptor `fd` stand for `file`, taking a reference. */
	int (*install)(int fd, struct file *file);
	/* The file behind `fd` with a new reference, or NULL. */
	struct file *(*get)(int fd);
};

/*
 * Errors are -errno. Where an operation is NULL, the real descriptor serves
 * the call. They are called with no lock held.
 */
struct file_ops {
	int (*ioctl)(struct file *file, unsigned long request, void *argument,
		     const struct file_table *table);
	/* Only these two may block, and be cancelled. */
	ssize_t (*read)(struct file *file, void *data, size_t size);
	ssize_t (*write)(struct file *file, const void *data, size_t size);
	/* The last reference has gone. Frees the file. */
	void (*release)(struct file *file);
};

struct file {
	const struct file_ops *ops;
	/* One for each descriptor and each call in progress. Starts at 1. */
	unsigned int references;
	/* When not 0, fstat shows this character device. */
	dev_t device;
};

static inline struct file *file_get(struct file *file)
{
	add_relaxed(&file->references, 1);
	return file;
}

static inline void file_put(struct file *file)
{
	if (!__atomic_sub_fetch(&file->references, 1, __ATOMIC_ACQ_REL))
		file->ops->release(file);
}
