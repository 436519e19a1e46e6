/*
 * Only the library knows what the tree holds, so the command runs itself under
 * it, and copies the files that it then sees.
 */
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "cli/command.h"
#include "cli/environment.h"
#include "cli/self.h"

#define USAGE "[--host HOST] DIRECTORY"
#define SYSFS "/sys/"
#define REFRESH_INTERVAL (500 * MILLISECOND)
/* As in Linux, no attribute is longer than a page. */
#define ATTRIBUTE_SIZE 4096
#define WALK_DESCRIPTORS 16
/* What nftw() gives back when its visitor has failed, and said why. */
#define VISIT_FAILED 1

static const char *const classes[] = {
	SYSFS "class/infiniband",
	SYSFS "class/infiniband_mad",
	SYSFS "class/infiniband_verbs",
};

/* Where the copy goes. nftw() passes no context. */
static struct {
	const char *name;
	int fd;
} copy;

static ssize_t read_file(int directory, const char *path,
			 char text[ATTRIBUTE_SIZE])
{
	int fd = openat(directory, path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	ssize_t length;

	if (fd < 0)
		return -errno;
	length = read(fd, text, ATTRIBUTE_SIZE);
	if (length < 0)
		length = -errno;
	close(fd);
	return length;
}

/*
 * It is written outside the tree, so no reader meets a partial or stray file.
 */
static int replace_file(const char *path, const char *text, size_t length)
{
	char draft[32];
	int fd, err = 0;

	snprintf(draft, sizeof(draft), ".softhca-%d", getpid());
	fd = openat(copy.fd, draft,
		    O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC,
		    0644);
	if (fd < 0)
		return -errno;
	/* A short write sets none. */
	errno = ENOSPC;
	if (write(fd, text, length) != (ssize_t)length ||
	    renameat(copy.fd, draft, copy.fd, path)) {
		err = -errno;
		unlinkat(copy.fd, draft, 0);
	}
	close(fd);
	return err;
}

static int refresh_file(const char *source, const char *path)
{
	char text[ATTRIBUTE_SIZE], old[ATTRIBUTE_SIZE];
	ssize_t length = read_file(AT_FDCWD, source, text);

	/* The attributes of an unused GID cannot be read. */
	if (length == -EINVAL)
		return 0;
	if (length < 0)
		return length;
	if (read_file(copy.fd, path, old) == length &&
	    !memcmp(old, text, length))
		return 0;
	return replace_file(path, text, length);
}

static int make_directory(int parent, const char *path)
{
	return mkdirat(parent, path, 0755) && errno != EEXIST ? -errno : 0;
}

static int visit(const char *source, const struct stat *status, int type,
		 struct FTW *position)
{
	const char *path = source + strlen(SYSFS);
	int err = type == FTW_D ? make_directory(copy.fd, path)
				: refresh_file(source, path);

	if (err)
		return refuse(VISIT_FAILED, "cannot copy %s to %s/%s: %s",
			      source, copy.name, path, strerror(-err));
	return 0;
}

static bool refresh(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(classes); i++) {
		int result =
			nftw(classes[i], visit, WALK_DESCRIPTORS, FTW_PHYS);

		if (result < 0)
			explain("cannot read %s: %m", classes[i]);
		if (result)
			return false;
	}
	return true;
}

static bool open_copy(const char *name)
{
	copy.name = name;
	copy.fd = make_directory(AT_FDCWD, name)
			  ? -1
			  : open(name, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (copy.fd < 0 || make_directory(copy.fd, "class"))
		return refuse(false, "cannot make the tree in %s: %m", name);
	return true;
}

static int keep_fresh(const struct target *target, const char *name)
{
	if (!open_copy(name) || !refresh())
		return EXIT_FAILURE;
	printf("%s is ready, and stays fresh while this runs\n", name);
	fflush(stdout);
	while (!target_has_ended(target, REFRESH_INTERVAL))
		if (!refresh())
			return EXIT_FAILURE;
	return EXIT_SUCCESS;
}

/* The environment now names the fabric and the host. */
static int run_under_library(char *name)
{
	char *argv[] = { "softhca", "sysfs", "--", name, NULL };
	char executable[PATH_MAX];

	if (self_executable_path(executable))
		return EXIT_FAILURE;
	execv(executable, argv);
	return refuse(EXIT_FAILURE, "cannot run softhca under its library: %m");
}

static int run(const struct arguments *arguments)
{
	bool has_library = strstr(getenv("LD_PRELOAD") ?: "", LIBRARY_NAME);
	char **words = arguments->operands;
	struct target target;

	if (!words[0] || words[1])
		return refuse(EXIT_USAGE, "usage: softhca sysfs " USAGE);
	/* The library reads the environment when an RDMA path is first used. */
	if (target_connect(&target, arguments) ||
	    environment_enter(&target, arguments))
		return EXIT_FAILURE;
	return has_library ? keep_fresh(&target, words[0])
			   : run_under_library(words[0]);
}

const struct command sysfs_command = {
	.name = "sysfs",
	.usage = USAGE,
	.summary = "Keep a host's sysfs tree on disk, "
		   "for programs that bypass libc",
	.options = TAKES(FABRIC) | TAKES(HOST),
	.operands = OPERANDS_WORDS,
	.run = run,
};
