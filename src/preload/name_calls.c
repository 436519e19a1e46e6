/* Calls that turn one name into another, and the working directory. */
#include <string.h>
#include <unistd.h>

#include "kernel/sysfs/pci_link.h"
#include "preload/descriptors.h"
#include "preload/interpose.h"
#include "preload/open_calls.h"

WRAP(ssize_t, readlink, const char *path, char *text, size_t size)
{
	PATH_CALL(readlink, AT_FDCWD, -EINVAL, path, text, size);
}

WRAP(ssize_t, readlinkat, int directory, const char *path, char *text,
     size_t size)
{
	PATH_CALL(readlinkat, directory, -EINVAL, directory, path, text, size);
}

WRAP(ssize_t, __readlink_chk, const char *path, char *text, size_t size,
     size_t room)
{
	PATH_CALL(__readlink_chk, AT_FDCWD, -EINVAL, path, text, size, room);
}

WRAP(ssize_t, __readlinkat_chk, int directory, const char *path, char *text,
     size_t size, size_t room)
{
	PATH_CALL(__readlinkat_chk, directory, -EINVAL, directory, path, text,
		  size, room);
}

/* Return `path` as getcwd(3) does, allocating if `buffer` is NULL. */
static char *give_path(const char *path, char *buffer, size_t size)
{
	size_t needed = strlen(path) + 1;

	if (buffer && !size)
		return libc_null(-EINVAL);
	if (size && size < needed)
		return libc_null(-ERANGE);
	if (!buffer)
		buffer = malloc(MAX(size, needed));
	return buffer ? memcpy(buffer, path, needed) : NULL;
}

static char *target_path(struct target *target, char *buffer, size_t room)
{
	if (target->err)
		return libc_null(target->err);
	sysfs_follow_pci_link(&target->node);
	return give_path(target->node.path, buffer, buffer ? room : 0);
}

WRAP_VERSION(char *, realpath, "GLIBC_2.3", const char *path, char *buffer)
{
	struct target *target = PATH_TARGET(AT_FDCWD, path);

	return target ? target_path(target, buffer, PATH_MAX)
		      : NEXT(realpath)(path, buffer);
}

WRAP(char *, __realpath_chk, const char *path, char *buffer, size_t room)
{
	struct target *target = PATH_TARGET(AT_FDCWD, path);

	return target ? target_path(target, buffer, room)
		      : NEXT(__realpath_chk)(path, buffer, room);
}

WRAP(char *, canonicalize_file_name, const char *path)
{
	struct target *target = PATH_TARGET(AT_FDCWD, path);

	return target ? target_path(target, NULL, 0)
		      : NEXT(canonicalize_file_name)(path);
}

WRAP(char *, getcwd, char *buffer, size_t size)
{
	char cwd[SYSFS_PATH_SIZE];

	return path_emulated_cwd(cwd) ? give_path(cwd, buffer, size)
				      : NEXT(getcwd)(buffer, size);
}

WRAP(char *, __getcwd_chk, char *buffer, size_t size, size_t room)
{
	return size <= room ? wrap_getcwd(buffer, size)
			    : NEXT(__getcwd_chk)(buffer, size, room);
}

WRAP(char *, get_current_dir_name, void)
{
	char cwd[SYSFS_PATH_SIZE];

	return path_emulated_cwd(cwd) ? strdup(cwd)
				      : NEXT(get_current_dir_name)();
}

WRAP(int, fchdir, int fd)
{
	path_note_chdir(descriptor_is_listed(fd));
	return NEXT(fchdir)(fd);
}

WRAP(int, chdir, const char *path)
{
	struct target *target = PATH_TARGET(AT_FDCWD, path);
	int fd, result;

	path_note_chdir(target);
	if (!target)
		return NEXT(chdir)(path);
	fd = target_open(target, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0)
		return libc_result(fd);
	result = NEXT(fchdir)(fd);
	close(fd);
	return result;
}
