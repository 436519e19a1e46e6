/*
 * The daemon's requests, good and bad.
 *
 * variants: default sanitize
 * fabric: private
 */
#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <cmocka.h>

#include "../entries.h"
#include "base/shared_memory.h"
#include "fabric/client.h"
#include "fabric/member.h"

/* Descriptors are told apart by their sizes. */
enum {
	SIZE_A = 100,
	SIZE_B,
	SIZE_RING
};

struct joined {
	int socket;
	uint32_t id;
};

static const struct attachment *attachment;
static struct fabric *fabric;
static pid_t daemon_pid;
static int observer, resting_fds;
static struct reply reply;

static int dial(void)
{
	int socket = daemon_connect_within(attachment->directory, 10);

	assert_true(socket >= 0);
	return socket;
}

/* Bring shared memory of `size` bytes, if not 0, at `position`. */
static int ask(int socket, struct request request, int position, size_t size,
	       struct message_fds *take)
{
	struct message_fds give = MESSAGE_NO_FDS;
	int err;

	if (size)
		give.fd[position] = shared_memory_create("test", size);
	err = daemon_call(socket, &request, &give, &reply, take);
	message_fds_close(&give);
	return err;
}

static int ask_plainly(int socket, struct request request)
{
	return ask(socket, request, 0, 0, NULL);
}

/* The second answer comes from a later turn of the daemon's loop. */
static void settle(void)
{
	struct request request = { .type = REQUEST_TYPE_COUNT };

	for (int i = 0; i < 2; i++)
		assert_int_equal(ask_plainly(observer, request), -EOPNOTSUPP);
}

static struct joined join(size_t home_size)
{
	struct request request = { .type = REQUEST_JOIN };
	int socket = dial();

	assert_int_equal(ask(socket, request, FD_HOME, home_size, NULL), 0);
	return (struct joined){ socket, reply.member };
}

static void leave(struct joined member)
{
	close(member.socket);
	settle();
}

static int introduce(struct joined from, uint32_t to, size_t ring_size,
		     struct message_fds *take)
{
	struct request request = { .type = REQUEST_CONNECT, .member = to };

	return ask(from.socket, request, FD_RING, ring_size, take);
}

static off_t size_of(int fd)
{
	struct stat status;

	assert_int_equal(fstat(fd, &status), 0);
	return status.st_size;
}

static int daemon_fds(void)
{
	char path[32];

	settle();
	snprintf(path, sizeof(path), "/proc/%d/fd", daemon_pid);
	return count_entries(path);
}

static int attach(void **state)
{
	attachment = fabric_attachment();
	assert_non_null(attachment);
	fabric = attachment->fabric;
	observer = dial();
	assert_int_equal(socket_peer(observer, &daemon_pid), 0);
	resting_fds = daemon_fds();
	return 0;
}

static int nothing_leaked(void **state)
{
	assert_int_equal(daemon_fds(), resting_fds);
	return 0;
}

static void model_survives_fork(void **state)
{
	pid_t child = fork();
	int status;

	if (!child)
		_exit(strcmp(fabric_attachment()->host->name, "node0") != 0);
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
}

static void lowest_slot_gets_a_new_epoch(void **state)
{
	struct joined a = join(SIZE_A), b = join(SIZE_B), c;
	uint32_t generation = fabric_generation(fabric);

	assert_int_equal(fabric_member(fabric, a.id)->pid, getpid());
	fabric->qpn_blocks[FABRIC_QPN_BLOCKS - 1].member = a.id;
	fabric->qpn_blocks[1].member = b.id;
	leave(a);
	assert_false(member_is_alive(fabric, a.id));
	assert_int_not_equal(fabric_generation(fabric), generation);
	assert_int_equal(fabric->qpn_blocks[FABRIC_QPN_BLOCKS - 1].word, 0);
	assert_int_equal(fabric->qpn_blocks[1].member, b.id);

	c = join(SIZE_A);
	assert_int_equal(member_slot(c.id), member_slot(a.id));
	assert_int_not_equal(c.id, a.id);
	assert_int_equal(introduce(b, a.id, SIZE_RING, NULL), -ESRCH);
	leave(b);
	leave(c);
}

static void introductions_outlive_their_sender(void **state)
{
	struct request accept = { .type = REQUEST_ACCEPT };
	struct joined a = join(SIZE_A), b = join(SIZE_B);
	struct member *receiver = fabric_member(fabric, b.id);
	struct message_fds take;

	receiver->sleep = MEMBER_POLLING;
	for (int i = 0; i < 2; i++) {
		assert_int_equal(introduce(a, b.id, SIZE_RING + i, &take), 0);
		assert_int_equal(size_of(take.fd[FD_HOME]), SIZE_B);
		message_fds_close(&take);
	}
	assert_int_equal(receiver->introductions, 2);
	assert_int_equal(receiver->sleep, MEMBER_AWAKE);
	/* These two are never accepted. */
	assert_int_equal(introduce(a, a.id, SIZE_RING, NULL), 0);
	assert_int_equal(introduce(b, a.id, SIZE_RING, NULL), 0);
	leave(a);

	for (int i = 0; i < 2; i++) {
		assert_int_equal(ask(b.socket, accept, 0, 0, &take), 0);
		assert_int_equal(reply.member, a.id);
		assert_int_equal(reply.pid, getpid());
		assert_int_equal(size_of(take.fd[FD_HOME]), SIZE_A);
		assert_int_equal(take.fd[FD_MEMORY], -1);
		assert_int_equal(size_of(take.fd[FD_RING]), SIZE_RING + i);
		message_fds_close(&take);
	}
	assert_int_equal(ask_plainly(b.socket, accept), -EAGAIN);
	leave(b);
}

static int change_group(struct joined member, uint32_t type, uint32_t port)
{
	struct request request = {
		.type = type,
		.group = { .gid = { { 0xff } }, .port = port },
	};

	return ask_plainly(member.socket, request);
}

static void groups_count_joins_and_end_with_the_member(void **state)
{
	uint32_t port = node_port(
		fabric_node(fabric, attachment->host->adapters[0]), 1);
	struct joined a = join(SIZE_A), b = join(SIZE_B);

	/* Port 0 is a switch's. */
	assert_int_equal(change_group(a, REQUEST_JOIN_GROUP, 0), -EINVAL);
	assert_int_equal(change_group(a, REQUEST_JOIN_GROUP, ~0U), -EINVAL);
	assert_int_equal(change_group(a, REQUEST_JOIN_GROUP, port), 0);
	assert_int_equal(change_group(a, REQUEST_JOIN_GROUP, port), 0);
	assert_int_equal(change_group(b, REQUEST_LEAVE_GROUP, port), -ENOENT);
	assert_int_equal(change_group(a, REQUEST_LEAVE_GROUP, port), 0);
	assert_int_equal(fabric_group_entry(fabric, 0)->member, a.id);
	assert_int_equal(change_group(a, REQUEST_LEAVE_GROUP, port), 0);
	assert_int_equal(change_group(b, REQUEST_JOIN_GROUP, port), 0);
	assert_int_equal(fabric->groups.count, 1);
	assert_int_equal(fabric_group_entry(fabric, 0)->member, b.id);
	leave(b);
	assert_int_equal(fabric_group_entry(fabric, 0)->member, MEMBER_NONE);
	leave(a);
}

static void bad_fields_are_refused(void **state)
{
	static const struct {
		struct request request;
		size_t brings;
		int status;
	} rows[] = {
		{ { .type = REQUEST_ATTACH, .host = "../x" }, 0, -EINVAL },
		{ { .type = REQUEST_HOLD }, 0, -EBADF },
		{ { .type = REQUEST_HOLD }, 1, -EBADF },
		{ { .type = REQUEST_ADD_FAULT, .fault.kind = FAULT_KIND_COUNT },
		  0,
		  -EINVAL },
		{ { .type = REQUEST_JOIN, .index = 1 }, 1, -EINVAL },
		{ { .type = REQUEST_JOIN }, 0, -EBADF },
		{ { .type = REQUEST_CONNECT }, 1, -EPERM },
		{ { .type = REQUEST_ACCEPT }, 0, -EPERM },
		{ { .type = REQUEST_JOIN_GROUP }, 0, -EPERM },
		{ { .type = REQUEST_LEAVE_GROUP }, 0, -EPERM },
	};
	struct request unended = { .type = REQUEST_ATTACH };
	struct request again = { .type = REQUEST_JOIN };
	struct joined a = join(SIZE_A);

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		assert_int_equal(
			ask(observer, rows[i].request, 0, rows[i].brings, NULL),
			rows[i].status);
	memset(unended.host, 'a', sizeof(unended.host));
	assert_int_equal(ask_plainly(observer, unended), -EINVAL);
	assert_int_equal(ask(a.socket, again, FD_HOME, 1, NULL), -EALREADY);
	assert_int_equal(introduce(a, a.id, 0, NULL), -EBADF);
	assert_int_equal(introduce(a, MEMBER_NONE, 1, NULL), -ESRCH);
	leave(a);
}

static void other_layouts_are_refused(void **state)
{
	struct request request = { .layout = FABRIC_LAYOUT + 1,
				   .type = REQUEST_STOP };
	struct message_fds none;

	for (size_t less = 0; less < 2; less++) {
		message_send(observer, &request, sizeof(request) - less, NULL);
		assert_int_equal(
			message_receive(observer, &reply, sizeof(reply), &none),
			0);
		assert_int_equal(reply.status, -EPROTO);
		request.layout = FABRIC_LAYOUT;
	}
}

static void client_that_never_reads_is_dropped(void **state)
{
	struct request request = { .layout = FABRIC_LAYOUT,
				   .type = REQUEST_ACCEPT };
	int socket = dial(), err;

	do
		err = message_send(socket, &request, sizeof(request), NULL);
	while (!err);
	assert_int_equal(err, -EPIPE);
	close(socket);
}

static void newcomer_is_turned_away_without_descriptors(void **state)
{
	struct request request = { .type = REQUEST_ACCEPT };
	struct rlimit old, low;
	int sockets[64], err;
	size_t count = 0;

	assert_int_equal(prlimit(daemon_pid, RLIMIT_NOFILE, NULL, &old), 0);
	low = (struct rlimit){ ARRAY_SIZE(sockets), old.rlim_max };
	assert_int_equal(prlimit(daemon_pid, RLIMIT_NOFILE, &low, NULL), 0);
	do {
		sockets[count] = dial();
		err = ask_plainly(sockets[count++], request);
	} while (err == -EPERM && count < ARRAY_SIZE(sockets));
	assert_int_equal(err, -EPIPE);
	request.type = REQUEST_JOIN;
	settle();
	assert_int_equal(ask(observer, request, FD_HOME, 1, NULL), -EMFILE);
	while (count)
		close(sockets[--count]);
	assert_int_equal(prlimit(daemon_pid, RLIMIT_NOFILE, &old, NULL), 0);
}

#define TEST(name) cmocka_unit_test_teardown(name, nothing_leaked)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(model_survives_fork),
		TEST(lowest_slot_gets_a_new_epoch),
		TEST(introductions_outlive_their_sender),
		TEST(groups_count_joins_and_end_with_the_member),
		TEST(bad_fields_are_refused),
		TEST(other_layouts_are_refused),
		TEST(client_that_never_reads_is_dropped),
		TEST(newcomer_is_turned_away_without_descriptors),
	};

	return cmocka_run_group_tests(tests, attach, NULL);
}
