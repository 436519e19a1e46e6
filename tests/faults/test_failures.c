/*
 * Rules that fail completions, verbs and devices, and that raise events.
 *
 * cases: listed
 * fabric: private
 * variants: default sanitize
 */
#include "rules.h"

/* clang-format off */
#define NAMED(constant) { #constant, constant }
/* clang-format on */

struct named {
	const char *name;
	int value;
};

static void every_status(void)
{
	static const struct named statuses[] = {
		NAMED(IBV_WC_LOC_LEN_ERR),    NAMED(IBV_WC_LOC_QP_OP_ERR),
		NAMED(IBV_WC_LOC_PROT_ERR),   NAMED(IBV_WC_WR_FLUSH_ERR),
		NAMED(IBV_WC_MW_BIND_ERR),    NAMED(IBV_WC_BAD_RESP_ERR),
		NAMED(IBV_WC_LOC_ACCESS_ERR), NAMED(IBV_WC_REM_INV_REQ_ERR),
		NAMED(IBV_WC_REM_ACCESS_ERR), NAMED(IBV_WC_REM_OP_ERR),
		NAMED(IBV_WC_RETRY_EXC_ERR),  NAMED(IBV_WC_RNR_RETRY_EXC_ERR),
		NAMED(IBV_WC_REM_ABORT_ERR),  NAMED(IBV_WC_GENERAL_ERR),
	};

	for (size_t i = 0; i < ARRAY_SIZE(statuses); i++) {
		struct end *a, *b;

		create_pair(&a, &b);
		add_fault("completion %s", statuses[i].name);
		post(a, IBV_WR_RDMA_WRITE, i, 0, 8);
		expect_completion(a->send_cq, i, statuses[i].value);
		assert_int_equal(end_state(a), IBV_QPS_ERR);
	}
	assert_int_equal(counter("hw_counters/req_cqe_error"),
			 ARRAY_SIZE(statuses));
	assert_int_equal(counter("hw_counters/req_remote_access_errors"), 1);
}

/* The first two are still under way when the third is posted. */
static void the_nth_request_fails_in_turn(void)
{
	struct end *a, *b;

	create_pair(&a, &b);
	add_fault("completion retry-exc-err --after 2 --opcode send --qp %u",
		  a->qp->qp_num);
	watch_stderr();
	fill(a->bytes, 8, 1);
	for (int id = 0; id < 4; id++)
		post(a, IBV_WR_SEND, id, 0, 8);
	expect_no_completion(a->send_cq);
	for (int id = 0; id < 4; id++)
		post_receive(b, id, id * 8, 8);
	for (int id = 0; id < 2; id++) {
		expect_done(a, id);
		expect_received(b, id, 8);
	}
	expect_failure(a->send_cq, 2, IBV_WC_RETRY_EXC_ERR,
		       VENDOR_RETRY_EXCEEDED);
	expect_completion(a->send_cq, 3, IBV_WC_WR_FLUSH_ERR);
	expect_no_completion(b->recv_cq);
	assert_true(softhca_spoke());
	assert_int_equal(fault_hits(), 1);
}

static void the_nth_receive_fails(void)
{
	size_t length = form.type == IBV_QPT_UD ? 100 : 50000;
	struct end *a, *b;

	create_pair(&a, &b);
	add_fault("completion LOC_PROT_ERR --opcode recv --after 1");
	exchange(a, b, length);
	post_receive(b, 7, 0, length);
	post(a, IBV_WR_SEND, 8, 0, length);
	expect_completion(b->recv_cq, 7, IBV_WC_LOC_PROT_ERR);
	expect_completion(a->send_cq, 8,
			  form.type == IBV_QPT_RC ? IBV_WC_REM_OP_ERR
						  : IBV_WC_SUCCESS);
}

static void port_events_change_nothing(void)
{
	static const struct named events[] = {
		NAMED(IBV_EVENT_PORT_ERR),	    NAMED(IBV_EVENT_PORT_ERR),
		NAMED(IBV_EVENT_PORT_ACTIVE),	    NAMED(IBV_EVENT_LID_CHANGE),
		NAMED(IBV_EVENT_PKEY_CHANGE),	    NAMED(IBV_EVENT_SM_CHANGE),
		NAMED(IBV_EVENT_CLIENT_REREGISTER), NAMED(IBV_EVENT_GID_CHANGE),
	};
	struct end *a, *b;

	add_fault("event GID_CHANGE");
	create_pair(&a, &b);
	add_fault("event SM_CHANGE --port mlx5_1/1");
	expect_no_event();
	for (size_t i = 0; i < ARRAY_SIZE(events); i++) {
		add_fault("event %s --port mlx5_0/1", events[i].name);
		expect_event(events[i].value, NULL);
	}
	exchange(a, b, 8);
	expect_no_event();
}

static void qp_events(void)
{
	static const struct named events[] = {
		NAMED(IBV_EVENT_QP_FATAL),
		NAMED(IBV_EVENT_QP_REQ_ERR),
		NAMED(IBV_EVENT_QP_ACCESS_ERR),
		/* From here on they are harmless. */
		NAMED(IBV_EVENT_COMM_EST),
		NAMED(IBV_EVENT_SQ_DRAINED),
		NAMED(IBV_EVENT_PATH_MIG),
		NAMED(IBV_EVENT_PATH_MIG_ERR),
		NAMED(IBV_EVENT_QP_LAST_WQE_REACHED),
	};

	for (size_t i = 0; i < ARRAY_SIZE(events); i++) {
		struct end *a, *b;

		create_pair(&a, &b);
		add_fault("event %s --qp %u", events[i].name, a->qp->qp_num);
		expect_event(events[i].value, a->qp);
		assert_int_equal(end_state(a),
				 i < 3 ? IBV_QPS_ERR : IBV_QPS_RTS);
		assert_int_equal(end_state(b), IBV_QPS_RTS);
	}
	expect_no_event();
}

static void queue_events(void)
{
	struct ibv_srq_init_attr attr = { .attr = { .max_wr = 8,
						    .max_sge = 2 } };
	struct end *a = end_create(), *b;

	options.srq = ibv_create_srq(device()->pd, &attr);
	b = end_create();
	connect_pair(a, b);
	add_fault("event SRQ_LIMIT_REACHED");
	expect_event(IBV_EVENT_SRQ_LIMIT_REACHED, options.srq);
	add_fault("event SRQ_ERR");
	expect_event(IBV_EVENT_SRQ_ERR, options.srq);
	expect_event(IBV_EVENT_QP_FATAL, b->qp);
	expect_event(IBV_EVENT_QP_LAST_WQE_REACHED, b->qp);
	add_fault("event CQ_ERR --opcode write");
	expect_no_event();
	post(a, IBV_WR_RDMA_WRITE, 1, 0, 8);
	expect_event(IBV_EVENT_CQ_ERR, a->send_cq);
	expect_event(IBV_EVENT_QP_FATAL, a->qp);
	assert_int_equal(end_state(a), IBV_QPS_ERR);
}

static void expect_dead_device(struct end *end)
{
	expect_event(IBV_EVENT_DEVICE_FATAL, NULL);
	expect_completion(end->recv_cq, 9, IBV_WC_WR_FLUSH_ERR);
	assert_refused(ibv_alloc_pd(device()->context), EIO);
}

static void stand_by(struct peer *parent)
{
	struct end *end = connect_to(parent);

	post_receive(end, 9, 0, 8);
	meet(parent);
	expect_dead_device(end);
}

/* A request sets it off, and it takes every process on the port. */
static void fatal_after_some_requests(void)
{
	struct peer peer = peer_start(SAME_HOST, stand_by);
	struct end *end = connect_to(&peer);

	add_fault("fatal --after 2");
	post_receive(end, 9, 0, 8);
	meet(&peer);
	for (int id = 0; id < 3; id++) {
		post(end, IBV_WR_RDMA_WRITE, id, 0, 8);
		expect_completion(end->send_cq, id,
				  id < 2 ? IBV_WC_SUCCESS
					 : IBV_WC_WR_FLUSH_ERR);
	}
	expect_dead_device(end);
	peer_finish(&peer);
}

static void a_failed_device_can_be_opened_again(void)
{
	struct end *a, *b;

	create_pair(&a, &b);
	post_receive(b, 9, 0, 8);
	add_fault("fatal --port %s/1", form.roce ? "mlx5_0" : "mlx5_1");
	expect_no_event();
	add_fault("fatal");
	assert_refused(ibv_alloc_pd(device()->context), EIO);
	expect_dead_device(b);
	close_everything();
	create_pair(&a, &b);
	exchange(a, b, 8);
}

static void the_nth_call_fails(void)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_ERR };
	struct end *end = end_create();
	struct ibv_pd *pd = device()->pd;

	add_fault("verb ibv_reg_mr --after 2");
	add_fault("verb create_cq EAGAIN --count 2");
	add_fault("verb modify_qp EINVAL");
	for (int i = 0; i < 4; i++)
		if (i == 2)
			assert_refused(ibv_reg_mr(pd, end->bytes, 8, 0),
				       ENOMEM);
		else
			assert_ok(
				ibv_dereg_mr(ibv_reg_mr(pd, end->bytes, 8, 0)));
	for (int i = 0; i < 2; i++)
		assert_refused(ibv_create_cq(pd->context, 1, NULL, NULL, 0),
			       EAGAIN);
	assert_ok(ibv_destroy_cq(ibv_create_cq(pd->context, 1, NULL, NULL, 0)));
	assert_int_equal(ibv_modify_qp(end->qp, &attr, IBV_QP_STATE), EINVAL);
	assert_int_equal(end_state(end), IBV_QPS_RESET);
	assert_int_equal(fault_hits(), 1);
}

static void a_failed_post_posts_nothing(void)
{
	struct ibv_recv_wr receive = { .wr_id = 5 }, *bad = NULL;
	struct request request;
	struct end *a, *b;

	create_pair(&a, &b);
	add_fault("verb post_send");
	add_fault("verb post_recv EINVAL");
	request_init(&request, a, IBV_WR_SEND, 5, 0, 8);
	assert_int_equal(try_post(a, &request), ENOMEM);
	assert_int_equal(ibv_post_recv(b->qp, &receive, &bad), EINVAL);
	assert_ptr_equal(bad, &receive);
	exchange(a, b, 8);
	expect_no_completion(a->send_cq);
}

const struct test_case cases[] = {
	CASE(every_status, IB_ONLY),
	CASE(the_nth_request_fails_in_turn, IB_ONLY),
	CASE(the_nth_receive_fails, ANY_TRANSPORT | IB_ONLY),
	CASE(port_events_change_nothing, IB_ONLY),
	CASE(qp_events, IB_ONLY),
	CASE(queue_events, IB_ONLY),
	CASE(fatal_after_some_requests, IB_ONLY),
	CASE(a_failed_device_can_be_opened_again, 0),
	CASE(the_nth_call_fails, IB_ONLY),
	CASE(a_failed_post_posts_nothing, BOTH_APIS | IB_ONLY),
	END_OF_CASES,
};
