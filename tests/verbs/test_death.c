/*
 * Peers that are killed or stopped, and a fabric that ends.
 *
 * cases: listed
 * fabric: private
 */
#include "harness.h"

#define DEPTH 8

static const struct operation {
	struct row row;
	enum ibv_wr_opcode opcode;
} operations[] = {
	{ { "send", 0 }, IBV_WR_SEND },
	{ { "write", 0 }, IBV_WR_RDMA_WRITE },
	{ { "read", 0 }, IBV_WR_RDMA_READ },
};

static enum ibv_wr_opcode opcode(void)
{
	return ((const struct operation *)form.row)->opcode;
}

static void receive_for_ever(struct peer *parent)
{
	struct end *end = connect_to(parent);

	for (int i = 0; i < DEPTH; i++)
		post_receive(end, 0, 0, options.size);
	for (;;) {
		expect_received(end, 0, options.size);
		post_receive(end, 0, 0, options.size);
	}
}

static void request_for_ever(struct peer *parent)
{
	struct end *end = connect_to(parent);

	for (int i = 0;; i++) {
		if (i >= DEPTH)
			expect_done(end, 0);
		if (i == 2 * DEPTH)
			tell(parent, &i, sizeof(i));
		post(end, opcode(), 0, 0, options.size);
	}
}

static void expect_device_works(void)
{
	struct end *a, *b;

	create_pair(&a, &b);
	exchange(a, b, options.size);
}

static void responder_is_killed(void)
{
	struct peer peer;
	struct ibv_wc wc;
	struct end *end;
	uint64_t id;

	be_impatient();
	options.size = MIB;
	peer = peer_start(OTHER_HOST, receive_for_ever);
	end = connect_to(&peer);
	for (id = 0; id < DEPTH; id++)
		post(end, opcode(), id, 0, options.size);
	while ((wc = next_completion(end->send_cq)).status == IBV_WC_SUCCESS) {
		assert_int_equal(wc.wr_id, id - DEPTH);
		post(end, opcode(), id++, 0, options.size);
		if (id == 3 * DEPTH)
			peer_kill(&peer);
		/* Nothing that was posted after the death can succeed. */
		assert_true(id <= 4 * DEPTH);
	}
	assert_true(id >= 3 * DEPTH);
	assert_int_equal(wc.status, IBV_WC_RETRY_EXC_ERR);
	assert_int_equal(wc.vendor_err, VENDOR_RETRY_EXCEEDED);
	while (++wc.wr_id < id)
		expect_completion(end->send_cq, wc.wr_id, IBV_WC_WR_FLUSH_ERR);
	expect_device_works();
}

/* As on hardware, the responder finds out only when it sends. */
static void requester_is_killed(void)
{
	struct peer peer;
	struct ibv_wc wc;
	struct end *end;
	int progress;

	be_impatient();
	options.size = MIB;
	peer = peer_start(OTHER_HOST, request_for_ever);
	end = connect_to(&peer);
	for (int id = 0; id < 60; id++)
		post_receive(end, id, 0, options.size);
	hear(&peer, &progress, sizeof(progress));
	peer_kill(&peer);
	post_receive(end, 60, 0, options.size);
	post(end, IBV_WR_SEND, 1, 0, 8);
	expect_failure(end->send_cq, 1, IBV_WC_RETRY_EXC_ERR,
		       VENDOR_RETRY_EXCEEDED);
	for (int id = 0; id <= 60; id++) {
		wc = next_completion(end->recv_cq);
		assert_int_equal(wc.wr_id, id);
		if (wc.status == IBV_WC_SUCCESS)
			assert_int_equal(wc.byte_len, options.size);
		else
			assert_int_equal(wc.status, IBV_WC_WR_FLUSH_ERR);
	}
	expect_device_works();
}

static int count_shared_mappings(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	char line[PATH_MAX + 128];
	int count = 0;

	while (fgets(line, sizeof(line), maps))
		count += !!strstr(line, "/memfd:");
	fclose(maps);
	return count;
}

/* Each victim dies holding as much of the survivor's memory as it can. */
static void the_dead_leave_nothing_behind(void)
{
	int descriptors, mappings;

	be_impatient();
	options.size = MIB;
	expect_device_works();
	descriptors = count_descriptors();
	mappings = count_shared_mappings();
	for (int round = 0; round < 20; round++) {
		struct peer peer = peer_start(SAME_HOST, receive_for_ever);
		struct end *end = connect_to(&peer);

		post(end, IBV_WR_SEND, 0, 0, options.size);
		expect_done(end, 0);
		peer_stop(&peer);
		for (int i = 0; i < DEPTH; i++)
			post(end, IBV_WR_SEND, 0, 0, options.size);
		peer_kill(&peer);
		end_destroy(end);
	}
	WAIT_UNTIL(count_descriptors() == descriptors);
	WAIT_UNTIL(count_shared_mappings() == mappings);
	expect_device_works();
}

static void receive_and_vanish(struct peer *parent)
{
	struct end *end = connect_to(parent);

	post_receive(end, 1, 0, 8);
	meet(parent);
	expect_received(end, 1, 8);
	_exit(0);
}

static void receiver_that_exits_at_once_has_acknowledged(void)
{
	be_impatient();
	for (int round = 0; round < 10; round++) {
		struct peer peer = peer_start(SAME_HOST, receive_and_vanish);
		struct end *end = connect_to(&peer);

		meet(&peer);
		post(end, IBV_WR_SEND, 1, 0, 8);
		peer_finish(&peer);
		expect_done(end, 1);
	}
}

/* Holds message 1 in its first half, and expects message 2 in its second. */
static void sit_still(struct peer *parent)
{
	struct end *end = connect_to(parent);
	size_t half = options.size / 2;

	fill(end->bytes, half, 1);
	post_receive(end, 1, half, half);
	meet(parent);
	meet(parent);
	expect_filled(end->bytes + half, half, 2);
}

static struct end *connect_and_stop(struct peer *peer)
{
	struct end *end;

	be_impatient();
	options.size = 2 * MIB;
	*peer = peer_start(OTHER_HOST, sit_still);
	end = connect_to(peer);
	meet(peer);
	peer_stop(peer);
	fill(end->bytes + MIB, MIB, 2);
	return end;
}

static void pause_peer(double milliseconds)
{
	struct peer peer;
	struct end *end = connect_and_stop(&peer);

	post(end, IBV_WR_SEND, 1, MIB, MIB);
	post(end, IBV_WR_RDMA_READ, 2, 0, MIB);
	sleep_ms(milliseconds);
	peer_continue(&peer);
	expect_done(end, 1);
	expect_done(end, 2);
	expect_filled(end->bytes, MIB, 1);
	meet(&peer);
	peer_finish(&peer);
}

static void peer_stopped_for_ten_seconds(void)
{
	pause_peer(10000);
}

static void peer_stopped_beyond_the_timeout(void)
{
	pause_peer(form.roce ? 700 : 100);
}

static void stopped_peer_serves_writes_and_reads(void)
{
	struct peer peer;
	struct end *end = connect_and_stop(&peer);

	/* One alone, and then a stream. */
	post(end, IBV_WR_RDMA_READ, 0, 0, 8);
	expect_done(end, 0);
	for (int id = 0; id < 32; id++)
		post(end, id < 16 ? IBV_WR_RDMA_READ : IBV_WR_RDMA_WRITE, id,
		     id * 64 * KIB, 64 * KIB);
	for (int id = 0; id < 32; id++)
		expect_done(end, id);
	expect_filled(end->bytes, MIB, 1);
	peer_continue(&peer);
	meet(&peer);
	peer_finish(&peer);
}

/* A moment ago it was serving, which must not count. */
static void peer_that_has_just_stopped_serves_reads(void)
{
	struct peer peer;
	struct end *end = connect_and_stop(&peer);

	for (int round = 0; round < 100; round++) {
		uint32_t length = 4 * KIB << round % 7;

		note("round %d", round);
		peer_continue(&peer);
		for (int id = 0; id <= 20; id++) {
			if (id == 20)
				peer_stop(&peer);
			post(end, IBV_WR_RDMA_READ, id, 0, length);
			expect_done(end, id);
		}
	}
	post(end, IBV_WR_RDMA_WRITE, 1, MIB, MIB);
	expect_done(end, 1);
	peer_continue(&peer);
	meet(&peer);
	peer_finish(&peer);
}

static void stopped_peer_starves_nobody(void)
{
	struct peer peer;
	struct end *end = connect_and_stop(&peer);

	for (int id = 0; id < 60; id++)
		post(end, IBV_WR_SEND, id, 0, KIB << id % 11);
	expect_device_works();
	peer_kill(&peer);
}

static void stopped_peer_blocks_no_datagram(void)
{
	struct peer peer;
	struct end *end = connect_and_stop(&peer);

	for (int id = 0; id < 1000; id++) {
		post(end, IBV_WR_SEND, id, 0, KIB);
		expect_done(end, id);
	}
	peer_kill(&peer);
}

static void stop_fabric(void)
{
	shell("softhca down");
}

static void kill_daemon(void)
{
	static const char key[] = "\"daemon_pid\":";
	const char *field = strstr(shell("softhca status --json"), key);
	long pid;

	assert_non_null(field);
	pid = strtol(field + strlen(key), NULL, 10);
	assert_true(pid > 1 && pid != getpid());
	assert_ok(kill((pid_t)pid, SIGKILL));
}

static const struct ending {
	struct row row;
	void (*cause)(void);
} endings[] = {
	{ { "down", 0 }, stop_fabric },
	{ { "killed", 0 }, kill_daemon },
};

/* Destroying everything afterwards, as the harness does, still succeeds. */
static void fabric_ends(void)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_RESET };
	struct end *a, *b;

	create_pair(&a, &b);
	post(a, IBV_WR_SEND, 1, 0, 8);
	post_receive(a, 2, 0, 8);
	((const struct ending *)form.row)->cause();
	expect_event(IBV_EVENT_DEVICE_FATAL, NULL);
	expect_completion(a->send_cq, 1, IBV_WC_WR_FLUSH_ERR);
	expect_completion(a->recv_cq, 2, IBV_WC_WR_FLUSH_ERR);
	post(b, IBV_WR_RDMA_WRITE, 3, 0, 8);
	expect_completion(b->send_cq, 3, IBV_WC_WR_FLUSH_ERR);
	assert_refused(ibv_alloc_pd(device()->context), EIO);
	assert_refused(ibv_reg_mr(device()->pd, a->bytes, 8, 0), EIO);
	assert_int_equal(ibv_modify_qp(a->qp, &attr, IBV_QP_STATE), EIO);
}

const struct test_case cases[] = {
	CASE(peer_stopped_for_ten_seconds, IB_ONLY | DEFAULT_VARIANT_ONLY),
	CASE(peer_stopped_beyond_the_timeout, 0),
	CASE(stopped_peer_serves_writes_and_reads, NEEDS_DIRECT),
	CASE(peer_that_has_just_stopped_serves_reads, NEEDS_DIRECT),
	CASE(stopped_peer_starves_nobody, 0),
	CASE(stopped_peer_blocks_no_datagram, UC | UD),
	TABLE(responder_is_killed, 0, operations),
	TABLE(requester_is_killed, 0, operations),
	CASE(the_dead_leave_nothing_behind, 0),
	CASE(receiver_that_exits_at_once_has_acknowledged, 0),
	TABLE(fabric_ends, 0, endings),
	END_OF_CASES,
};
