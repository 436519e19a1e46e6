/*
 * The file in which a job's processes count their findings for `run --check`,
 * one byte each. A process that may still add one holds a shared flock on it.
 */
#pragma once

#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A flag. When it is an absolute path, that is the file. */
#define ENV_CHECK "SOFTHCA_CHECK"

/* Returns a descriptor, or -1 if there is no such file. */
static inline int findings_file_open(void)
{
	const char *path = getenv(ENV_CHECK);
	int fd;

	if (!path || path[0] != '/')
		return -1;
	fd = (int)syscall(SYS_openat, AT_FDCWD, path,
			  O_WRONLY | O_APPEND | O_CLOEXEC);
	if (fd >= 0)
		flock(fd, LOCK_SH | LOCK_NB);
	return fd;
}

static inline void findings_file_add(int fd)
{
	syscall(SYS_write, fd, "!", 1);
}
