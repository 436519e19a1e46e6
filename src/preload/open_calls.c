/* Calls that open a file by its path. */
#include "preload/open_calls.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "kernel/sysfs/open.h"
#include "preload/descriptors.h"
#include "preload/interpose.h"

/* The argument after `flags`, which is there only for some of them. */
#define MODE_ARGUMENT(flags)                                                   \
	({                                                                     \
		mode_t passed = 0;                                             \
		va_list rest;                                                  \
		va_start(rest, flags);                                         \
		if ((flags)&O_CREAT || ((flags)&O_TMPFILE) == O_TMPFILE)       \
			passed = va_arg(rest, mode_t);                         \
		va_end(rest);                                                  \
		passed;                                                        \
	})

int target_open(const struct target *target, int flags)
{
	int saved_errno = errno;
	int fd;

	if (target->err)
		return target->err == -ENOENT && flags & O_CREAT ? -EACCES
								 : target->err;
	/* Only the program opens these, so no lock of the library's is held. */
	descriptors_release_stale();
	fd = sysfs_open(&target->node, flags, &descriptor_table);
	errno = saved_errno;
	return fd;
}

/* A wrapper's body. The arguments for libc come last. */
#define OPEN(name, directory, flags, ...)                                      \
	struct target *target = PATH_TARGET(directory, path);                  \
	return target ? libc_result(target_open(target, flags))                \
		      : NEXT(name)(__VA_ARGS__)

WRAP(int, open, const char *path, int flags, ...)
{
	OPEN(open, AT_FDCWD, flags, path, flags, MODE_ARGUMENT(flags));
}
ALIAS(open64, open);

WRAP(int, openat, int directory, const char *path, int flags, ...)
{
	OPEN(openat, directory, flags, directory, path, flags,
	     MODE_ARGUMENT(flags));
}
ALIAS(openat64, openat);

WRAP(int, __open_2, const char *path, int flags)
{
	OPEN(__open_2, AT_FDCWD, flags, path, flags);
}
ALIAS(__open64_2, __open_2);

WRAP(int, __openat_2, int directory, const char *path, int flags)
{
	OPEN(__openat_2, directory, flags, directory, path, flags);
}
ALIAS(__openat64_2, __openat_2);

WRAP(int, creat, const char *path, mode_t mode)
{
	OPEN(creat, AT_FDCWD, O_WRONLY | O_CREAT | O_TRUNC, path, mode);
}
ALIAS(creat64, creat);

static int stream_flags(const char *mode)
{
	int flags = mode[0] == 'r' ? O_RDONLY : O_WRONLY | O_CREAT;

	if (strchr(mode, '+'))
		flags = (flags & ~O_ACCMODE) | O_RDWR;
	return strchr(mode, 'e') ? flags | O_CLOEXEC : flags;
}

WRAP(FILE *, fopen, const char *path, const char *mode)
{
	struct target *target = PATH_TARGET(AT_FDCWD, path);
	FILE *stream;
	int fd;

	if (!target)
		return NEXT(fopen)(path, mode);
	fd = target_open(target, stream_flags(mode));
	if (fd < 0)
		return libc_null(fd);
	stream = fdopen(fd, mode);
	if (!stream)
		close(fd);
	return stream;
}
ALIAS(fopen64, fopen);

WRAP(FILE *, freopen, const char *path, const char *mode, FILE *stream)
{
	struct target *target = PATH_TARGET(AT_FDCWD, path);
	int fd;

	if (!target)
		return NEXT(freopen)(path, mode, stream);
	/* libc resets the stream, and then its descriptor is swapped. */
	if (!NEXT(freopen)("/dev/null", mode, stream))
		return NULL;
	fd = target_open(target, stream_flags(mode));
	if (fd < 0)
		return libc_null(fd);
	if (dup3(fd, fileno(stream), stream_flags(mode) & O_CLOEXEC) < 0)
		stream = NULL;
	close(fd);
	return stream;
}
ALIAS(freopen64, freopen);
