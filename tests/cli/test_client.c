/*
 * The client's parts that need no daemon: names and message framing.
 *
 * variants: default sanitize
 */
#include <errno.h>
#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cmocka.h>

#include "fabric/client.h"

static int pair[2];

static int open_pair(void **state)
{
	return socketpair(AF_UNIX, SOCK_SEQPACKET, 0, pair);
}

static int lowest_free_fd(void)
{
	int fd = dup(pair[0]);

	close(fd);
	return fd;
}

static void assert_expands(const char *pattern, const char *expected)
{
	char name[HOST_NAME_SIZE];

	assert_int_equal(host_name_expand(pattern, name), 0);
	assert_string_equal(name, expected);
}

static void rank_comes_from_the_first_launcher(void **state)
{
	char longest[HOST_NAME_SIZE + 2] = { 0 }, name[HOST_NAME_SIZE];

	assert_expands(NULL, "");
	assert_expands("node%r", "node0");
	setenv("SLURM_PROCID", "4", true);
	assert_expands("%r-%r", "4-4");
	setenv("PMI_RANK", "3", true);
	assert_expands("n%r", "n3");
	setenv("PMIX_RANK", "2", true);
	assert_expands("n%r", "n2");
	setenv("OMPI_COMM_WORLD_RANK", "100", true);
	assert_expands("n%r", "n100");

	memset(longest, 'a', HOST_NAME_SIZE - 1);
	assert_expands(longest, longest);
	longest[HOST_NAME_SIZE - 3] = '%';
	longest[HOST_NAME_SIZE - 2] = 'r';
	assert_int_equal(host_name_expand(longest, name), -EINVAL);
}

static void descriptors_keep_their_positions(void **state)
{
	struct message_fds give = { { pair[0], -1, pair[1] } }, take;
	char data[3];

	assert_int_equal(message_send(pair[0], "hi", 3, &give), 0);
	assert_int_equal(message_receive(pair[1], data, 3, &take), 0);
	assert_string_equal(data, "hi");
	assert_int_equal(fcntl(take.fd[0], F_GETFD), FD_CLOEXEC);
	assert_int_equal(take.fd[1], -1);
	assert_int_equal(write(take.fd[2], "x", 1), 1);
	assert_int_equal(recv(pair[0], data, 1, MSG_DONTWAIT), 1);
}

static void wrong_size_leaks_no_descriptor(void **state)
{
	struct message_fds give = { { pair[0], -1, -1 } }, take;
	int free_fd = lowest_free_fd();
	char data[3];

	for (size_t size = 2; size <= 4; size += 2) {
		assert_int_equal(message_send(pair[0], "abc", size, &give), 0);
		assert_int_equal(message_receive(pair[1], data, 3, &take),
				 -EPROTO);
		assert_int_equal(take.fd[0], -1);
	}
	assert_int_equal(lowest_free_fd(), free_fd);
}

static void descriptors_that_do_not_fit(void **state)
{
	struct message_fds give = { { pair[0], pair[0], -1 } }, take;
	int free_fd = lowest_free_fd(), err;
	struct rlimit old, low;
	char data;

	assert_int_equal(message_send(pair[0], "", 1, &give), 0);
	getrlimit(RLIMIT_NOFILE, &old);
	low = (struct rlimit){ free_fd + 1, old.rlim_max };
	setrlimit(RLIMIT_NOFILE, &low);
	err = message_receive(pair[1], &data, 1, &take);
	setrlimit(RLIMIT_NOFILE, &old);
	assert_int_equal(err, -EMFILE);
	assert_int_equal(lowest_free_fd(), free_fd);
}

static void closed_peer_raises_no_signal(void **state)
{
	struct request request = { .type = REQUEST_PERSIST };
	struct reply reply;

	close(pair[1]);
	assert_int_equal(daemon_call(pair[0], &request, NULL, &reply, NULL),
			 -EPIPE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(rank_comes_from_the_first_launcher),
		cmocka_unit_test_setup(descriptors_keep_their_positions,
				       open_pair),
		cmocka_unit_test_setup(wrong_size_leaks_no_descriptor,
				       open_pair),
		cmocka_unit_test_setup(descriptors_that_do_not_fit, open_pair),
		cmocka_unit_test_setup(closed_peer_raises_no_signal, open_pair),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
