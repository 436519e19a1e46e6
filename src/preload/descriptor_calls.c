/* Calls that use, copy or close a descriptor. */
#include <fcntl.h>
#include <limits.h>
#include <linux/netlink.h>
#include <pthread.h>
#include <rdma/rdma_user_ioctl_cmds.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/hidden_fd.h"
#include "kernel/netlink/socket.h"
#include "preload/descriptors.h"
#include "preload/interpose.h"

/* Linux 5.9 added these. The number is the same on every architecture. */
#ifndef SYS_close_range
#define SYS_close_range 436
#endif
#ifndef CLOSE_RANGE_UNSHARE
#define CLOSE_RANGE_UNSHARE (1U << 1)
#endif

/* As in libc, this reads a register whether or not the caller filled it. */
#define LAST_ARGUMENT(previous)                                                \
	({                                                                     \
		va_list rest;                                                  \
		void *last;                                                    \
		va_start(rest, previous);                                      \
		last = va_arg(rest, void *);                                   \
		va_end(rest);                                                  \
		last;                                                          \
	})

/* An answer from the real kernel would list the real devices. */
WRAP(int, socket, int domain, int type, int protocol)
{
	if (domain == AF_NETLINK && protocol == NETLINK_RDMA)
		return libc_result(netlink_open(type, &descriptor_table));
	return NEXT(socket)(domain, type, protocol);
}

/* Linux answers these itself, before it asks the driver. */
static bool is_generic_ioctl(unsigned int request)
{
	return request == FIOCLEX || request == FIONCLEX ||
	       request == FIONBIO || request == FIOASYNC;
}

WRAP(int, ioctl, int fd, unsigned long request, ...)
{
	void *argument = LAST_ARGUMENT(request);
	/* No other file takes this request, so it is spared the fstat. */
	struct file *file = (unsigned int)request == RDMA_VERBS_IOCTL
				    ? descriptor_get_unconfirmed(fd)
				    : descriptor_get(fd);
	int result;

	/* Linux ignores the high half, which callers fill by sign extension. */
	if (file && file->ops->ioctl && !is_generic_ioctl(request)) {
		int saved_errno = errno;

		result = file->ops->ioctl(file, (unsigned int)request, argument,
					  &descriptor_table);
		errno = saved_errno;
		descriptor_put(file);
		return libc_result(result);
	}
	descriptor_put(file);
	return NEXT(ioctl)(fd, request, argument);
}

static void put_file(void *file)
{
	descriptor_put(file);
}

/* It drops the caller's reference, also when the thread is cancelled. */
static APART ssize_t transfer(struct file *file, void *data, size_t size,
			      bool writing)
{
	int saved_errno = errno;
	ssize_t result;

	pthread_cleanup_push(put_file, file);
	result = writing ? file->ops->write(file, data, size)
			 : file->ops->read(file, data, size);
	pthread_cleanup_pop(true);
	errno = saved_errno;
	return result < 0 ? libc_result((int)result) : result;
}

WRAP(ssize_t, read, int fd, void *data, size_t size)
{
	struct file *file = descriptor_get(fd);

	if (file && file->ops->read)
		return transfer(file, data, size, false);
	descriptor_put(file);
	return NEXT(read)(fd, data, size);
}

/* What _FORTIFY_SOURCE makes of read(). libc's own reports an overflow. */
WRAP(ssize_t, __read_chk, int fd, void *data, size_t size, size_t room)
{
	if (size <= room && descriptor_is_listed(fd))
		return wrap_read(fd, data, size);
	return NEXT(__read_chk)(fd, data, size, room);
}

WRAP(ssize_t, write, int fd, const void *data, size_t size)
{
	struct file *file = descriptor_get(fd);

	if (file && file->ops->write)
		return transfer(file, (void *)data, size, true);
	descriptor_put(file);
	return NEXT(write)(fd, data, size);
}

WRAP(int, close, int fd)
{
	struct file *file;
	int result;

	if (hidden_fd_owns(fd))
		return libc_result(-EBADF);
	/* A jump: after a system call, each further return is mispredicted. */
	if (!descriptor_is_listed(fd))
		return NEXT(close)(fd);
	file = descriptor_take(fd);
	result = NEXT(close)(fd);
	descriptor_put(file);
	return result;
}

WRAP(int, fclose, FILE *stream)
{
	/* fileno() would set errno for a stream in memory. */
	struct file *file = stream ? descriptor_take(stream->_fileno) : NULL;
	int result = NEXT(fclose)(stream);

	descriptor_put(file);
	return result;
}

/* `copy` is what the call that duplicated `fd` returned. */
static int track_copy(int fd, int copy)
{
	struct file *file = copy < 0 ? NULL : descriptor_get(fd);
	int err;

	if (!file)
		return copy;
	err = descriptor_table.install(copy, file);
	descriptor_put(file);
	if (err)
		NEXT(close)(copy);
	return libc_result(err ? err : copy);
}

WRAP(int, dup, int fd)
{
	return track_copy(fd, NEXT(dup)(fd));
}

WRAP(int, fcntl, int fd, int command, ...)
{
	int result = NEXT(fcntl)(fd, command, LAST_ARGUMENT(command));

	if (command == F_DUPFD || command == F_DUPFD_CLOEXEC)
		return track_copy(fd, result);
	return result;
}
ALIAS(fcntl64, fcntl);

static int duplicate_onto(int fd, int copy, int flags,
			  int (*duplicate)(int fd, int copy, int flags))
{
	struct file *replaced;
	int result;

	if (fd == copy)
		return duplicate(fd, copy, flags);
	if (hidden_fd_owns(copy) && libc_result(hidden_fd_vacate(copy)))
		return -1;
	replaced = descriptor_get(copy);
	result = duplicate(fd, copy, flags);
	if (replaced && result >= 0)
		descriptor_forget(copy);
	result = track_copy(fd, result);
	descriptor_put(replaced);
	return result;
}

WRAP(int, dup3, int fd, int copy, int flags)
{
	return duplicate_onto(fd, copy, flags, NEXT(dup3));
}

static int next_dup2_with_flags(int fd, int copy, int flags);

WRAP(int, dup2, int fd, int copy)
{
	return duplicate_onto(fd, copy, 0, next_dup2_with_flags);
}

static int next_dup2_with_flags(int fd, int copy, int flags)
{
	return NEXT(dup2)(fd, copy);
}

static int close_all_between(unsigned int first, unsigned int last, int flags);

WRAP(int, close_range, unsigned int first, unsigned int last, int flags)
{
	int fd;

	/* What is left closes nothing: CLOSE_RANGE_CLOEXEC, and mistakes. */
	if (first > last || flags & ~CLOSE_RANGE_UNSHARE)
		return close_all_between(first, last, flags);
	/* After unsharing, the other threads still have these open. */
	for (unsigned int from = first; !flags; from = fd + 1) {
		fd = descriptor_next(from);
		if (fd < 0 || (unsigned int)fd > last)
			break;
		if (!hidden_fd_owns(fd))
			wrap_close(fd);
	}
	while ((fd = hidden_fd_next(first)) >= 0 && (unsigned int)fd <= last) {
		if ((unsigned int)fd > first &&
		    close_all_between(first, fd - 1, flags))
			return -1;
		first = fd + 1;
	}
	return first > last ? 0 : close_all_between(first, last, flags);
}

static int close_all_between(unsigned int first, unsigned int last, int flags)
{
	if (NEXT(close_range))
		return NEXT(close_range)(first, last, flags);
	return (int)syscall(SYS_close_range, first, last, flags);
}

WRAP(void, closefrom, int first)
{
	struct rlimit limit = { 0 };
	int fd = MAX(first, 0);

	if (!wrap_close_range(fd, UINT_MAX, 0))
		return;
	/* The kernel lacks close_range. libc is quicker, where it is safe. */
	getrlimit(RLIMIT_NOFILE, &limit);
	while (NEXT(closefrom) ? hidden_fd_next(fd) >= 0
			       : (rlim_t)fd < limit.rlim_cur)
		wrap_close(fd++);
	if (NEXT(closefrom))
		NEXT(closefrom)(fd);
}
