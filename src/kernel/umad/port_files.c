/*
 * issmN, and node_desc for writing. Each is a socket to the daemon, which so
 * learns of writes by stdio, and of the last close, in whatever process.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/clock.h"
#include "kernel/umad.h"
#include "kernel/umad/connect.h"

#define ISSM_RETRY_INTERVAL (20 * MILLISECOND)

static void release(struct file *file)
{
	mad_files_flush();
	free(file);
}

static ssize_t refuse_read(struct file *file, void *data, size_t size)
{
	return -EINVAL;
}

static ssize_t refuse_write(struct file *file, const void *data, size_t size)
{
	return -EINVAL;
}

static const struct file_ops issm_ops = {
	.read = refuse_read,
	.write = refuse_write,
	.release = release,
};

static const struct file_ops description_ops = {
	.read = refuse_read,
	.release = release,
};

/* `fd` may be an error, which is passed on. */
static int install(int fd, const struct file_ops *ops, dev_t device,
		   const struct file_table *table)
{
	struct file *file;
	int err;

	if (fd < 0)
		return fd;
	file = malloc(sizeof(*file));
	err = file ? 0 : -ENOMEM;
	if (file) {
		*file = (struct file){ ops, 1, device };
		err = table->install(fd, file);
		file_put(file);
	}
	if (err)
		close(fd);
	return err ? err : fd;
}

int issm_open(unsigned int index, int flags, const struct file_table *table)
{
	struct timespec interval = to_timespec(ISSM_RETRY_INTERVAL);
	int fd;

	while ((fd = mad_file_connect(index, MAD_FILE_ISSM, flags, -1)) ==
		       -EAGAIN &&
	       !(flags & O_NONBLOCK))
		if (nanosleep(&interval, NULL))
			return -EINTR;
	return install(fd, &issm_ops,
		       makedev(UMAD_MAJOR, ISSM_FIRST_MINOR + index), table);
}

int description_open(unsigned int index, int flags,
		     const struct file_table *table)
{
	return install(mad_file_connect(index, MAD_FILE_DESCRIPTION, flags, -1),
		       &description_ops, 0, table);
}
