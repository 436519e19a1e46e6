/*
 * What a program does to its own process: fork, exec and descriptors.
 *
 * cases: listed
 * fabric: private
 */
#include "harness.h"

#include <pthread.h>
#include <sys/resource.h>
#include <sys/socket.h>

#define LENGTH 50000

static struct end *inherited;

static void echo(struct peer *parent)
{
	struct end *end = connect_to(parent);

	post_receive(end, 1, 0, LENGTH);
	expect_received(end, 1, LENGTH);
	post(end, IBV_WR_SEND, 2, 0, LENGTH);
	expect_done(end, 2);
}

static void expect_echo(struct end *end)
{
	fill(end->bytes, LENGTH, 1);
	post(end, IBV_WR_SEND, 1, 0, LENGTH);
	expect_done(end, 1);
	wipe(end->bytes, LENGTH);
	post_receive(end, 2, 0, LENGTH);
	expect_received(end, 2, LENGTH);
	expect_payload(end->bytes, LENGTH, 1);
}

static void talk_to_a_new_process(void)
{
	struct peer peer = peer_start(SAME_HOST, echo);

	expect_echo(connect_to(&peer));
	peer_finish(&peer);
}

static void child_exits(struct peer *parent)
{
	exit(0);
}

/* Each may fail. None may reach the parent's objects. */
static void child_destroys(struct peer *parent)
{
	struct ibv_context *context = inherited->qp->context;

	ibv_destroy_qp(inherited->qp);
	ibv_dereg_mr(inherited->buffer->mr);
	ibv_destroy_cq(inherited->recv_cq);
	ibv_close_device(context);
}

static void child_execs(struct peer *parent)
{
	execlp("true", "true", NULL);
	fail();
}

static void in_child(void (*function)(struct peer *parent))
{
	struct peer child = peer_start(SAME_HOST, function);

	peer_finish(&child);
}

static void fork_and_exit(void)
{
	in_child(child_exits);
}

static void fork_and_destroy(void)
{
	in_child(child_destroys);
}

static void fork_and_exec(void)
{
	in_child(child_execs);
}

static void run_a_shell(void)
{
	assert_ok(system("ls /sys/class/infiniband/mlx5_0 >/dev/null"));
}

static void dup_and_close_the_copies(void)
{
	const int fds[] = { device()->context->cmd_fd,
			    device()->context->async_fd, options.channel->fd };

	for (size_t i = 0; i < ARRAY_SIZE(fds); i++) {
		int copy = dup(fds[i]);

		assert_ok(close(fcntl(fds[i], F_DUPFD_CLOEXEC, 100)));
		assert_ok(close(fds[i]));
		assert_int_equal(dup2(copy, fds[i]), fds[i]);
		assert_ok(close(copy));
	}
}

/* Above the descriptors that the program has been given. */
static int first_unknown(void)
{
	return MAX(options.channel->fd, device()->context->async_fd) + 1;
}

static int descriptor_limit(void)
{
	struct rlimit limit;

	assert_ok(getrlimit(RLIMIT_NOFILE, &limit));
	return (int)MIN(limit.rlim_cur, 1 << 20);
}

static void close_range_of_unknowns(void)
{
	assert_ok(close_range(first_unknown(), ~0U, 0));
}

static void closefrom_unknowns(void)
{
	closefrom(first_unknown());
}

static void for_each_unknown(void (*action)(int fd))
{
	int fds[256], count = 0, limit = descriptor_limit();

	for (int fd = first_unknown(); fd < limit && count < 256; fd++)
		if (fcntl(fd, F_GETFD) >= 0)
			fds[count++] = fd;
	while (count--)
		action(fds[count]);
}

static void close_one(int fd)
{
	close(fd);
}

static void close_unknowns(void)
{
	for_each_unknown(close_one);
}

/* Nothing must ever arrive here. */
static int trap[2];

static void replace_with_trap(int fd)
{
	assert_int_equal(dup2(trap[1], fd), fd);
}

static void dup2_over_unknowns(void)
{
	for_each_unknown(replace_with_trap);
}

static const struct disturbance {
	struct row row;
	void (*cause)(void);
} disturbances[] = {
	/* A leak check at its exit would report what the parent owns. */
	{ { "fork_and_exit", DEFAULT_VARIANT_ONLY }, fork_and_exit },
	{ { "fork_and_destroy", 0 }, fork_and_destroy },
	{ { "fork_and_exec", 0 }, fork_and_exec },
	{ { "system", 0 }, run_a_shell },
	{ { "dup", 0 }, dup_and_close_the_copies },
	{ { "close_range", 0 }, close_range_of_unknowns },
	{ { "closefrom", 0 }, closefrom_unknowns },
	{ { "close", 0 }, close_unknowns },
	{ { "dup2", 0 }, dup2_over_unknowns },
};

/* Afterwards an old connection, events and a new connection all work. */
static void survives(void)
{
	const struct disturbance *disturbance = form.row;
	struct peer peer = peer_start(OTHER_HOST, echo);

	assert_ok(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, trap));
	options.channel = ibv_create_comp_channel(device()->context);
	inherited = connect_to(&peer);
	post(inherited, IBV_WR_RDMA_WRITE, 0, 0, 8);
	expect_done(inherited, 0);

	disturbance->cause();

	assert_ok(ibv_req_notify_cq(inherited->recv_cq, 0));
	post(inherited, IBV_WR_RDMA_READ, 0, 0, 8);
	expect_done(inherited, 0);
	expect_echo(inherited);
	assert_true(readable_within(options.channel->fd, PATIENCE_MS));
	peer_finish(&peer);
	talk_to_a_new_process();
	expect_no_event();
	assert_false(readable_within(trap[0], 0));
}

static void fork_init_is_harmless(void)
{
	assert_ok(ibv_fork_init());
	end_create();
	talk_to_a_new_process();
}

/* Being the older handler, it runs while softhca's has paused the thread. */
static void fork_handler_closes_the_device(void)
{
	assert_ok(pthread_atfork(close_everything, NULL, NULL));
	end_create();
	talk_to_a_new_process();
}

static void become_a_shell(struct peer *parent)
{
	connect_to(parent);
	meet(parent);
	dup2(parent->socket, STDOUT_FILENO);
	execlp("sh", "sh", "-c", "printf x; exec sleep 60", NULL);
	fail();
}

/* The process id lives on, but the memory and the QP do not. */
static void peer_execs(void)
{
	struct peer peer;
	struct end *end;
	char token;

	be_impatient();
	peer = peer_start(OTHER_HOST, become_a_shell);
	end = connect_to(&peer);
	post(end, IBV_WR_RDMA_WRITE, 1, 0, 8);
	expect_done(end, 1);
	meet(&peer);
	hear(&peer, &token, 1);
	post(end, IBV_WR_RDMA_WRITE, 2, 0, 8);
	expect_completion(end->send_cq, 2, IBV_WC_RETRY_EXC_ERR);
	peer_kill(&peer);
}

static void use_everything(void)
{
	struct end *a, *b;

	options.channel = ibv_create_comp_channel(device()->context);
	create_pair(&a, &b);
	exchange(a, b, LENGTH);
	talk_to_a_new_process();
	close_everything();
}

static void closing_leaks_no_descriptor(void)
{
	int before = count_descriptors();

	for (int i = 0; i < 3; i++) {
		use_everything();
		WAIT_UNTIL(count_descriptors() == before);
	}
}

static void contexts_are_independent(void)
{
	struct ibv_context *other = open_context();
	struct end *a, *b;

	create_pair(&a, &b);
	assert_ok(ibv_close_device(other));
	assert_ok(ibv_close_device(open_context()));
	exchange(a, b, LENGTH);
}

static void close_without_destroying(struct peer *parent)
{
	struct end *end = connect_to(parent);

	assert_ok(ibv_close_device(device()->context));
	forget_everything();
	meet(parent);
	meet(parent);
	expect_blank(end->bytes, 8);
}

static void closing_destroys_the_objects(void)
{
	struct peer peer;
	struct end *end;

	be_impatient();
	peer = peer_start(OTHER_HOST, close_without_destroying);
	end = connect_to(&peer);
	meet(&peer);
	fill(end->bytes, 8, 1);
	post(end, IBV_WR_RDMA_WRITE, 1, 0, 8);
	expect_completion(end->send_cq, 1, IBV_WC_RETRY_EXC_ERR);
	meet(&peer);
	peer_finish(&peer);
}

const struct test_case cases[] = {
	TABLE(survives, 0, disturbances),
	CASE(fork_init_is_harmless, 0),
	CASE(fork_handler_closes_the_device, IB_ONLY),
	CASE(peer_execs, 0),
	CASE(closing_leaks_no_descriptor, 0),
	CASE(contexts_are_independent, 0),
	CASE(closing_destroys_the_objects, 0),
	END_OF_CASES,
};
