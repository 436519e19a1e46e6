/* Calls that ask for a file's status, rights or extended attributes. */
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "kernel/sysfs/open.h"
#include "preload/descriptors.h"
#include "preload/interpose.h"
#include "preload/path.h"

/* For what libc lacks: glibc 2.33 replaced the __xstat family with stat's. */
static int kernel_stat(int directory, const char *path, struct stat *status,
		       int flags)
{
	return (int)syscall(SYS_newfstatat, directory, path, status, flags);
}

static int kernel_fstat(int fd, struct stat *status)
{
	return (int)syscall(SYS_fstat, fd, status);
}

static int target_stat(const struct target *target, struct stat *status)
{
	if (target->err || !status)
		return libc_result(target->err ? target->err : -EFAULT);
	sysfs_stat(&target->node, status);
	return 0;
}

/* Correct the real `status` of `fd`, if a call gave it with `result` 0. */
static int disguise(int result, int fd, struct stat *status)
{
	struct file *file = result ? NULL : descriptor_get(fd);
	struct sysfs_file *opened;

	if (!file)
		return result;
	opened = to_sysfs_file(file);
	if (opened && opened->node.entry) {
		sysfs_stat(&opened->node, status);
	} else if (file->device) {
		status->st_mode = S_IFCHR | 0666;
		status->st_rdev = file->device;
	}
	descriptor_put(file);
	return 0;
}

static bool means_descriptor(const char *path, int flags)
{
	return flags & AT_EMPTY_PATH && (!path || !path[0]);
}

/* Wrappers' bodies. The arguments for libc come last. */
#define STAT(name, directory, flags, ...)                                      \
	struct target *target = PATH_TARGET(directory, path);                  \
	int result;                                                            \
	if (target)                                                            \
		return target_stat(target, status);                            \
	result = NEXT(name) ? NEXT(name)(__VA_ARGS__)                          \
			    : kernel_stat(directory, path, status, flags);     \
	return means_descriptor(path, flags)                                   \
		       ? disguise(result, directory, status)                   \
		       : result

#define FSTAT(name, ...)                                                       \
	return disguise(NEXT(name) ? NEXT(name)(__VA_ARGS__)                   \
				   : kernel_fstat(fd, status),                 \
			fd, status)

WRAP(int, stat, const char *path, struct stat *status)
{
	STAT(stat, AT_FDCWD, 0, path, status);
}
ALIAS(stat64, stat);

WRAP(int, lstat, const char *path, struct stat *status)
{
	STAT(lstat, AT_FDCWD, AT_SYMLINK_NOFOLLOW, path, status);
}
ALIAS(lstat64, lstat);

WRAP(int, fstatat, int directory, const char *path, struct stat *status,
     int flags)
{
	STAT(fstatat, directory, flags, directory, path, status, flags);
}
ALIAS(fstatat64, fstatat);

WRAP(int, fstat, int fd, struct stat *status)
{
	FSTAT(fstat, fd, status);
}
ALIAS(fstat64, fstat);

WRAP(int, __xstat, int version, const char *path, struct stat *status)
{
	STAT(__xstat, AT_FDCWD, 0, version, path, status);
}
ALIAS(__xstat64, __xstat);

WRAP(int, __lxstat, int version, const char *path, struct stat *status)
{
	STAT(__lxstat, AT_FDCWD, AT_SYMLINK_NOFOLLOW, version, path, status);
}
ALIAS(__lxstat64, __lxstat);

WRAP(int, __fxstatat, int version, int directory, const char *path,
     struct stat *status, int flags)
{
	STAT(__fxstatat, directory, flags, version, directory, path, status,
	     flags);
}
ALIAS(__fxstatat64, __fxstatat);

WRAP(int, __fxstat, int version, int fd, struct stat *status)
{
	FSTAT(__fxstat, version, fd, status);
}
ALIAS(__fxstat64, __fxstat);

static struct statx_timestamp to_timestamp(struct timespec time)
{
	return (struct statx_timestamp){ .tv_sec = time.tv_sec,
					 .tv_nsec = time.tv_nsec };
}

static struct statx to_statx(const struct stat *status)
{
	return (struct statx){
		.stx_mask = STATX_BASIC_STATS,
		.stx_blksize = status->st_blksize,
		.stx_nlink = status->st_nlink,
		.stx_uid = status->st_uid,
		.stx_gid = status->st_gid,
		.stx_mode = status->st_mode,
		.stx_ino = status->st_ino,
		.stx_size = status->st_size,
		.stx_blocks = status->st_blocks,
		.stx_atime = to_timestamp(status->st_atim),
		.stx_ctime = to_timestamp(status->st_ctim),
		.stx_mtime = to_timestamp(status->st_mtim),
		.stx_rdev_major = major(status->st_rdev),
		.stx_rdev_minor = minor(status->st_rdev),
		.stx_dev_major = major(status->st_dev),
		.stx_dev_minor = minor(status->st_dev),
	};
}

WRAP(int, statx, int directory, const char *path, int flags, unsigned int mask,
     struct statx *extended)
{
	struct target *target = PATH_TARGET(directory, path);
	struct stat status;

	if (!target &&
	    !(means_descriptor(path, flags) && descriptor_is_listed(directory)))
		return NEXT(statx)(directory, path, flags, mask, extended);
	if (target ? target_stat(target, &status)
		   : wrap_fstat(directory, &status))
		return -1;
	if (!extended)
		return libc_result(-EFAULT);
	*extended = to_statx(&status);
	return 0;
}

#define ACCESS(name, directory, ...)                                           \
	PATH_CALL(name, directory, sysfs_access(&target->node, wanted),        \
		  __VA_ARGS__)

WRAP(int, access, const char *path, int wanted)
{
	ACCESS(access, AT_FDCWD, path, wanted);
}

WRAP(int, euidaccess, const char *path, int wanted)
{
	ACCESS(euidaccess, AT_FDCWD, path, wanted);
}
ALIAS(eaccess, euidaccess);

WRAP(int, faccessat, int directory, const char *path, int wanted, int flags)
{
	ACCESS(faccessat, directory, directory, path, wanted, flags);
}

WRAP(ssize_t, getxattr, const char *path, const char *name, void *value,
     size_t size)
{
	PATH_CALL(getxattr, AT_FDCWD, -ENODATA, path, name, value, size);
}

WRAP(ssize_t, lgetxattr, const char *path, const char *name, void *value,
     size_t size)
{
	PATH_CALL(lgetxattr, AT_FDCWD, -ENODATA, path, name, value, size);
}

WRAP(ssize_t, listxattr, const char *path, char *names, size_t size)
{
	PATH_CALL(listxattr, AT_FDCWD, 0, path, names, size);
}

WRAP(ssize_t, llistxattr, const char *path, char *names, size_t size)
{
	PATH_CALL(llistxattr, AT_FDCWD, 0, path, names, size);
}
