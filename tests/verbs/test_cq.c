/*
 * Completion queues: sizes, extended polling, clocks, resizing and overrun.
 *
 * cases: listed
 * fabric: private
 */
#include "harness.h"

#include <infiniband/mlx5dv.h>
#include <time.h>

static struct ibv_cq *plain_cq(int entries)
{
	return ibv_create_cq(device()->context, entries, NULL, NULL, 0);
}

static struct ibv_cq_ex *extended_cq(uint64_t flags, int entry_size)
{
	struct ibv_cq_init_attr_ex attr = { .cqe = 15, .wc_flags = flags };
	struct mlx5dv_cq_init_attr size = {
		.comp_mask = MLX5DV_CQ_INIT_ATTR_MASK_CQE_SIZE,
		.cqe_size = entry_size
	};
	struct ibv_cq_ex *cq =
		entry_size ? mlx5dv_create_cq(device()->context, &attr, &size)
			   : ibv_create_cq_ex(device()->context, &attr);

	assert_non_null(cq);
	return cq;
}

/* Only `b` completes its receives on `cq`. */
static void pair_receiving_on(struct ibv_cq *cq, struct end **a, struct end **b)
{
	*a = end_create();
	options.recv_cq = cq;
	*b = end_create();
	connect_pair(*a, *b);
}

static void start_poll(struct ibv_cq_ex *cq)
{
	struct ibv_poll_cq_attr attr = { 0 };
	int error;

	WAIT_UNTIL((error = ibv_start_poll(cq, &attr)) != ENOENT);
	assert_ok(error);
	assert_int_equal(cq->status, IBV_WC_SUCCESS);
}

/* Message N has N bytes. Its receive's completion is left in the queue. */
static void deliver(struct end *a, struct end *b, int first, int last)
{
	for (int id = first; id <= last; id++) {
		fill(a->bytes + id * 256, id, id);
		post_receive(b, id, id * 256, 200);
		post(a, IBV_WR_SEND_WITH_IMM, id, id * 256, id);
		expect_done(a, id);
	}
	/* A receive completes just after its acknowledgement. */
	sleep_ms(2);
}

static void collect(struct end *b, int first, int last)
{
	for (int id = first; id <= last; id++) {
		expect_received(b, id, id);
		expect_payload(b->bytes + id * 256, id, id);
	}
}

static void sizes(void)
{
	struct ibv_context *context = device()->context;

	options.recv_cq = plain_cq(100);
	assert_int_equal(options.recv_cq->cqe, 127);
	assert_refused(plain_cq(0), EINVAL);
	assert_refused(plain_cq(4194304), EINVAL);
	assert_refused(ibv_create_cq(context, 1, NULL, NULL,
				     context->num_comp_vectors),
		       EINVAL);
}

static void one_poll_takes_many(void)
{
	struct ibv_wc wc[32];
	struct end *a, *b;
	int count = 0;

	create_pair(&a, &b);
	deliver(a, b, 1, 20);
	WAIT_UNTIL((count += ibv_poll_cq(b->recv_cq, 12, wc + count)) >= 20);
	assert_int_equal(count, 20);
	for (int i = 0; i < count; i++)
		assert_int_equal(wc[i].wr_id, i + 1);
}

static void extended_fields(void)
{
	struct ibv_cq_ex *cq = extended_cq(IBV_WC_STANDARD_FLAGS, 0);
	struct end *a, *b;

	pair_receiving_on(ibv_cq_ex_to_cq(cq), &a, &b);
	deliver(a, b, 1, 3);
	start_poll(cq);
	for (int id = 1; id <= 3; id++) {
		WAIT_UNTIL(id == 1 || !ibv_next_poll(cq));
		assert_int_equal(cq->wr_id, id);
		assert_int_equal(ibv_wc_read_opcode(cq), IBV_WC_RECV);
		assert_int_equal(ibv_wc_read_byte_len(cq),
				 id + (b->grh ? GRH_SIZE : 0));
		assert_int_equal(ibv_wc_read_imm_data(cq), immediate_for(id));
		assert_int_equal(ibv_wc_read_qp_num(cq), b->local.qpn);
		if (form.type == IBV_QPT_UD)
			assert_int_equal(ibv_wc_read_src_qp(cq), a->local.qpn);
	}
	assert_int_equal(ibv_next_poll(cq), ENOENT);
	ibv_end_poll(cq);
}

static uint64_t device_clock(void)
{
	struct ibv_values_ex values = { .comp_mask =
						IBV_VALUES_MASK_RAW_CLOCK };

	assert_ok(ibv_query_rt_values_ex(device()->context, &values));
	return values.raw_clock.tv_nsec;
}

static uint64_t wall_clock(void)
{
	struct timespec time;

	clock_gettime(CLOCK_REALTIME, &time);
	return time.tv_sec * 1000000000ULL + time.tv_nsec;
}

static void timestamps(void)
{
	/* The device's clock may be this far from the system's. */
	const uint64_t slack_ns = 10000000;
	struct ibv_cq_ex *cq = extended_cq(
		IBV_WC_EX_WITH_COMPLETION_TIMESTAMP |
			IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK,
		0);
	struct ibv_device_attr_ex attr;
	uint64_t stamps[2], start;
	double took = now_ms();
	struct end *a, *b;

	assert_ok(ibv_query_device_ex(device()->context, NULL, &attr));
	pair_receiving_on(ibv_cq_ex_to_cq(cq), &a, &b);
	for (int i = 0; i < 2; i++) {
		sleep_ms(30);
		start = wall_clock();
		deliver(a, b, i, i);
		start_poll(cq);
		stamps[i] = ibv_wc_read_completion_ts(cq);
		assert_in_range(ibv_wc_read_completion_wallclock_ns(cq),
				start - slack_ns, wall_clock() + slack_ns);
		ibv_end_poll(cq);
	}
	/* The clock's rate is in kHz. */
	assert_in_range((stamps[1] - stamps[0]) / attr.hca_core_clock, 30,
			now_ms() - took);
}

static void clock_agrees_with_timestamps(void)
{
	struct ibv_cq_ex *cq =
		extended_cq(IBV_WC_EX_WITH_COMPLETION_TIMESTAMP, 0);
	struct end *a, *b;
	uint64_t before, stamp;

	pair_receiving_on(ibv_cq_ex_to_cq(cq), &a, &b);
	before = device_clock();
	deliver(a, b, 1, 1);
	start_poll(cq);
	stamp = ibv_wc_read_completion_ts(cq);
	ibv_end_poll(cq);
	assert_true(before <= stamp);
	WAIT_UNTIL(device_clock() >= stamp);
}

/* The entries straddle the ring's end each time. */
static void resize_queue(struct ibv_cq *cq)
{
	struct end *a, *b;

	pair_receiving_on(cq, &a, &b);
	deliver(a, b, 1, 10);
	collect(b, 1, 10);
	deliver(a, b, 11, 22);
	assert_ok(ibv_resize_cq(cq, 63));
	assert_int_equal(cq->cqe, 63);
	deliver(a, b, 23, 68);
	collect(b, 11, 62);
	assert_ok(ibv_resize_cq(cq, 15));
	assert_int_equal(cq->cqe, 15);
	collect(b, 63, 68);
	for (int id = 69; id < 120; id += 10) {
		deliver(a, b, id, id + 9);
		collect(b, id, id + 9);
	}
	expect_no_event();
}

static void resize(void)
{
	resize_queue(plain_cq(15));
}

static void resize_with_large_entries(void)
{
	resize_queue(ibv_cq_ex_to_cq(extended_cq(0, 128)));
}

static void shrinking_below_the_contents_is_refused(void)
{
	struct end *a, *b;

	create_pair(&a, &b);
	deliver(a, b, 1, 20);
	assert_int_equal(ibv_resize_cq(b->recv_cq, 7), EINVAL);
	collect(b, 1, 20);
}

static void full_is_not_overrun(void)
{
	struct end *a, *b;

	pair_receiving_on(plain_cq(15), &a, &b);
	deliver(a, b, 1, 15);
	expect_no_event();
	collect(b, 1, 15);
}

static void overrun(void)
{
	struct end *a, *b;

	pair_receiving_on(plain_cq(15), &a, &b);
	for (int id = 0; id < 20; id++) {
		post_receive(b, id, 0, 0);
		post(a, IBV_WR_SEND, id, 0, 0);
	}
	expect_event(IBV_EVENT_CQ_ERR, b->recv_cq);
}

static void shared_by_many_qps(void)
{
	enum {
		PAIRS = 300
	};
	struct end *a[PAIRS], *b[PAIRS];
	int seen[PAIRS] = { 0 };

	options.size = PAGE;
	options.send_cq = options.recv_cq = plain_cq(2 * PAIRS);
	for (int i = 0; i < PAIRS; i++) {
		create_pair(&a[i], &b[i]);
		fill(a[i]->bytes, 100, i);
		post_receive(b[i], i, 0, 100);
	}
	for (int i = 0; i < PAIRS; i++)
		post(a[i], IBV_WR_SEND, i, 0, 100);
	for (int i = 0; i < 2 * PAIRS; i++) {
		struct ibv_wc wc = next_completion(options.send_cq);

		assert_int_equal(wc.status, IBV_WC_SUCCESS);
		assert_in_range(wc.wr_id, 0, PAIRS - 1);
		assert_int_equal(wc.qp_num,
				 (wc.opcode == IBV_WC_RECV ? b : a)[wc.wr_id]
					 ->local.qpn);
		seen[wc.wr_id]++;
	}
	for (int i = 0; i < PAIRS; i++) {
		assert_int_equal(seen[i], 2);
		expect_payload(b[i]->bytes, 100, i);
	}
}

static void destroying_a_qp_removes_its_entries(void)
{
	struct end *a, *b, *c, *d;

	pair_receiving_on(plain_cq(15), &a, &b);
	create_pair(&c, &d);
	deliver(a, b, 1, 3);
	deliver(c, d, 4, 6);
	deliver(a, b, 7, 9);
	end_destroy(b);
	deliver(c, d, 10, 20);
	collect(d, 4, 6);
	collect(d, 10, 20);
	expect_no_completion(d->recv_cq);
}

const struct test_case cases[] = {
	CASE(sizes, IB_ONLY),
	CASE(one_poll_takes_many, 0),
	CASE(extended_fields, RC | UD),
	CASE(timestamps, 0),
	CASE(clock_agrees_with_timestamps, 0),
	CASE(resize, 0),
	CASE(resize_with_large_entries, 0),
	CASE(shrinking_below_the_contents_is_refused, 0),
	CASE(full_is_not_overrun, 0),
	CASE(overrun, 0),
	CASE(shared_by_many_qps, 0),
	CASE(destroying_a_qp_removes_its_entries, 0),
	END_OF_CASES,
};
