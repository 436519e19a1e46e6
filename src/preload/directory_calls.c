/*
 * Directory streams. Each is libc's own, on a real directory: a root's, or an
 * empty stand-in. The emulated entries follow the real ones.
 */
#include "preload/directory_calls.h"

#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "kernel/sysfs/open.h"
#include "preload/descriptors.h"
#include "preload/interpose.h"
#include "preload/open_calls.h"

/* The roots' real directories, which any path or descriptor may lead to. */
static struct {
	dev_t device;
	ino_t inode;
} root_identities[SYSFS_ROOT_COUNT];

/*
 * Asking the kernel about each stream would slow find(1) by 2%. So a root is
 * told by its first entry, unless one of them does not start with its own ".".
 */
static bool a_root_is_quiet;

static bool is_dot(const struct dirent *entry)
{
	return entry->d_name[0] == '.' && !entry->d_name[1];
}

static bool starts_with_dot(const char *path, ino_t inode)
{
	long fd = syscall(SYS_openat, AT_FDCWD, path,
			  O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct dirent first;
	long length;

	if (fd < 0)
		return false;
	length = syscall(SYS_getdents64, fd, &first, sizeof(first));
	syscall(SYS_close, fd);
	return length > 0 && is_dot(&first) && first.d_ino == inode;
}

/* Threads that race here store the same values. Keeps errno. */
static void identify_roots(void)
{
	static bool done;
	int saved_errno = errno;
	struct stat status;

	if (load_acquire(&done))
		return;
	for (size_t i = 0; i < SYSFS_ROOT_COUNT; i++) {
		if (stat(sysfs_roots[i].directory, &status))
			continue;
		store_relaxed(&root_identities[i].device, status.st_dev);
		store_relaxed(&root_identities[i].inode, status.st_ino);
		if (!starts_with_dot(sysfs_roots[i].directory, status.st_ino))
			store_relaxed(&a_root_is_quiet, true);
	}
	store_release(&done, true);
	errno = saved_errno;
}

/* An empty `path` means `directory` itself. Keeps errno. */
static const struct sysfs_root *find_root(int directory, const char *path)
{
	int saved_errno = errno;
	struct stat status;
	long failed;

	identify_roots();
	failed = path && !path[0]
			 ? syscall(SYS_fstat, directory, &status)
			 : syscall(SYS_newfstatat, directory, path, &status, 0);
	errno = saved_errno;
	for (size_t i = 0; !failed && i < SYSFS_ROOT_COUNT; i++)
		if (load_relaxed(&root_identities[i].inode) == status.st_ino &&
		    load_relaxed(&root_identities[i].device) == status.st_dev)
			return &sysfs_roots[i];
	return NULL;
}

bool directory_is_root(int directory, const char *path)
{
	return find_root(directory, path);
}

/* The emulated side of `stream` with a new reference, or NULL. */
static struct sysfs_file *get_listing(DIR *stream)
{
	struct file *file = stream ? descriptor_get(dirfd(stream)) : NULL;
	struct sysfs_file *listing = file ? to_sysfs_file(file) : NULL;

	if (file && !listing)
		descriptor_put(file);
	return listing;
}

WRAP(int, closedir, DIR *stream)
{
	struct file *file = stream ? descriptor_take(dirfd(stream)) : NULL;
	int result = NEXT(closedir)(stream);

	descriptor_put(file);
	return result;
}

/*
 * If `stream` is on a root's directory, add that root's entries. 0 or -errno.
 */
static int note_root(DIR *stream)
{
	const struct sysfs_root *root =
		stream ? find_root(dirfd(stream), "") : NULL;
	struct sysfs_file *listing;
	struct sysfs_node node;

	if (!root)
		return 0;
	listing = get_listing(stream);
	if (listing) {
		descriptor_put(&listing->file);
		return 0;
	}
	sysfs_root_node(root, &node);
	return sysfs_install(dirfd(stream), &node, &descriptor_table);
}

static DIR *note_opened(DIR *stream)
{
	int err;

	identify_roots();
	err = load_relaxed(&a_root_is_quiet) ? note_root(stream) : 0;
	if (!err)
		return stream;
	NEXT(closedir)(stream);
	return libc_null(err);
}

/*
 * `entry` is from a stream that is not known to be emulated, and may be NULL.
 */
static int note_entry(DIR *stream, const struct dirent *entry)
{
	if (likely(!entry || !is_dot(entry)))
		return 0;
	for (size_t i = 0; i < SYSFS_ROOT_COUNT; i++)
		if (load_relaxed(&root_identities[i].inode) == entry->d_ino)
			return note_root(stream);
	return 0;
}

WRAP(DIR *, fdopendir, int fd)
{
	return note_opened(NEXT(fdopendir)(fd));
}

WRAP(DIR *, opendir, const char *path)
{
	struct target *target = PATH_TARGET(AT_FDCWD, path);
	DIR *stream;
	int fd;

	if (!target)
		return note_opened(NEXT(opendir)(path));
	fd = target_open(target, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0)
		return libc_null(fd);
	stream = NEXT(fdopendir)(fd);
	if (!stream)
		close(fd);
	return stream;
}

/*
 * As for telldir(): 0 among the real entries, and after them below -1, which
 * means an error.
 */
static long emulated_position(const struct sysfs_file *listing)
{
	return -((long)listing->cursor.row << 32 |
		 (long)listing->cursor.instance << 16);
}

static struct dirent *read_emulated(struct sysfs_file *listing)
{
	struct dirent *entry = &listing->current;
	struct sysfs_node child;
	struct stat status;

	if (!sysfs_next_child(&listing->node, &listing->cursor, &child))
		return NULL;
	sysfs_stat(&child, &status);
	entry->d_ino = status.st_ino;
	entry->d_off = emulated_position(listing);
	entry->d_type = IFTODT(status.st_mode);
	stpcpy(entry->d_name, sysfs_name(&child));
	entry->d_reclen = dirent_size(entry);
	return entry;
}

WRAP(struct dirent *, readdir, DIR *stream)
{
	struct sysfs_file *listing = get_listing(stream);
	struct dirent *entry = NULL;
	int saved_errno, err;

	if (!listing) {
		entry = NEXT(readdir)(stream);
		err = note_entry(stream, entry);
		return err ? libc_null(err) : entry;
	}
	saved_errno = errno;
	errno = 0;
	if (!emulated_position(listing)) {
		do
			entry = NEXT(readdir)(stream);
		while (entry && sysfs_hides(&listing->node, entry->d_name));
	}
	if (entry || !errno) {
		entry = entry ? entry : read_emulated(listing);
		errno = saved_errno;
	}
	/* The stream's descriptor keeps `entry` alive. */
	descriptor_put(&listing->file);
	return entry;
}
ALIAS(readdir64, readdir);

WRAP(int, readdir_r, DIR *stream, struct dirent *copy, struct dirent **result)
{
	int saved_errno = errno;
	struct dirent *entry;
	int err;

	if (!stream || !descriptor_is_listed(dirfd(stream))) {
		err = NEXT(readdir_r)(stream, copy, result);
		return err ? err : -note_entry(stream, *result);
	}
	errno = 0;
	entry = wrap_readdir(stream);
	*result = entry ? memcpy(copy, entry, dirent_size(entry)) : NULL;
	err = errno;
	errno = saved_errno;
	return err;
}
ALIAS(readdir64_r, readdir_r);

WRAP(long, telldir, DIR *stream)
{
	struct sysfs_file *listing = get_listing(stream);
	long position = 0;

	if (listing) {
		position = emulated_position(listing);
		descriptor_put(&listing->file);
	}
	return position ? position : NEXT(telldir)(stream);
}

/* Returns whether that is all: `position` is among the emulated entries. */
static bool seek_emulated(DIR *stream, long position)
{
	struct sysfs_file *listing = get_listing(stream);
	unsigned long packed = position < 0 ? -(unsigned long)position : 0;

	if (!listing)
		return false;
	listing->cursor.row = packed >> 32;
	listing->cursor.instance = packed >> 16;
	descriptor_put(&listing->file);
	return packed;
}

WRAP(void, seekdir, DIR *stream, long position)
{
	/* It may be passing its first entry unread. */
	note_root(stream);
	if (!seek_emulated(stream, position))
		NEXT(seekdir)(stream, position);
}

WRAP(void, rewinddir, DIR *stream)
{
	seek_emulated(stream, 0);
	NEXT(rewinddir)(stream);
}
