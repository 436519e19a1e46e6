/*
 * Once access is revoked and the call has returned, no byte changes.
 *
 * cases: listed
 * fabric: private
 */
#include "harness.h"

#define ROUNDS 8

static void deregister(struct end *end)
{
	buffer_deregister(end->buffer);
}

static void take_the_right(struct end *end)
{
	assert_ok(ibv_rereg_mr(end->buffer->mr, IBV_REREG_MR_CHANGE_ACCESS,
			       NULL, NULL, 0, IBV_ACCESS_LOCAL_WRITE));
}

static void fail_qp(struct end *end)
{
	end_move(end, IBV_QPS_ERR);
}

static void reset_qp(struct end *end)
{
	end_move(end, IBV_QPS_RESET);
}

static const struct revocation {
	struct row row;
	void (*revoke)(struct end *end);
	enum ibv_wc_status status;
} revocations[] = {
	{ { "dereg_mr", 0 }, deregister, IBV_WC_REM_ACCESS_ERR },
	{ { "rereg_mr", 0 }, take_the_right, IBV_WC_REM_ACCESS_ERR },
	/* On RoCE, each round would wait half a second for its error. */
	{ { "qp_error", IB_ONLY }, fail_qp, IBV_WC_RETRY_EXC_ERR },
	{ { "qp_reset", IB_ONLY }, reset_qp, IBV_WC_RETRY_EXC_ERR },
	{ { "destroy_qp", IB_ONLY }, end_destroy, IBV_WC_RETRY_EXC_ERR },
};

/* Lone writes in even rounds and a stream in odd ones, until one fails. */
static void writer(struct peer *parent)
{
	const struct revocation *revocation = form.row;

	for (int round = 0; round < ROUNDS; round++) {
		struct end *end = connect_to(parent);
		double start = now_ms();
		struct ibv_wc wc;

		memset(end->bytes, 1, options.size);
		for (int i = 0; i < round % 2 * 8; i++)
			post(end, IBV_WR_RDMA_WRITE, 0, 0, options.size);
		do {
			assert_true(now_ms() - start < PATIENCE_MS);
			post(end, IBV_WR_RDMA_WRITE, 0, 0, options.size);
			wc = next_completion(end->send_cq);
		} while (wc.status == IBV_WC_SUCCESS);
		assert_int_equal(wc.status, revocation->status);
		meet(parent);
	}
}

static void revoke_rounds(bool stop_the_writer)
{
	const struct revocation *revocation = form.row;
	struct peer peer;

	be_impatient();
	options.size = 2 * MIB;
	peer = peer_start(OTHER_HOST, writer);
	for (int round = 0; round < ROUNDS; round++) {
		struct end *end = connect_to(&peer);
		const volatile uint8_t *last = end->bytes + options.size - 1;

		note("round %d", round);
		WAIT_UNTIL(*last != BLANK);
		sleep_ms(0.13 * round);
		if (stop_the_writer)
			peer_stop(&peer);
		revocation->revoke(end);
		/* From the back, to cross the path of a copy under way. */
		for (size_t left = options.size; left; left -= PAGE)
			wipe(end->bytes + left - PAGE, PAGE);
		if (stop_the_writer)
			peer_continue(&peer);
		meet(&peer);
		expect_blank(end->bytes, options.size);
	}
	peer_finish(&peer);
}

static void under_writes(void)
{
	revoke_rounds(false);
}

static void with_the_writer_stopped(void)
{
	revoke_rounds(true);
}

/* The memory is gone too, so touching it would fault. */
static void local_region_of_a_waiting_send(void)
{
	struct end *a, *b;

	create_pair(&a, &b);
	post(a, IBV_WR_SEND, 1, 0, options.size);
	WAIT_UNTIL(counter("hw_counters/out_of_buffer"));
	buffer_deregister(a->buffer);
	assert_ok(mprotect(a->bytes, options.size, PROT_NONE));
	expect_completion(a->send_cq, 1, IBV_WC_LOC_PROT_ERR);
}

static void region_of_a_posted_receive(void)
{
	struct end *a, *b;

	create_pair(&a, &b);
	exchange(a, b, 100);
	post_receive(b, 1, 0, 100);
	buffer_deregister(b->buffer);
	assert_ok(mprotect(b->bytes, options.size, PROT_NONE));
	post(a, IBV_WR_SEND, 1, 0, 100);
	expect_completion(b->recv_cq, 1, IBV_WC_LOC_PROT_ERR);
}

const struct test_case cases[] = {
	TABLE(under_writes, 0, revocations),
	TABLE(with_the_writer_stopped, 0, revocations),
	CASE(local_region_of_a_waiting_send, 0),
	CASE(region_of_a_posted_receive, ANY_TRANSPORT),
	END_OF_CASES,
};
