/* Deciding whether a path leads into the emulated tree. All keep errno. */
#pragma once

#include <alloca.h>
#include <fcntl.h>
#include <limits.h>

#include "kernel/sysfs/tree.h"
#include "preload/interpose.h"

/* Where an emulated path leads. */
struct target {
	/* 0, or -errno when there is no `node`. */
	int err;
	struct sysfs_node node;
	char scratch[PATH_MAX];
};

/* False means that `path`, which may be NULL, is ordinary. Costs no lock. */
bool path_may_be_emulated(int directory, const char *path);
struct target *path_resolve(int directory, const char **path,
			    struct target *target);

/*
 * The target of the variable `path`, taken from `directory` as in openat(2), or
 * NULL if the call is libc's to make. A path that passes through the tree and
 * out again is changed to a real one. Both last until the caller returns, and
 * an ordinary call takes no stack for them: it may be on a very small one.
 */
#define PATH_TARGET(directory, path)                                           \
	(unlikely(path_may_be_emulated(directory, path))                       \
		 ? path_resolve(directory, &(path),                            \
				alloca(sizeof(struct target)))                 \
		 : NULL)

/*
 * The body of a wrapper with a parameter `path`. If `target` exists, the result
 * is `answer`, a value or -errno. The arguments for libc come last.
 */
#define PATH_CALL(name, directory, answer, ...)                                \
	struct target *target = PATH_TARGET(directory, path);                  \
	return target ? libc_result(target->err ? target->err : (answer))      \
		      : NEXT(name)(__VA_ARGS__)

/* Call this before changing directory. */
void path_note_chdir(bool is_emulated);
/* Whether the working directory is emulated; if so, `path` gets its name. */
bool path_emulated_cwd(char path[SYSFS_PATH_SIZE]);
