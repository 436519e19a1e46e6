#include "kernel/sysfs/open.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/log.h"
#include "base/shared_memory.h"
#include "kernel/sysfs/entry.h"

/* A stand-in's name is this and the path, with SEPARATOR for each slash. */
#define STAND_IN_PREFIX "softhca-sysfs"
#define SEPARATOR '|'

static void release(struct file *file)
{
	free(to_sysfs_file(file));
}

static const struct file_ops sysfs_file_ops = { .release = release };

struct sysfs_file *to_sysfs_file(struct file *file)
{
	if (file->ops != &sysfs_file_ops)
		return NULL;
	return container_of(file, struct sysfs_file, file);
}

int sysfs_install(int fd, const struct sysfs_node *node,
		  const struct file_table *table)
{
	struct sysfs_file *opened = malloc(sizeof(*opened));
	int err;

	if (!opened)
		return -ENOMEM;
	*opened = (struct sysfs_file){
		.file = { .ops = &sysfs_file_ops, .references = 1 },
		.node = *node,
	};
	err = table->install(fd, &opened->file);
	file_put(&opened->file);
	return err;
}

static void replace_all(char *text, char from, char to)
{
	while ((text = strchr(text, from)))
		*text = to;
}

bool sysfs_translate_stand_in(char *path)
{
	const char *name = strrchr(path, '/');
	size_t skipped = strlen("/" STAND_IN_PREFIX);

	if (!name || strncmp(name, "/" STAND_IN_PREFIX, skipped) != 0 ||
	    name[skipped] != SEPARATOR)
		return false;
	memmove(path, name + skipped, strlen(name + skipped) + 1);
	replace_all(path, SEPARATOR, '/');
	return true;
}

static int open_directory(const struct sysfs_node *node, int flags)
{
	char path[PATH_MAX];
	int length = snprintf(path, sizeof(path), "%s/" STAND_IN_PREFIX "%s",
			      node->attachment->directory, node->path);
	int fd;

	if (length >= (int)sizeof(path))
		return -ENAMETOOLONG;
	replace_all(path + length - strlen(node->path), '/', SEPARATOR);
	if (mkdir(path, 0500) && errno != EEXIST)
		return errno == ENOENT
			       ? -ENOENT
			       : refuse(-errno, "cannot make %s: %m", path);
	fd = open(path,
		  O_RDONLY | O_DIRECTORY | (flags & (O_CLOEXEC | O_PATH)));
	return fd < 0 ? -errno : fd;
}

static int open_text(const char *text, ssize_t length, int flags)
{
	int fd = memfd_create("sysfs",
			      MFD_ALLOW_SEALING |
				      (flags & O_CLOEXEC ? MFD_CLOEXEC : 0));
	int err;

	if (fd < 0)
		return -errno;
	if (!shared_memory_check_size(length) &&
	    pwrite(fd, text, length, 0) >= 0 &&
	    !fcntl(fd, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK))
		return fd;
	err = -errno;
	close(fd);
	return err;
}

/* Linux opens such a file, and read(2) gives EINVAL: as it does on this. */
static int open_unreadable(int flags)
{
	int fd =
		socket(AF_UNIX,
		       SOCK_STREAM | (flags & O_CLOEXEC ? SOCK_CLOEXEC : 0), 0);

	return fd < 0 ? -errno : fd;
}

static int open_attribute(const struct sysfs_node *node, int flags)
{
	const struct sysfs_entry *entry = node->entry;
	char text[SYSFS_TEXT_SIZE];
	int length = entry->show ? entry->show(node, text)
				 : sysfs_print(text, "%s", entry->text);

	if (length < 0)
		return open_unreadable(flags);
	length = MIN(length, SYSFS_TEXT_SIZE - 1);
	text[length] = '\n';
	return open_text(text, length + 1, flags);
}

static int check_flags(const struct sysfs_node *node, int flags)
{
	bool writing = (flags & O_ACCMODE) != O_RDONLY || flags & O_TRUNC;

	if (flags & O_CREAT && flags & O_EXCL)
		return -EEXIST;
	if (node->entry->children)
		return writing || flags & O_CREAT ? -EISDIR : 0;
	if (flags & O_DIRECTORY)
		return -ENOTDIR;
	return sysfs_access(node, writing ? W_OK : R_OK);
}

int sysfs_open(const struct sysfs_node *node, int flags,
	       const struct file_table *table)
{
	const struct sysfs_entry *entry = node->entry;
	int err = check_flags(node, flags);
	int fd;

	if (err)
		return err;
	if (entry->children)
		fd = open_directory(node, flags);
	else if (flags & O_PATH)
		fd = open_unreadable(flags);
	else if (entry->device)
		return entry->device->open(node->adapter_index, flags, table);
	else if ((flags & O_ACCMODE) != O_RDONLY)
		return entry->open_to_write(node->adapter_index, flags, table);
	else
		fd = open_attribute(node, flags);
	if (fd < 0)
		return fd;
	err = sysfs_install(fd, node, table);
	if (err)
		close(fd);
	return err ? err : fd;
}
