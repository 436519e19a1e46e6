/*
 * Receivers that are not ready, and peers that do not answer.
 *
 * cases: listed
 * fabric: private
 */
#include "harness.h"

#define VENDOR_RNR_EXCEEDED 0x87
/* Code 24 of min_rnr_timer. */
#define RNR_CODE 24
#define RNR_MS 40.96

static void rnr_count_and_timer(void)
{
	for (uint8_t retries = 0; retries <= 2; retries += 2) {
		uint64_t refusals = counter("hw_counters/out_of_buffer");
		struct end *a = end_create(), *b = end_create();
		double start;

		/* The timer that counts is the responder's. */
		options.rnr_retry = retries;
		options.rnr_timer = 1;
		end_connect(a, &b->local);
		options.rnr_timer = RNR_CODE;
		end_connect(b, &a->local);
		start = now_ms();
		post(a, retries ? IBV_WR_SEND : IBV_WR_RDMA_WRITE_WITH_IMM, 1,
		     0, 8);
		expect_failure(a->send_cq, 1, IBV_WC_RNR_RETRY_EXC_ERR,
			       VENDOR_RNR_EXCEEDED);
		assert_true(now_ms() - start >= retries * RNR_MS);
		assert_int_equal(counter("hw_counters/out_of_buffer"),
				 refusals + retries + 1);
		assert_int_equal(end_state(a), IBV_QPS_ERR);
		assert_int_equal(end_state(b), IBV_QPS_RTS);
	}
	expect_no_event();
}

static void rnr_seven_is_for_ever(void)
{
	struct end *a, *b;

	options.rnr_timer = 1;
	options.retry_count = 0;
	create_pair(&a, &b);
	for (int id = 0; id < 5; id++) {
		fill(a->bytes + id * 10000, 9000, id);
		post(a, IBV_WR_SEND, id, id * 10000, 9000);
	}
	WAIT_UNTIL(counter("hw_counters/out_of_buffer") > 20);
	for (int id = 0; id < 5; id++) {
		post_receive(b, id, id * 10000, 9000);
		expect_done(a, id);
		expect_received(b, id, 9000);
		expect_payload(b->bytes + id * 10000, 9000, id);
	}
}

static void rnr_count_restarts_with_each_request(void)
{
	struct end *a, *b;

	options.rnr_retry = 2;
	options.rnr_timer = RNR_CODE + 2;
	create_pair(&a, &b);
	for (uint64_t id = 0; id < 3; id++) {
		uint64_t refusals = counter("hw_counters/out_of_buffer");

		post(a, IBV_WR_SEND, id, 0, 8);
		WAIT_UNTIL(counter("hw_counters/out_of_buffer") > refusals);
		post_receive(b, id, 0, 8);
		expect_done(a, id);
	}
}

static void rnr_holds_up_no_other_qp(void)
{
	struct end *a, *b, *c, *d;

	create_pair(&a, &b);
	create_pair(&c, &d);
	for (int id = 0; id < 60; id++)
		post(a, IBV_WR_SEND, id, 0, options.size);
	for (int i = 0; i < 20; i++)
		exchange(c, d, options.size);
}

static void wrong_lid(struct address *address, struct end *peer)
{
	address->lid = 0x7777;
}

static void wrong_gid(struct address *address, struct end *peer)
{
	address->gid.raw[13] ^= 0x55;
}

static void wrong_qpn(struct address *address, struct end *peer)
{
	address->qpn ^= 0x555500;
}

static void wrong_psn(struct address *address, struct end *peer)
{
	end_move(peer, IBV_QPS_RESET);
	peer->remote.psn -= 100;
	end_connect(peer, &peer->remote);
}

static void peer_in_init(struct address *address, struct end *peer)
{
	end_move(peer, IBV_QPS_RESET);
	end_step(peer, IBV_QPS_INIT);
}

static void peer_in_error(struct address *address, struct end *peer)
{
	end_move(peer, IBV_QPS_ERR);
}

static void peer_destroyed(struct address *address, struct end *peer)
{
	end_destroy(peer);
}

static const struct silence {
	struct row row;
	void (*cause)(struct address *address, struct end *peer);
} silences[] = {
	{ { "wrong_lid", IB_ONLY }, wrong_lid },
	{ { "wrong_gid", 0 }, wrong_gid },
	{ { "wrong_qpn", 0 }, wrong_qpn },
	{ { "wrong_psn", 0 }, wrong_psn },
	{ { "peer_in_init", IB_ONLY }, peer_in_init },
	{ { "peer_in_error", 0 }, peer_in_error },
	{ { "peer_destroyed", IB_ONLY }, peer_destroyed },
};

/* Several operations at once, because each has its own shortcuts. */
static void unanswered(void)
{
	static const enum ibv_wr_opcode opcodes[] = {
		IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ, IBV_WR_SEND,
		IBV_WR_ATOMIC_FETCH_AND_ADD
	};
	const struct silence *silence = form.row;
	struct end *a[ARRAY_SIZE(opcodes)], *b[ARRAY_SIZE(opcodes)];

	be_impatient();
	options.global = silence->cause == wrong_gid;
	watch_stderr();
	for (size_t i = 0; i < ARRAY_SIZE(opcodes); i++) {
		struct address address;

		a[i] = end_create();
		b[i] = end_create();
		address = b[i]->local;
		end_connect(b[i], &a[i]->local);
		silence->cause(&address, b[i]);
		end_connect(a[i], &address);
		fill(a[i]->bytes, 8, 1);
		post(a[i], opcodes[i], 1, 0, 8);
		post(a[i], opcodes[i], 2, 0, 8);
	}
	for (size_t i = 0; i < ARRAY_SIZE(opcodes); i++) {
		note("opcode %d", opcodes[i]);
		expect_failure(a[i]->send_cq, 1, IBV_WC_RETRY_EXC_ERR,
			       VENDOR_RETRY_EXCEEDED);
		expect_failure(a[i]->send_cq, 2, IBV_WC_WR_FLUSH_ERR,
			       VENDOR_FLUSH_AFTER_ERROR);
		assert_int_equal(end_state(a[i]), IBV_QPS_ERR);
		expect_filled(a[i]->bytes, 8, 1);
		expect_blank(b[i]->bytes, 8);
	}
	assert_true(softhca_spoke());
	expect_no_event();
}

static void timeout_is_not_cut_short(void)
{
	/* RoCE doubles it, and takes anything below 16 as 16. */
	double interval_ms = 4.096e-3 * (form.roce ? 2 << 16 : 1 << 13);
	struct end *a, *b;
	double start;

	options.timeout = 13;
	options.retry_count = form.roce ? 1 : 3;
	create_pair(&a, &b);
	end_move(b, IBV_QPS_ERR);
	start = now_ms();
	post(a, IBV_WR_SEND, 1, 0, 8);
	expect_completion(a->send_cq, 1, IBV_WC_RETRY_EXC_ERR);
	assert_true(now_ms() - start >= options.retry_count * interval_ms);
	assert_in_range(counter("hw_counters/local_ack_timeout_err"),
			options.retry_count, options.retry_count + 1);
}

static void timeout_zero_is_for_ever(void)
{
	struct end *a, *b;

	options.timeout = options.retry_count = 0;
	create_pair(&a, &b);
	end_move(b, IBV_QPS_ERR);
	post(a, IBV_WR_SEND, 1, 0, 8);
	sleep_ms(100);
	expect_no_completion(a->send_cq);
}

static void retry_reaches_a_late_peer(void)
{
	struct end *a = end_create(), *b = end_create();

	options.timeout = 15;
	end_connect(a, &b->local);
	fill(a->bytes, 5000, 1);
	post(a, IBV_WR_RDMA_WRITE, 1, 0, 5000);
	expect_no_completion(a->send_cq);
	end_connect(b, &a->local);
	expect_done(a, 1);
	expect_payload(b->bytes, 5000, 1);
}

const struct test_case cases[] = {
	CASE(rnr_count_and_timer, 0),
	CASE(rnr_seven_is_for_ever, 0),
	CASE(rnr_count_restarts_with_each_request, 0),
	CASE(rnr_holds_up_no_other_qp, 0),
	TABLE(unanswered, 0, silences),
	CASE(timeout_is_not_cut_short, 0),
	CASE(timeout_zero_is_for_ever, IB_ONLY),
	CASE(retry_reaches_a_late_peer, 0),
	END_OF_CASES,
};
