/*
 * scandir, glob and nftw. Inside libc they reach the kernel without passing
 * the wrappers, so for emulated paths they are rebuilt on the public calls.
 */
#include <ftw.h>
#include <glob.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/array.h"
#include "preload/directory_calls.h"
#include "preload/interpose.h"
#include "preload/path.h"

typedef int scan_filter(const struct dirent *entry);
typedef int scan_order(const struct dirent **a, const struct dirent **b);
typedef int nftw_visitor(const char *path, const struct stat *status, int type,
			 struct FTW *place);
typedef int ftw_visitor(const char *path, const struct stat *status, int type);

static int compare_entries(const void *a, const void *b, void *order)
{
	return (*(scan_order **)order)((const struct dirent **)a,
				       (const struct dirent **)b);
}

/* Returns the count, or -errno after freeing what it had gathered. */
static int gather(DIR *stream, scan_filter *filter, struct dirent ***out)
{
	struct dirent **list = NULL, **longer, *entry;
	int count = 0;

	while ((entry = readdir(stream))) {
		if (filter && !filter(entry))
			continue;
		longer = array_make_room(list, count, sizeof(*list));
		if (!longer)
			goto fail;
		list = longer;
		list[count] = malloc(sizeof(*entry));
		if (!list[count])
			goto fail;
		memcpy(list[count++], entry, dirent_size(entry));
	}
	*out = list;
	return count;

fail:
	while (count)
		free(list[--count]);
	free(list);
	return -ENOMEM;
}

static int scan(int directory, const char *path, struct dirent ***list,
		scan_filter *filter, scan_order *order)
{
	int fd = openat(directory, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *stream = fd < 0 ? NULL : fdopendir(fd);
	int count;

	if (!stream) {
		if (fd >= 0)
			close(fd);
		return -1;
	}
	count = gather(stream, filter, list);
	closedir(stream);
	if (order && count > 0)
		qsort_r(*list, count, sizeof(**list), compare_entries, &order);
	return libc_result(count);
}

WRAP(int, scandirat, int directory, const char *path, struct dirent ***list,
     scan_filter *filter, scan_order *order)
{
	if (PATH_TARGET(directory, path) || directory_is_root(directory, path))
		return scan(directory, path, list, filter, order);
	return NEXT(scandirat)(directory, path, list, filter, order);
}
ALIAS(scandirat64, scandirat);

WRAP(int, scandir, const char *path, struct dirent ***list, scan_filter *filter,
     scan_order *order)
{
	if (PATH_TARGET(AT_FDCWD, path) || directory_is_root(AT_FDCWD, path))
		return scan(AT_FDCWD, path, list, filter, order);
	return NEXT(scandir)(path, list, filter, order);
}
ALIAS(scandir64, scandir);

static void *glob_opendir(const char *path)
{
	return opendir(path);
}

static struct dirent *glob_readdir(void *stream)
{
	return readdir(stream);
}

static void glob_closedir(void *stream)
{
	closedir(stream);
}

/* Any wildcard can match its way into the tree, so every pattern gets this. */
WRAP_VERSION(int, glob, "GLIBC_2.27", const char *pattern, int flags,
	     int (*on_error)(const char *path, int err), glob_t *found)
{
	int result;

	if (!found || flags & GLOB_ALTDIRFUNC)
		return NEXT(glob)(pattern, flags, on_error, found);
	found->gl_opendir = glob_opendir;
	found->gl_readdir = glob_readdir;
	found->gl_closedir = glob_closedir;
	found->gl_stat = stat;
	found->gl_lstat = lstat;
	result = NEXT(glob)(pattern, flags | GLOB_ALTDIRFUNC, on_error, found);
	if (!result)
		found->gl_flags &= ~GLOB_ALTDIRFUNC;
	return result;
}
ALIAS(glob64, glob);

struct walk {
	/* One of these two is set. */
	nftw_visitor *visit;
	ftw_visitor *visit_simply;
	int flags;
	/* The caller's spelling of the start, and room for what is below it. */
	char path[PATH_MAX + SYSFS_PATH_SIZE];
};

static int visit(struct walk *walk, const struct sysfs_node *node, int type,
		 int level)
{
	const char *slash = strrchr(walk->path, '/');
	struct FTW place = { slash ? (int)(slash + 1 - walk->path) : 0, level };
	struct sysfs_node parent = *node;
	struct stat status;

	*strrchr(parent.path, '/') = '\0';
	if (walk->flags & FTW_CHDIR && chdir(parent.path))
		return -1;
	sysfs_stat(node, &status);
	return walk->visit ? walk->visit(walk->path, &status, type, &place)
			   : walk->visit_simply(walk->path, &status, type);
}

/* `result`, or 0 if it is the request `skip`, which the caller then obeys. */
static int unless_skip(const struct walk *walk, int result, int skip)
{
	return walk->flags & FTW_ACTIONRETVAL && result == skip ? 0 : result;
}

/* NOLINTNEXTLINE(misc-no-recursion): the tables bound the depth. */
static int walk_node(struct walk *walk, const struct sysfs_node *node,
		     int level)
{
	char *end = walk->path + strlen(walk->path);
	struct sysfs_cursor cursor = { 0 };
	struct sysfs_node child;
	int result = 0;

	if (!S_ISDIR(sysfs_mode(node)))
		return unless_skip(walk, visit(walk, node, FTW_F, level),
				   FTW_SKIP_SUBTREE);
	if (!(walk->flags & FTW_DEPTH))
		result = visit(walk, node, FTW_D, level);
	while (!result && sysfs_next_child(node, &cursor, &child)) {
		stpcpy(stpcpy(end, "/"), sysfs_name(&child));
		result = walk_node(walk, &child, level + 1);
		*end = '\0';
		if (result && !unless_skip(walk, result, FTW_SKIP_SIBLINGS)) {
			result = 0;
			break;
		}
	}
	if (!result && walk->flags & FTW_DEPTH)
		result = visit(walk, node, FTW_DP, level);
	return unless_skip(walk, result, FTW_SKIP_SUBTREE);
}

static int walk_target(const struct target *target, const char *path,
		       nftw_visitor *visitor, ftw_visitor *simple_visitor,
		       int flags)
{
	struct walk walk = { visitor, simple_visitor, flags, "" };
	char *end = stpcpy(walk.path, path);
	int start = -1, result;

	if (target->err)
		return libc_result(target->err);
	while (end[-1] == '/')
		*--end = '\0';
	if (flags & FTW_CHDIR) {
		start = open(".", O_PATH | O_CLOEXEC);
		if (start < 0)
			return -1;
	}
	result = unless_skip(&walk, walk_node(&walk, &target->node, 0),
			     FTW_SKIP_SIBLINGS);
	if (start >= 0) {
		if (fchdir(start))
			result = -1;
		close(start);
	}
	return result;
}

WRAP_VERSION(int, nftw, "GLIBC_2.3.3", const char *path, nftw_visitor *visitor,
	     int descriptors, int flags)
{
	struct target *target = PATH_TARGET(AT_FDCWD, path);

	return target ? walk_target(target, path, visitor, NULL, flags)
		      : NEXT(nftw)(path, visitor, descriptors, flags);
}
ALIAS(nftw64, nftw);

WRAP(int, ftw, const char *path, ftw_visitor *visitor, int descriptors)
{
	struct target *target = PATH_TARGET(AT_FDCWD, path);

	return target ? walk_target(target, path, NULL, visitor, 0)
		      : NEXT(ftw)(path, visitor, descriptors);
}
ALIAS(ftw64, ftw);
