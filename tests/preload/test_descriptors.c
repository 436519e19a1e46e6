/*
 * Emulated descriptors through dup, close and fork, and the hidden ones.
 *
 * fabric: private
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <infiniband/verbs.h>
#include <stdbool.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness.h"

#define DEVICE "/dev/infiniband/uverbs0"
#define FIRST_HIGH 200
#define LAST_HIGH 1023

/* Looked up, because glibc before 2.34 does not declare them. */
static int (*close_between)(unsigned int first, unsigned int last, int flags);
static void (*close_from)(int first);

static bool is_device(int fd)
{
	struct stat status;

	return !fstat(fd, &status) && S_ISCHR(status.st_mode) &&
	       status.st_rdev == makedev(231, 192);
}

static bool is_open(int fd)
{
	return fcntl(fd, F_GETFD) >= 0;
}

/* The cases keep nothing up there, and what they inherit survives exec. */
static int count_hidden(int *first)
{
	int count = 0;

	for (int fd = LAST_HIGH; fd >= FIRST_HIGH; fd--) {
		if (fcntl(fd, F_GETFD) == FD_CLOEXEC) {
			*first = fd;
			count++;
		}
	}
	return count;
}

static struct ibv_context *open_context(void)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct ibv_context *context = ibv_open_device(devices[0]);

	assert_non_null(context);
	ibv_free_device_list(devices);
	return context;
}

static void assert_works(struct ibv_context *context)
{
	struct ibv_pd *pd = ibv_alloc_pd(context);

	assert_non_null(pd);
	assert_int_equal(ibv_dealloc_pd(pd), 0);
}

static void assert_succeeds(pid_t child)
{
	int status;

	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
}

static void copies_keep_a_context_alive(void **state)
{
	struct ibv_context *context = open_context();
	int fd = context->cmd_fd;
	int first = dup(fd);
	int second = fcntl(first, F_DUPFD_CLOEXEC, 50);

	assert_int_equal(dup3(second, 60, O_CLOEXEC), 60);
	assert_int_equal(dup2(60, 60), 60);
	assert_fails(dup2(-1, 60), EBADF);
	close(fd);
	close(first);
	close(second);
	assert_int_equal(dup2(60, fd), fd);
	close(60);
	assert_true(is_device(fd));
	assert_works(context);
	assert_int_equal(ioctl(fd, FIOCLEX), 0);
	assert_int_equal(fcntl(fd, F_GETFD), FD_CLOEXEC);
	ibv_close_device(context);
}

static void assert_is_pipe(int fd, int read_end)
{
	char byte;

	assert_int_equal(write(fd, "x", 1), 1);
	assert_int_equal(read(read_end, &byte, 1), 1);
	assert_false(is_device(fd));
	close(fd);
}

static void a_reused_number_is_ordinary(void **state)
{
	int ends[2], fd;

	assert_int_equal(pipe(ends), 0);
	fd = open(DEVICE, O_RDWR);
	assert_true(is_device(fd));
	assert_int_equal(dup2(ends[1], fd), fd);
	assert_is_pipe(fd, ends[0]);

	fd = open(DEVICE, O_RDWR);
	assert_true(is_device(fd));
	assert_int_equal(syscall(SYS_dup3, ends[1], fd, 0), fd);
	assert_is_pipe(fd, ends[0]);
	close(ends[0]);
	close(ends[1]);
}

static void hidden_descriptors_survive(void **state)
{
	struct ibv_context *context = open_context();
	int hidden = -1;
	int count = count_hidden(&hidden);

	assert_true(count > 0);
	assert_fails(close(hidden), EBADF);

	assert_int_equal(dup2(context->cmd_fd, FIRST_HIGH), FIRST_HIGH);
	assert_int_equal(dup2(STDERR_FILENO, LAST_HIGH), LAST_HIGH);
	close_from(FIRST_HIGH);
	assert_false(is_open(FIRST_HIGH) || is_open(LAST_HIGH));
	assert_int_equal(count_hidden(&hidden), count);
	assert_fails(close_between(2, 1, 0), EINVAL);

	assert_int_equal(dup2(STDERR_FILENO, hidden), hidden);
	assert_int_equal(close(hidden), 0);
	assert_int_equal(count_hidden(&hidden), count);
	assert_works(context);
	ibv_close_device(context);
}

static void a_vfork_child_changes_nothing(void **state)
{
	struct ibv_context *context = open_context();
	int hidden = -1;
	pid_t child;

	assert_true(count_hidden(&hidden) > 0);
	/* NOLINTBEGIN(clang-analyzer-unix.Vfork): as Python does. */
	child = vfork();
	if (!child) {
		dup2(context->cmd_fd, hidden);
		dup2(STDERR_FILENO, context->cmd_fd);
		close_from(3);
		_exit(0);
	}
	/* NOLINTEND(clang-analyzer-unix.Vfork) */
	assert_succeeds(child);
	assert_fails(close(hidden), EBADF);
	assert_true(is_device(context->cmd_fd));
	assert_works(context);
	ibv_close_device(context);
}

static void a_forked_child_has_its_own_table(void **state)
{
	struct ibv_context *context = open_context();
	pid_t child = fork();
	int hidden;

	if (!child)
		_exit(count_hidden(&hidden) ||
		      !is_device(dup(context->cmd_fd)) ||
		      close(context->cmd_fd) ||
		      !is_device(open(DEVICE, O_RDWR)));
	assert_succeeds(child);
	assert_works(context);
	ibv_close_device(context);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(copies_keep_a_context_alive),
		cmocka_unit_test(a_reused_number_is_ordinary),
		cmocka_unit_test(hidden_descriptors_survive),
		cmocka_unit_test(a_vfork_child_changes_nothing),
		cmocka_unit_test(a_forked_child_has_its_own_table),
	};

	close_between = dlsym(RTLD_DEFAULT, "close_range");
	close_from = dlsym(RTLD_DEFAULT, "closefrom");
	return !!cmocka_run_group_tests(tests, NULL, NULL);
}
