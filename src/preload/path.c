#include "preload/path.h"

#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "kernel/sysfs/open.h"
#include "preload/descriptors.h"

/*
 * Whether to ask for the working directory before using a relative path. It
 * never goes back to ordinary, since a vfork child changes only its own.
 */
static enum {
	CWD_UNKNOWN,
	CWD_ORDINARY,
	CWD_MAY_BE_EMULATED
} cwd_state;

static bool read_real_cwd(char path[PATH_MAX])
{
	int saved_errno = errno;
	long length = syscall(SYS_getcwd, path, PATH_MAX);

	errno = saved_errno;
	return length > 0 && path[0] == '/';
}

/* `path` may be NULL. Not inline, to keep its buffer off ordinary calls. */
__attribute__((noinline)) static bool read_emulated_cwd(char *path)
{
	char cwd[PATH_MAX];

	if (!read_real_cwd(cwd) || !sysfs_translate_stand_in(cwd) ||
	    strlen(cwd) >= SYSFS_PATH_SIZE)
		return false;
	if (path)
		stpcpy(path, cwd);
	return true;
}

static bool cwd_may_be_emulated(void)
{
	if (unlikely(load_relaxed(&cwd_state) == CWD_UNKNOWN))
		compare_and_swap(&cwd_state, CWD_UNKNOWN,
				 read_emulated_cwd(NULL) ? CWD_MAY_BE_EMULATED
							 : CWD_ORDINARY);
	return load_relaxed(&cwd_state) == CWD_MAY_BE_EMULATED;
}

void path_note_chdir(bool is_emulated)
{
	if (!cwd_may_be_emulated() && is_emulated)
		store_relaxed(&cwd_state, CWD_MAY_BE_EMULATED);
}

bool path_emulated_cwd(char path[SYSFS_PATH_SIZE])
{
	return cwd_may_be_emulated() && read_emulated_cwd(path);
}

static bool may_name_root(const char *name)
{
	for (size_t i = 0; i < SYSFS_ROOT_COUNT; i++)
		if (name[0] == sysfs_roots[i].prefix[0] &&
		    starts_with(name, sysfs_roots[i].prefix))
			return true;
	return false;
}

/* A path either starts in the tree or has to name the root that it enters. */
bool path_may_be_emulated(int directory, const char *path)
{
	if (!path || !path[0])
		return false;
	if (path[0] != '/' &&
	    (directory == AT_FDCWD ? cwd_may_be_emulated()
				   : descriptor_is_listed(directory)))
		return true;
	while (!may_name_root(path)) {
		path = strchr(path, '/');
		if (!path)
			return false;
		path++;
	}
	return true;
}

static bool read_descriptor_path(int fd, char path[PATH_MAX])
{
	struct file *file = descriptor_get(fd);
	struct sysfs_file *opened = file ? to_sysfs_file(file) : NULL;
	char link[sizeof("/proc/self/fd/-2147483648")];
	long length;

	if (opened)
		stpcpy(path, opened->node.path);
	descriptor_put(file);
	if (opened)
		return true;
	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	length = syscall(SYS_readlinkat, AT_FDCWD, link, path, PATH_MAX - 1);
	path[MAX(length, 0)] = '\0';
	return path[0] == '/';
}

/* Where a walk from `directory` starts. The root directory is "". */
static bool read_start(int directory, char path[PATH_MAX])
{
	if (directory == AT_FDCWD ? !read_real_cwd(path)
				  : !read_descriptor_path(directory, path))
		return false;
	sysfs_translate_stand_in(path);
	if (!path[1])
		path[0] = '\0';
	return true;
}

static int find_directory(const char *path, struct sysfs_node *node)
{
	int err = sysfs_find(path, node);

	return err || S_ISDIR(sysfs_mode(node)) ? err : -ENOTDIR;
}

/*
 * Walk `*path` by its text alone, from and in `target->scratch`. That is exact
 * inside the tree, which has no links. Outside it only serves to spot a way in:
 * libc gets the caller's text, from where it last left the tree.
 */
static bool walk(const char **path, struct target *target)
{
	char *here = target->scratch, *end = here + strlen(here);
	const char *rest = *path, *rest_outside = NULL;
	bool needs_directory = false;

	while (*rest) {
		size_t length = strcspn(rest, "/");
		bool is_parent = length == 2 && !strncmp(rest, "..", 2);

		needs_directory =
			is_parent || !length || (length == 1 && *rest == '.');
		if (is_parent && sysfs_covers(here)) {
			target->err = find_directory(here, &target->node);
			if (target->err)
				return true;
			rest_outside = rest + length;
		}
		if (is_parent && end != here) {
			end = strrchr(here, '/');
		} else if (!needs_directory) {
			if (end - here + 1 + length >= PATH_MAX) {
				target->err = -ENAMETOOLONG;
				return sysfs_covers(here);
			}
			*end++ = '/';
			end = mempcpy(end, rest, length);
		}
		*end = '\0';
		rest += length ? length : 1;
	}
	if (sysfs_covers(here)) {
		target->err = needs_directory
				      ? find_directory(here, &target->node)
				      : sysfs_find(here, &target->node);
		return true;
	}
	if (!rest_outside)
		return false;
	/* `node` is the last directory that ".." was taken from. */
	*strrchr(target->node.path, '/') = '\0';
	target->err = -ENAMETOOLONG;
	if (snprintf(here, PATH_MAX, "%s%s", target->node.path, rest_outside) >=
	    PATH_MAX)
		return true;
	*path = here;
	return false;
}

struct target *path_resolve(int directory, const char **path,
			    struct target *target)
{
	int saved_errno = errno;
	bool is_emulated;

	target->scratch[0] = '\0';
	is_emulated =
		strnlen(*path, PATH_MAX) < PATH_MAX &&
		(**path == '/' || read_start(directory, target->scratch)) &&
		walk(path, target);
	errno = saved_errno;
	return is_emulated ? target : NULL;
}
