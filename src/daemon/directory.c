#include "daemon/directory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "fabric/client.h"

#define PRIVATE_PREFIX "private-"
#define PRIVATE_DIGITS 12
#define LOCK_WAIT_SECONDS 10
/* For steps that another process can undo in between. */
#define ATTEMPTS 16

/* The claimed directory: open, and so locked, until the process ends. */
static int claimed_fd = -1;

static void default_runtime_path(char path[PATH_MAX])
{
	snprintf(path, PATH_MAX, "/dev/shm/softhca-%u", geteuid());
}

static int join_path(char path[PATH_MAX], const char *parent, const char *name)
{
	int length = (int)strlen(parent);

	while (length && parent[length - 1] == '/')
		length--;
	if (snprintf(path, PATH_MAX, "%.*s/%s", length, parent, name) >=
	    PATH_MAX)
		return refuse(-ENAMETOOLONG, "this path is too long: %s", path);
	return 0;
}

static int runtime_path(char path[PATH_MAX])
{
	const char *chosen = getenv(ENV_RUNTIME_DIRECTORY);
	char current[PATH_MAX];

	if (!chosen || !*chosen) {
		default_runtime_path(path);
		return 0;
	}
	if (chosen[0] == '/')
		return join_path(path, "/", chosen + 1);
	if (!getcwd(current, sizeof(current)))
		return refuse(-errno, "cannot find the current directory: %m");
	return join_path(path, current, chosen);
}

int directory_path(const char *name, char path[PATH_MAX])
{
	char runtime[PATH_MAX], private_name[HOST_NAME_SIZE];
	int err = runtime_path(runtime);
	uint64_t tag;

	if (err)
		return err;
	if (name)
		return join_path(path, runtime, name);
	if (getrandom(&tag, sizeof(tag), 0) < 0)
		return refuse(-errno, "cannot name a private fabric: %m");
	snprintf(private_name, sizeof(private_name),
		 PRIVATE_PREFIX "%0*" PRIx64, PRIVATE_DIGITS,
		 tag >> (64 - 4 * PRIVATE_DIGITS));
	return join_path(path, runtime, private_name);
}

bool directory_is_private(const char *path)
{
	const size_t prefix = strlen(PRIVATE_PREFIX);
	const char *name = basename(path);

	return strlen(name) == prefix + PRIVATE_DIGITS &&
	       starts_with(name, PRIVATE_PREFIX) &&
	       strspn(name + prefix, "0123456789abcdef") == PRIVATE_DIGITS;
}

static int remove_entry(const char *path, const struct stat *status, int type,
			struct FTW *place)
{
	if (place->level > 1 ||
	    (place->level == 1 &&
	     strcmp(path + place->base, DAEMON_SOCKET_NAME) != 0))
		remove(path);
	return 0;
}

/* The socket goes last: it marks what is left as a fabric's. */
static void empty_directory(const char *path)
{
	char socket_path[PATH_MAX];

	nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
	if (!join_path(socket_path, path, DAEMON_SOCKET_NAME))
		unlink(socket_path);
}

static void remove_tree(const char *path)
{
	/* A program on the fabric may still be adding to it. */
	for (int i = 0; i < ATTEMPTS; i++) {
		empty_directory(path);
		if (!rmdir(path) || errno != ENOTEMPTY)
			return;
	}
}

static void sweep_private_directories(const char *runtime)
{
	DIR *listing = opendir(runtime);
	const struct dirent *entry;
	char path[PATH_MAX];

	if (!listing)
		return;
	while ((entry = readdir(listing))) {
		int fd;

		if (!directory_is_private(entry->d_name) ||
		    join_path(path, runtime, entry->d_name))
			continue;
		fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
		if (fd < 0)
			continue;
		if (!flock(fd, LOCK_EX | LOCK_NB))
			remove_tree(path);
		close(fd);
	}
	closedir(listing);
}

static void interrupt(int signal)
{
}

static int lock(const char *path, int fd)
{
	struct sigaction action = { .sa_handler = interrupt };
	int err;

	sigaction(SIGALRM, &action, NULL);
	alarm(LOCK_WAIT_SECONDS);
	err = flock(fd, LOCK_EX) ? -errno : 0;
	alarm(0);
	if (!err)
		return 0;
	return refuse(err, "cannot lock %s: %s", path,
		      err == -EINTR ? "another process holds it; is it stopped?"
				    : strerror(-err));
}

static bool is_still_at(const char *path, int fd)
{
	struct stat named, opened;

	return !lstat(path, &named) && !fstat(fd, &opened) &&
	       named.st_dev == opened.st_dev && named.st_ino == opened.st_ino;
}

/* -EAGAIN means that a daemon removed the directory on its way out. */
static int make_and_lock(const char *path)
{
	int fd, err;

	if (mkdir(path, S_IRWXU) && errno != EEXIST)
		return refuse(-errno, "cannot make %s: %m", path);
	fd = private_directory_open(path, O_RDONLY);
	if (fd < 0)
		return fd == -ENOENT ? -EAGAIN : fd;
	err = lock(path, fd);
	if (!err && !is_still_at(path, fd))
		err = -EAGAIN;
	if (!err)
		return fd;
	close(fd);
	return err;
}

static int is_not_dots(const struct dirent *entry)
{
	return strcmp(entry->d_name, ".") != 0 &&
	       strcmp(entry->d_name, "..") != 0;
}

/* A mistyped name must not cost anybody their files. */
static int check_no_other_files(const char *path, int fd)
{
	struct dirent **entries;
	struct stat status;
	int count;

	if (!fstatat(fd, DAEMON_SOCKET_NAME, &status, AT_SYMLINK_NOFOLLOW) &&
	    S_ISSOCK(status.st_mode))
		return 0;
	count = scandir(path, &entries, is_not_dots, NULL);
	if (count < 0)
		return refuse(-errno, "cannot list %s: %m", path);
	for (int i = 0; i < count; i++)
		free(entries[i]);
	free(entries);
	return count ? refuse(-ENOTEMPTY,
			      "%s holds files that are not a fabric's", path)
		     : 0;
}

static int listen_in(const char *path, int directory_fd)
{
	struct sockaddr_un address;
	int fd, err = check_no_other_files(path, directory_fd);

	if (!err)
		err = daemon_address(path, directory_fd, &address);
	if (err) {
		rmdir(path);
		return err;
	}
	empty_directory(path);
	fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0);
	if (fd >= 0 &&
	    !bind(fd, (struct sockaddr *)&address, sizeof(address)) &&
	    !listen(fd, SOMAXCONN))
		return fd;
	err = refuse(-errno, "cannot listen in %s: %m", path);
	if (fd >= 0)
		close(fd);
	remove_tree(path);
	return err;
}

/* The caller holds the runtime directory's lock. */
static int claim_if_free(const char *path)
{
	int fd = daemon_connect_within(path, LOCK_WAIT_SECONDS);
	int listener;

	if (fd >= 0) {
		close(fd);
		return -EADDRINUSE;
	}
	if (fd != -ENOENT && fd != -ECONNREFUSED)
		return fd;
	fd = make_and_lock(path);
	if (fd < 0)
		return fd;
	listener = listen_in(path, fd);
	if (listener < 0)
		close(fd);
	else
		claimed_fd = fd;
	return listener;
}

static void parent_path(const char *path, char parent[PATH_MAX])
{
	snprintf(parent, PATH_MAX, "%.*s",
		 (int)MAX(basename(path) - path - 1, 1), path);
}

int directory_claim(const char *path)
{
	char runtime[PATH_MAX];

	parent_path(path, runtime);
	for (int i = 0; i < ATTEMPTS; i++) {
		int runtime_fd = make_and_lock(runtime);
		int result = runtime_fd;

		if (runtime_fd >= 0) {
			sweep_private_directories(runtime);
			result = claim_if_free(path);
			close(runtime_fd);
		}
		if (result == -EROFS ||
		    (runtime_fd < 0 && result != -EAGAIN && result != -EINTR))
			log_line("set " ENV_RUNTIME_DIRECTORY
				 " to keep fabrics elsewhere");
		if (result != -EAGAIN)
			return result;
	}
	return refuse(-EAGAIN, "%s is removed as fast as it is made", path);
}

void directory_remove(const char *path)
{
	char runtime[PATH_MAX], default_runtime[PATH_MAX];
	int fd;

	/* If somebody has deleted ours, what is there now is another fabric. */
	if (is_still_at(path, claimed_fd))
		remove_tree(path);
	/* The last fabric takes the default runtime directory with it. */
	parent_path(path, runtime);
	default_runtime_path(default_runtime);
	if (strcmp(runtime, default_runtime) != 0)
		return;
	fd = private_directory_open(runtime, O_RDONLY);
	if (fd < 0)
		return;
	if (!flock(fd, LOCK_EX | LOCK_NB) && is_still_at(runtime, fd))
		rmdir(runtime);
	close(fd);
}
