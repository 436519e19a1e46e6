#include "base/hidden_fd.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/fd_map.h"

/* Above what shells pick, yet keeps the kernel's table small for fork. */
#define PREFERRED_NUMBER 512

/* Guards changes to all of these, and to each owner's number. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct fd_map owners;
/* The process whose descriptors `owners` describes. */
static pid_t process;

/* A raw call meets neither the wrappers' guard nor thread cancellation. */
static void close_raw(int fd)
{
	syscall(SYS_close, fd);
}

static int duplicate_high(int fd)
{
	struct rlimit limit = { 0 };
	long copy;

	getrlimit(RLIMIT_NOFILE, &limit);
	copy = syscall(SYS_fcntl, fd, F_DUPFD_CLOEXEC,
		       MIN(limit.rlim_cur / 2, PREFERRED_NUMBER));
	if (copy < 0)
		copy = syscall(SYS_fcntl, fd, F_DUPFD_CLOEXEC,
			       STDERR_FILENO + 1L);
	return copy < 0 ? -errno : (int)copy;
}

/* Give `hidden` a copy of `fd`. The caller holds the lock. */
static int hide_copy(struct hidden_fd *hidden, int fd)
{
	int copy = duplicate_high(fd);
	int err;

	if (copy < 0)
		return copy;
	err = fd_map_set(&owners, copy, hidden);
	if (err) {
		close_raw(copy);
		return err;
	}
	store_relaxed(&hidden->number_plus_one, copy + 1);
	return 0;
}

/* The caller holds the lock. */
static void discard(int fd)
{
	fd_map_set(&owners, fd, NULL);
	close_raw(fd);
}

int hidden_fd_adopt(struct hidden_fd *hidden, int fd)
{
	int err;

	pthread_mutex_lock(&lock);
	store_relaxed(&process, getpid());
	err = hide_copy(hidden, fd);
	pthread_mutex_unlock(&lock);
	close_raw(fd);
	return err;
}

void hidden_fd_close(struct hidden_fd *hidden)
{
	int fd;

	pthread_mutex_lock(&lock);
	fd = exchange(&hidden->number_plus_one, 0) - 1;
	if (fd >= 0)
		discard(fd);
	pthread_mutex_unlock(&lock);
}

bool hidden_fd_owns(int fd)
{
	return fd_map_get(&owners, fd);
}

int hidden_fd_next(unsigned int from)
{
	return fd_map_next(&owners, from);
}

int hidden_fd_vacate(int fd)
{
	struct hidden_fd *hidden;
	int err = 0;

	/* A vfork child shares this memory, but has descriptors of its own. */
	if (getpid() != load_relaxed(&process))
		return 0;
	pthread_mutex_lock(&lock);
	hidden = fd_map_get(&owners, fd);
	if (hidden) {
		err = hide_copy(hidden, fd);
		if (!err)
			discard(fd);
	}
	pthread_mutex_unlock(&lock);
	return err;
}

void hidden_fd_close_all(void)
{
	/* A thread that the child does not have may have held it. */
	pthread_mutex_init(&lock, NULL);
	for (int fd = 0; (fd = hidden_fd_next(fd)) >= 0; fd++) {
		struct hidden_fd *hidden = fd_map_get(&owners, fd);

		store_relaxed(&hidden->number_plus_one, 0);
		discard(fd);
	}
}
