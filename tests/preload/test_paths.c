/*
 * Each libc call that takes a path, on the emulated tree and off it.
 *
 * fabric: private
 */
#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "harness.h"

#define CLASS "/sys/class/infiniband"
#define ADAPTER CLASS "/mlx5_0"
#define NODE_TYPE ADAPTER "/node_type"
#define VERBS "/sys/class/infiniband_verbs"

static void assert_is_node_type(int fd)
{
	char text[16] = "";

	assert_int_equal(read(fd, text, sizeof(text) - 1), 6);
	assert_string_equal(text, "1: CA\n");
	assert_int_equal(close(fd), 0);
}

static void every_open_reads(void **state)
{
	int (*checked_open)(const char *, int) =
		dlsym(RTLD_DEFAULT, "__open64_2");
	int adapter = open(ADAPTER, O_RDONLY);
	int copy = dup(adapter);
	int class = open("/sys/class", O_PATH);
	FILE *stream = fopen(NODE_TYPE, "re");

	close(adapter);
	assert_is_node_type(open(NODE_TYPE, O_RDONLY));
	assert_is_node_type(checked_open(NODE_TYPE, O_RDONLY));
	assert_is_node_type(openat(copy, "ports/../node_type", O_RDONLY));
	assert_is_node_type(
		openat(class, "infiniband/mlx5_0/node_type", O_RDONLY));
	assert_int_equal(fcntl(fileno(stream), F_GETFD), FD_CLOEXEC);
	assert_int_equal(fgetc(stream), '1');
	assert_ptr_equal(freopen(VERBS "/abi_version", "r", stream), stream);
	assert_int_equal(fgetc(stream), '6');
	fclose(stream);
	close(copy);
	close(class);
}

static void errors_are_those_of_linux(void **state)
{
	int unused = open(ADAPTER "/ports/1/gid_attrs/types/1", O_RDONLY);
	char text[16];

	assert_fails(read(unused, text, sizeof(text)), EINVAL);
	close(unused);
	assert_fails(open(NODE_TYPE, O_WRONLY), EACCES);
	assert_fails(creat(ADAPTER "/new", 0600), EACCES);
	assert_fails(open(ADAPTER, O_RDWR), EISDIR);
	assert_fails(open(NODE_TYPE, O_RDONLY | O_DIRECTORY), ENOTDIR);
	assert_fails(open(NODE_TYPE "/", O_RDONLY), ENOTDIR);
	assert_fails(open(NODE_TYPE "/..", O_RDONLY), ENOTDIR);
	assert_fails(open(CLASS "/missing/..", O_RDONLY), ENOENT);
	assert_fails(open(ADAPTER "/ports/01", O_RDONLY), ENOENT);
	assert_fails(chdir(NODE_TYPE), ENOTDIR);
	assert_fails(access(NODE_TYPE, W_OK), EACCES);
	assert_fails(readlink(ADAPTER, text, sizeof(text)), EINVAL);
	assert_fails(lgetxattr(ADAPTER, "user.a", NULL, 0), ENODATA);
	assert_null(fopen(NODE_TYPE, "r+"));
}

static void bad_paths_are_refused(void **state)
{
	/* Through a pointer, so that the compiler lets NULL pass. */
	int (*plain_open)(const char *, int, ...) = dlsym(RTLD_DEFAULT, "open");
	static char path[2 * PATH_MAX] = CLASS;
	int adapter = open(ADAPTER, O_RDONLY);

	if (!getenv("SOFTHCA_TEST_SANITIZER"))
		assert_fails(plain_open(NULL, O_RDONLY), EFAULT);
	assert_fails(openat(adapter, "", O_RDONLY), ENOENT);
	assert_fails(openat(-1, "infiniband", O_RDONLY), EBADF);
	memset(path + strlen(CLASS), '/', PATH_MAX);
	assert_fails(open(path, O_RDONLY), ENAMETOOLONG);
	memset(path, 'a', PATH_MAX - 1);
	path[PATH_MAX - 1] = '\0';
	assert_fails(openat(adapter, path, O_RDONLY), ENAMETOOLONG);
	close(adapter);
}

static void every_stat_agrees(void **state)
{
	int (*old_stat)(int, const char *, struct stat *) =
		dlsym(RTLD_DEFAULT, "__xstat");
	int fd = open(NODE_TYPE, O_RDONLY);
	struct stat first, other;
	struct statx extended;

	assert_int_equal(stat(NODE_TYPE, &first), 0);
	assert_int_equal(first.st_mode, S_IFREG | 0444);
	assert_int_equal(fstat(fd, &other), 0);
	assert_memory_equal(&first, &other, sizeof(first));
	assert_int_equal(fstatat(fd, "", &other, AT_EMPTY_PATH), 0);
	assert_memory_equal(&first, &other, sizeof(first));
	assert_int_equal(statx(fd, "", AT_EMPTY_PATH, STATX_INO, &extended), 0);
	assert_int_equal(extended.stx_ino, first.st_ino);
	assert_int_equal(lstat(ADAPTER, &other), 0);
	assert_true(S_ISDIR(other.st_mode) && other.st_ino != first.st_ino);
	assert_int_equal(old_stat(1, "/dev/infiniband/uverbs1", &other), 0);
	assert_int_equal(other.st_rdev, makedev(231, 193));
	close(fd);
}

static void success_keeps_errno(void **state)
{
	int fd;

	errno = EDOM;
	fd = open(NODE_TYPE, O_RDONLY);
	assert_int_equal(close(fd), 0);
	assert_int_equal(closedir(opendir(CLASS)), 0);
	assert_int_equal(closedir(opendir("/")), 0);
	assert_int_equal(errno, EDOM);
}

static void names_are_canonical(void **state)
{
	char *path = realpath(CLASS "//./mlx5_1/../mlx5_0/", NULL);
	int start = open(".", O_PATH);
	char text[PATH_MAX];

	assert_string_equal(path, ADAPTER);
	free(path);
	assert_string_equal(realpath("/dev/infiniband/../null", text),
			    "/dev/null");
	assert_int_equal(chdir(ADAPTER), 0);
	assert_string_equal(getcwd(text, sizeof(text)), ADAPTER);
	assert_null(getcwd(text, strlen(ADAPTER)));
	assert_int_equal(errno, ERANGE);
	assert_int_equal(fchdir(start), 0);
	assert_fails(access("node_type", F_OK), ENOENT);
	close(start);
}

static void streams_seek(void **state)
{
	DIR *stream = opendir(CLASS);
	struct dirent *entry;
	long position;

	while ((entry = readdir(stream))->d_name[0] == '.')
		;
	assert_string_equal(entry->d_name, "mlx5_0");
	assert_int_equal(entry->d_type, DT_DIR);
	position = telldir(stream);
	assert_string_equal(readdir(stream)->d_name, "mlx5_1");
	assert_null(readdir(stream));
	seekdir(stream, position);
	assert_string_equal(readdir(stream)->d_name, "mlx5_1");
	rewinddir(stream);
	assert_int_equal(readdir(stream)->d_name[0], '.');
	closedir(stream);
}

static int is_rdma(const struct dirent *entry)
{
	return !strncmp(entry->d_name, "infiniband", strlen("infiniband"));
}

static void scandir_and_glob_see_the_tree(void **state)
{
	struct dirent **list;
	glob_t found;

	assert_int_equal(scandir("/dev", &list, is_rdma, alphasort), 1);
	free(list[0]);
	free(list);
	assert_int_equal(scandir(CLASS, &list, NULL, alphasort), 4);
	assert_string_equal(list[3]->d_name, "mlx5_1");
	for (int i = 0; i < 4; i++)
		free(list[i]);
	free(list);
	assert_int_equal(glob("/sys/class/inf*/*/ports/?/lid", 0, NULL, &found),
			 0);
	assert_int_equal(found.gl_pathc, 2);
	assert_string_equal(found.gl_pathv[0], ADAPTER "/ports/1/lid");
	globfree(&found);
}

static char visited[256];

static int note_visit(const char *path, const struct stat *status, int type,
		      struct FTW *place)
{
	const char *name = path + place->base;
	size_t length = strlen(visited);

	assert_int_equal(access(name, F_OK), 0);
	snprintf(visited + length, sizeof(visited) - length, "%d:%s ",
		 place->level, path + place->base);
	if (!strcmp(name, "uverbs0"))
		return FTW_SKIP_SUBTREE;
	return strcmp(name, "dev") ? FTW_CONTINUE : FTW_SKIP_SIBLINGS;
}

static void nftw_obeys_its_flags(void **state)
{
	int flags = FTW_CHDIR | FTW_ACTIONRETVAL;

	assert_int_equal(nftw(VERBS "/", note_visit, 4, flags), 0);
	assert_string_equal(visited,
			    "0:infiniband_verbs 1:abi_version 1:uverbs0 "
			    "1:uverbs1 2:abi_version 2:dev ");
	visited[0] = '\0';
	assert_int_equal(
		nftw(VERBS "/uverbs1", note_visit, 4, flags | FTW_DEPTH), 0);
	assert_string_equal(visited, "1:abi_version 1:dev 0:uverbs1 ");
	assert_fails(access("uverbs1", F_OK), ENOENT);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_open_reads),
		cmocka_unit_test(errors_are_those_of_linux),
		cmocka_unit_test(bad_paths_are_refused),
		cmocka_unit_test(every_stat_agrees),
		cmocka_unit_test(success_keeps_errno),
		cmocka_unit_test(names_are_canonical),
		cmocka_unit_test(streams_seek),
		cmocka_unit_test(scandir_and_glob_see_the_tree),
		cmocka_unit_test(nftw_obeys_its_flags),
	};

	return !!cmocka_run_group_tests(tests, NULL, NULL);
}
