/*
 * Which of the process's descriptors stand for emulated files.
 *
 * A raw system call can close one unseen, so an entry is only a hint until the
 * descriptor's inode confirms it. A vfork child reads the table but changes
 * nothing. No file operation runs under the table's lock. All keep errno.
 */
#pragma once

#include "base/fd_map.h"
#include "kernel/file.h"

extern const struct file_table descriptor_table;
/* For the inline functions only. */
extern struct fd_map descriptor_entries;

struct file *descriptor_confirm(int fd);

/* False means that `fd` is ordinary. Takes no lock and makes no call. */
static inline bool descriptor_is_listed(int fd)
{
	return unlikely(fd_map_get(&descriptor_entries, fd));
}

/* The file behind `fd` with a new reference, or NULL. */
static inline struct file *descriptor_get(int fd)
{
	return descriptor_is_listed(fd) ? descriptor_confirm(fd) : NULL;
}

/* The same, even if a raw system call has closed `fd` since. */
struct file *descriptor_get_unconfirmed(int fd);

/* The lowest listed descriptor that is `from` or more, or -1. */
static inline int descriptor_next(unsigned int from)
{
	return fd_map_next(&descriptor_entries, from);
}

/* Drop a reference, which may be NULL. */
void descriptor_put(struct file *file);
/* Remove the entry of `fd`. The caller holds a reference to its file. */
void descriptor_forget(int fd);
/* Just before `fd` is closed: get its file, if any, and forget it. */
struct file *descriptor_take(int fd);

/*
 * Release the files of entries that were found stale. That can take the
 * engine's lock, which the caller that found them may have held.
 */
void descriptors_release_stale(void);
