#include "cli/program.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/log.h"
#include "base/util.h"

/* What execvp() searches when PATH is not set. */
#define DEFAULT_PATH "/bin:/usr/bin"

static bool is_program(const char *path, struct stat *status)
{
	return !stat(path, status) && S_ISREG(status->st_mode) &&
	       !access(path, X_OK);
}

static bool find(const char *name, char path[PATH_MAX], struct stat *status)
{
	const char *list = getenv("PATH");

	if (strchr(name, '/')) {
		snprintf(path, PATH_MAX, "%s", name);
		return is_program(path, status);
	}
	for (list = list ? list : DEFAULT_PATH;; list++) {
		int length = (int)strcspn(list, ":");

		snprintf(path, PATH_MAX, "%.*s%s%s", length, list,
			 length ? "/" : "", name);
		if (is_program(path, status))
			return true;
		list += length;
		if (!*list)
			return false;
	}
}

/* It names no loader either, and yet preloads. */
static bool is_the_loader(const struct stat *status)
{
	struct stat loader;
	Dl_info info;

	return dladdr(to_pointer(getauxval(AT_BASE)), &info) &&
	       !stat(info.dli_fname, &loader) &&
	       loader.st_dev == status->st_dev &&
	       loader.st_ino == status->st_ino;
}

static bool names_no_loader(int fd)
{
	ElfW(Ehdr) file;
	ElfW(Phdr) segment;

	if (read(fd, &file, sizeof(file)) != sizeof(file) ||
	    memcmp(file.e_ident, ELFMAG, SELFMAG) != 0 ||
	    file.e_phentsize != sizeof(segment) ||
	    lseek(fd, (off_t)file.e_phoff, SEEK_SET) < 0)
		return false;
	for (unsigned int i = 0; i < file.e_phnum; i++)
		if (read(fd, &segment, sizeof(segment)) != sizeof(segment) ||
		    segment.p_type == PT_INTERP)
			return false;
	return true;
}

static bool is_static(const char *path, const struct stat *status)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	bool result;

	if (fd < 0)
		return false;
	result = names_no_loader(fd) && !is_the_loader(status);
	close(fd);
	return result;
}

/* How starting it raises the process's rights, or NULL. */
static const char *privilege_of(const char *path, const struct stat *status)
{
	const mode_t setgid = S_ISGID | S_IXGRP;
	struct statvfs volume;

	if (prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1 ||
	    (!statvfs(path, &volume) && (volume.f_flag & ST_NOSUID)))
		return NULL;
	if ((status->st_mode & S_ISUID) && status->st_uid != getuid())
		return "is setuid";
	if ((status->st_mode & setgid) == setgid && status->st_gid != getgid())
		return "is setgid";
	if (getuid() && getxattr(path, "security.capability", NULL, 0) > 0)
		return "has file capabilities";
	return NULL;
}

void program_warn_if_unreachable(const char *name)
{
	const char *privilege;
	char path[PATH_MAX];
	struct stat status;

	if (!find(name, path, &status))
		return;
	privilege = privilege_of(path, &status);
	if (is_static(path, &status))
		log_line("%s is statically linked, so it cannot load softhca "
			 "and sees none of its devices: link it dynamically",
			 path);
	else if (privilege)
		log_line("%s %s, so it cannot load softhca and sees none of "
			 "its devices: run a plain copy, made with `cp`",
			 path, privilege);
}
