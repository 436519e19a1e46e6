/*
 * Shared receive queues.
 *
 * cases: listed
 * fabric: private
 */
#include "harness.h"

#define SLOT (2 * KIB)
#define LENGTH 1000

static struct ibv_srq *try_srq(uint32_t depth, uint32_t sges)
{
	struct ibv_srq_init_attr attr = { .attr = { depth, sges, 0 } };

	return ibv_create_srq(device()->pd, &attr);
}

static struct ibv_srq_attr query(void)
{
	struct ibv_srq_attr attr;

	assert_ok(ibv_query_srq(options.srq, &attr));
	return attr;
}

/* The senders have their own receive queues. */
static void create_pairs(struct end **senders, struct end **receivers,
			 int count, uint32_t sges)
{
	for (int i = 0; i < count; i++)
		senders[i] = end_create();
	options.srq = try_srq(15, sges);
	assert_non_null(options.srq);
	for (int i = 0; i < count; i++) {
		receivers[i] = end_create();
		connect_pair(senders[i], receivers[i]);
	}
}

static void limits(void)
{
	struct ibv_recv_wr wr = { 0 }, *bad;
	struct ibv_srq_attr attr;

	assert_refused(try_srq(32769, 1), EINVAL);
	assert_refused(try_srq(1, 33), EINVAL);
	options.srq = try_srq(100, 3);
	attr = query();
	assert_true(attr.max_wr >= 100 && attr.max_sge >= 3);
	assert_int_equal(attr.srq_limit, 0);
	for (int i = 0; i < 100; i++)
		assert_ok(ibv_post_srq_recv(options.srq, &wr, &bad));
	attr.srq_limit = attr.max_wr + 1;
	assert_int_equal(ibv_modify_srq(options.srq, &attr, IBV_SRQ_LIMIT),
			 EINVAL);
	assert_int_equal(ibv_modify_srq(options.srq, &attr, IBV_SRQ_MAX_WR),
			 EINVAL);
}

/* Polling out of order shuffles the provider's list of free entries. */
static void shared_by_several_qps(void)
{
	enum {
		QPS = 5
	};
	struct end *senders[QPS], *receivers[QPS];
	uint64_t random = 1;

	create_pairs(senders, receivers, QPS, 2);
	for (int id = 0; id < 40 * QPS; id += QPS) {
		int first = next_random(&random) % QPS;

		for (int i = 0; i < QPS; i++)
			post_receive(receivers[0], id + i, i * SLOT, LENGTH);
		for (int i = 0; i < QPS; i++) {
			fill(senders[i]->bytes, LENGTH, id + i);
			post(senders[i], IBV_WR_SEND, id, 0, LENGTH);
			expect_done(senders[i], id);
		}
		for (int n = 0, seen = 0; n < QPS; n++) {
			int i = (first + n) % QPS;
			struct ibv_wc wc =
				next_completion(receivers[i]->recv_cq);
			uint64_t slot = wc.wr_id - id;

			assert_int_equal(wc.status, IBV_WC_SUCCESS);
			assert_int_equal(wc.qp_num, receivers[i]->local.qpn);
			assert_true(slot < QPS && !(seen & 1 << slot));
			seen |= 1 << slot;
			expect_payload(receivers[0]->bytes + slot * SLOT,
				       LENGTH, id + i);
		}
	}
}

static void long_messages_interleave(void)
{
	const size_t length = 3 * MIB;
	struct end *senders[2], *receivers[2];

	options.size = length;
	create_pairs(senders, receivers, 2, 1);
	for (int i = 0; i < 2; i++) {
		fill(senders[i]->bytes, length, i);
		post_receive(receivers[i], i, 0, length);
	}
	for (int i = 0; i < 2; i++)
		post(senders[i], IBV_WR_SEND, i, 0, length);
	for (int i = 0; i < 2; i++) {
		struct ibv_wc wc = next_completion(receivers[i]->recv_cq);

		assert_int_equal(wc.status, IBV_WC_SUCCESS);
		expect_payload(receivers[wc.wr_id]->bytes, length, i);
		expect_done(senders[i], i);
	}
}

static void scatters_to_31_sges(void)
{
	struct ibv_sge sge[31];
	struct end *a, *b;

	create_pairs(&a, &b, 1, ARRAY_SIZE(sge));
	for (size_t i = 0; i < ARRAY_SIZE(sge); i++) {
		sge[i] = sge_in(b->buffer, i * SLOT, 99);
		fill(a->bytes + i * 99, 99, i);
	}
	post_scatter(b, 1, sge, ARRAY_SIZE(sge));
	post(a, IBV_WR_SEND, 1, 0, 99 * ARRAY_SIZE(sge));
	expect_received(b, 1, 99 * ARRAY_SIZE(sge));
	for (size_t i = 0; i < ARRAY_SIZE(sge); i++)
		expect_payload(b->bytes + i * SLOT, 99, i);
}

static void consume(struct end *a, struct end *b, int first, int last)
{
	for (int id = first; id <= last; id++) {
		post(a, IBV_WR_RDMA_WRITE_WITH_IMM, id, 0, 8);
		expect_done(a, id);
		expect_received(b, id, 8);
	}
}

static void limit_event(void)
{
	struct ibv_srq_attr attr = { .srq_limit = 4 };
	struct end *a, *b;

	create_pairs(&a, &b, 1, 1);
	for (int round = 0; round < 2; round++) {
		for (int id = 1; id <= 8; id++)
			post_receive(b, id, 0, 0);
		assert_ok(ibv_modify_srq(options.srq, &attr, IBV_SRQ_LIMIT));
		assert_int_equal(query().srq_limit, 4);
		consume(a, b, 1, 4);
		expect_no_event();
		consume(a, b, 5, 5);
		expect_event(IBV_EVENT_SRQ_LIMIT_REACHED, options.srq);
		assert_int_equal(query().srq_limit, 0);
		consume(a, b, 6, 8);
		expect_no_event();
	}
}

static void empty_queue_makes_the_sender_wait(void)
{
	struct end *a, *b;

	create_pairs(&a, &b, 1, 1);
	fill(a->bytes, LENGTH, 1);
	post(a, IBV_WR_SEND, 1, 0, LENGTH);
	expect_no_completion(a->send_cq);
	post_receive(b, 1, 0, LENGTH);
	expect_done(a, 1);
	expect_received(b, 1, LENGTH);
	expect_payload(b->bytes, LENGTH, 1);
}

static void failed_qp_leaves_the_receives(void)
{
	struct end *senders[2], *receivers[2];

	create_pairs(senders, receivers, 2, 2);
	post_receive(receivers[1], 1, 0, 8);
	end_move(receivers[0], IBV_QPS_ERR);
	expect_event(IBV_EVENT_QP_LAST_WQE_REACHED, receivers[0]->qp);
	expect_no_completion(receivers[0]->recv_cq);
	post(senders[1], IBV_WR_SEND, 1, 0, 8);
	expect_received(receivers[1], 1, 8);
	expect_no_event();
}

static void destroying_a_qp_withdraws_its_events(void)
{
	int fd = device()->context->async_fd;
	struct end *senders[2], *receivers[2];
	struct ibv_async_event event;

	create_pairs(senders, receivers, 2, 1);
	end_move(receivers[0], IBV_QPS_ERR);
	assert_true(readable_within(fd, PATIENCE_MS));
	end_move(receivers[1], IBV_QPS_ERR);
	end_destroy(receivers[0]);
	expect_event(IBV_EVENT_QP_LAST_WQE_REACHED, receivers[1]->qp);
	set_nonblocking(fd);
	assert_int_equal(ibv_get_async_event(device()->context, &event), -1);
	assert_int_equal(errno, EAGAIN);
}

const struct test_case cases[] = {
	CASE(limits, 0),
	CASE(shared_by_several_qps, RC | UD),
	CASE(long_messages_interleave, 0),
	CASE(scatters_to_31_sges, 0),
	CASE(limit_event, 0),
	CASE(empty_queue_makes_the_sender_wait, 0),
	CASE(failed_qp_leaves_the_receives, RC | UD),
	CASE(destroying_a_qp_withdraws_its_events, 0),
	END_OF_CASES,
};
