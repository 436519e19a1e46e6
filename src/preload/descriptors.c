#include "preload/descriptors.h"

#include <pthread.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

struct entry {
	/* Holds one reference. */
	struct file *file;
	/* What the real descriptor was when it was installed. */
	dev_t device;
	ino_t inode;
	struct entry *next_stale;
};

/* Guards changes to `descriptor_entries` and `stale`, and entries' lives. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
struct fd_map descriptor_entries;
static struct entry *stale;
/* The process whose descriptors the table describes. */
static pid_t process;

static bool owns_table(void)
{
	return getpid() == load_relaxed(&process);
}

/*
 * Each change is one store, so the table is whole even if a thread that the
 * child does not have held the lock. Taking it before the fork could deadlock
 * with another handler that takes the engine's.
 */
static void adopt_in_child(void)
{
	pthread_mutex_init(&lock, NULL);
	store_relaxed(&process, getpid());
}

static void follow_forks(void)
{
	store_relaxed(&process, getpid());
	pthread_atfork(NULL, NULL, adopt_in_child);
}

static int identify(int fd, struct entry *entry)
{
	int saved_errno = errno;
	struct stat status;
	int err = syscall(SYS_fstat, fd, &status) ? -errno : 0;

	errno = saved_errno;
	entry->device = err ? 0 : status.st_dev;
	entry->inode = err ? 0 : status.st_ino;
	return err;
}

static bool is_current(int fd, const struct entry *entry)
{
	struct entry now;

	return !identify(fd, &now) && now.device == entry->device &&
	       now.inode == entry->inode;
}

/* The caller holds the lock. */
static void set_aside_stale(int fd)
{
	struct entry *entry = fd_map_get(&descriptor_entries, fd);

	if (!entry)
		return;
	fd_map_set(&descriptor_entries, fd, NULL);
	entry->next_stale = stale;
	store_release(&stale, entry);
}

static int install(int fd, struct file *file)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct entry *entry;
	int err;

	pthread_once(&once, follow_forks);
	if (!owns_table()) {
		if (getppid() == load_relaxed(&process))
			return 0;
		/* A vfork child was the first to use the table. */
		store_relaxed(&process, getpid());
	}
	entry = malloc(sizeof(*entry));
	if (!entry)
		return -ENOMEM;
	entry->file = file_get(file);
	err = identify(fd, entry);
	if (!err) {
		pthread_mutex_lock(&lock);
		set_aside_stale(fd);
		err = fd_map_set(&descriptor_entries, fd, entry);
		pthread_mutex_unlock(&lock);
	}
	if (err) {
		file_put(file);
		free(entry);
	}
	return err;
}

const struct file_table descriptor_table = {
	.install = install,
	.get = descriptor_get,
};

struct file *descriptor_confirm(int fd)
{
	struct file *file = NULL;
	struct entry *entry;

	pthread_mutex_lock(&lock);
	entry = fd_map_get(&descriptor_entries, fd);
	if (entry && is_current(fd, entry))
		file = file_get(entry->file);
	else if (owns_table())
		set_aside_stale(fd);
	pthread_mutex_unlock(&lock);
	return file;
}

struct file *descriptor_get_unconfirmed(int fd)
{
	struct file *file;
	struct entry *entry;

	pthread_mutex_lock(&lock);
	entry = fd_map_get(&descriptor_entries, fd);
	file = entry ? file_get(entry->file) : NULL;
	pthread_mutex_unlock(&lock);
	return file;
}

void descriptor_put(struct file *file)
{
	int saved_errno;

	if (!file)
		return;
	saved_errno = errno;
	file_put(file);
	errno = saved_errno;
}

static void release_entry(struct entry *entry)
{
	int saved_errno = errno;

	file_put(entry->file);
	free(entry);
	errno = saved_errno;
}

void descriptor_forget(int fd)
{
	struct entry *entry;

	if (!owns_table())
		return;
	pthread_mutex_lock(&lock);
	entry = fd_map_get(&descriptor_entries, fd);
	if (entry)
		fd_map_set(&descriptor_entries, fd, NULL);
	pthread_mutex_unlock(&lock);
	if (entry)
		release_entry(entry);
}

struct file *descriptor_take(int fd)
{
	struct file *file = descriptor_get(fd);

	if (file)
		descriptor_forget(fd);
	return file;
}

void descriptors_release_stale(void)
{
	struct entry *entry, *next;

	if (!load_relaxed(&stale) || !owns_table())
		return;
	pthread_mutex_lock(&lock);
	entry = exchange(&stale, NULL);
	pthread_mutex_unlock(&lock);
	for (; entry; entry = next) {
		next = entry->next_stale;
		release_entry(entry);
	}
}
