/*
 * Creating queue pairs, and their state machine.
 *
 * cases: listed
 * fabric: private
 */
#include "harness.h"

#define VENDOR_FLUSH_BY_PROGRAM 0xf5
/* IBV_QP_STATE to IBV_QP_DEST_QPN. */
#define MASK_BITS 21

static const enum ibv_qp_state steps[] = { IBV_QPS_INIT, IBV_QPS_RTR,
					   IBV_QPS_RTS };

static int try_capacity(struct end *end, struct ibv_qp_cap cap)
{
	struct ibv_qp_init_attr attr = { .send_cq = end->send_cq,
					 .recv_cq = end->recv_cq,
					 .cap = cap,
					 .qp_type = form.type };
	struct ibv_qp *qp = ibv_create_qp(device()->pd, &attr);

	return qp ? ibv_destroy_qp(qp) : errno;
}

static int try_flags(struct end *end, uint32_t flags)
{
	struct ibv_qp_init_attr_ex attr = {
		.send_cq = end->send_cq,
		.recv_cq = end->recv_cq,
		.qp_type = form.type,
		.comp_mask =
			IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_CREATE_FLAGS,
		.pd = device()->pd,
		.create_flags = flags,
	};
	struct ibv_qp *qp = ibv_create_qp_ex(device()->context, &attr);

	return qp ? ibv_destroy_qp(qp) : errno;
}

static void creation_flags(void)
{
	struct end *end = end_create();

	assert_int_equal(try_flags(end, IBV_QP_CREATE_BLOCK_SELF_MCAST_LB),
			 form.type == IBV_QPT_UD ? 0 : EINVAL);
	assert_int_equal(try_flags(end, IBV_QP_CREATE_CVLAN_STRIPPING), EINVAL);
}

static void capacities(void)
{
	static const struct {
		struct ibv_qp_cap cap;
		int error;
	} rows[] = {
		{ { 8192, 32768, 1, 1, 0 }, 0 },
		{ { 1, 1, MAX_SGE, MAX_SGE, 800 }, 0 },
		{ { 1, 0, 1, 0, 0 }, 0 },
		{ { 0, 1, 0, 1, 0 }, 0 },
		{ { 32769, 1, 1, 1, 0 }, EINVAL },
		{ { 1, 32769, 1, 1, 0 }, EINVAL },
		{ { 1, 1, 64, 1, 0 }, EINVAL },
		{ { 1, 1, 1, 33, 0 }, EINVAL },
		{ { 1, 1, 1, 1, 1024 }, EINVAL },
	};
	struct end *end = end_create();

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		note("row %zu", i);
		assert_int_equal(try_capacity(end, rows[i].cap), rows[i].error);
	}
}

/* What the specification allows in a step, beyond what it requires. */
static int optional_mask(enum ibv_qp_state state)
{
	int mask = form.type == IBV_QPT_UD
			   ? IBV_QP_QKEY
			   : IBV_QP_ACCESS_FLAGS | IBV_QP_ALT_PATH;

	if (state == IBV_QPS_INIT)
		return 0;
	if (state == IBV_QPS_RTR)
		return mask | IBV_QP_PKEY_INDEX;
	if (form.type != IBV_QPT_UD)
		mask |= IBV_QP_PATH_MIG_STATE;
	if (form.type == IBV_QPT_RC)
		mask |= IBV_QP_MIN_RNR_TIMER;
	return mask | IBV_QP_CUR_STATE;
}

/* Leave out each required attribute, and add each forbidden one. */
static void attribute_masks(void)
{
	const int unsupported = IBV_QP_ALT_PATH | IBV_QP_PATH_MIG_STATE;
	struct end *end = end_create();
	struct ibv_qp_attr attr;

	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		enum ibv_qp_state before = end_state(end);
		int mask = step_attributes(end, steps[i], &attr);
		int optional = optional_mask(steps[i]);

		attr.cur_qp_state = before;
		for (int bit = 2; bit < 1 << MASK_BITS; bit <<= 1) {
			note("to state %d, attribute %#x", steps[i], bit);
			if (bit & optional)
				continue;
			assert_int_equal(
				ibv_modify_qp(end->qp, &attr, mask ^ bit),
				EINVAL);
			assert_int_equal(end_state(end), before);
		}
		assert_ok(ibv_modify_qp(end->qp, &attr,
					mask | (optional & ~unsupported)));
		assert_int_equal(end_state(end), steps[i]);
	}
}

static void bring_to(struct end *end, enum ibv_qp_state state)
{
	end_move(end, IBV_QPS_RESET);
	for (size_t i = 0; i < ARRAY_SIZE(steps) && steps[i] <= state; i++)
		end_step(end, steps[i]);
	if (state > IBV_QPS_RTS)
		end_move(end, state);
}

static void transitions(void)
{
	/* By the state before; columns are RESET INIT RTR RTS SQD SQE ERR. */
	static const char *const legal[] = {
		[IBV_QPS_RESET] = "yy.....", [IBV_QPS_INIT] = "yyy...y",
		[IBV_QPS_RTR] = "y..y..y",   [IBV_QPS_RTS] = "y..yy.y",
		[IBV_QPS_SQD] = "y..yy.y",   [IBV_QPS_ERR] = "y.....y",
	};
	struct end *end = end_create();
	struct ibv_qp_attr attr;

	for (int from = 0; from <= IBV_QPS_ERR; from++) {
		for (int to = 0; legal[from] && to <= IBV_QPS_ERR; to++) {
			bool is_legal = legal[from][to] == 'y';
			int mask = step_attributes(end, to, &attr);

			note("from state %d to %d", from, to);
			if (to == IBV_QPS_RESET || to > IBV_QPS_RTS ||
			    (is_legal && to != from + 1))
				mask = IBV_QP_STATE;
			bring_to(end, from);
			assert_int_equal(ibv_modify_qp(end->qp, &attr, mask),
					 is_legal ? 0 : EINVAL);
			assert_int_equal(end_state(end), is_legal ? to : from);
		}
	}
}

static void bad_values(void)
{
#define VALUE(state, field, value, flags)                                      \
	{                                                                      \
#field, IBV_QPS_##state, offsetof(struct ibv_qp_attr, field),  \
			value, flags                                           \
	}
	/* Each field is one byte, or little-endian and small. */
	static const struct {
		const char *name;
		enum ibv_qp_state state;
		size_t offset;
		uint8_t value;
		unsigned int flags;
	} rows[] = {
		VALUE(INIT, port_num, 0, 0),
		VALUE(INIT, port_num, 2, 0),
		VALUE(INIT, pkey_index, 200, 0),
		VALUE(RTR, path_mtu, 0, 0),
		VALUE(RTR, path_mtu, IBV_MTU_4096 + 1, 0),
		VALUE(RTR, max_dest_rd_atomic, 17, 0),
		VALUE(RTR, ah_attr.port_num, 2, 0),
		VALUE(RTR, ah_attr.static_rate, 1, 0),
		VALUE(RTR, ah_attr.static_rate, 100, 0),
		VALUE(RTR, ah_attr.is_global, 0, ROCE_ONLY),
		VALUE(RTS, max_rd_atomic, 17, 0),
	};
	struct end *end = end_create();
	struct ibv_qp_attr attr;

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		int mask = step_attributes(end, rows[i].state, &attr);

		if (rows[i].flags == ROCE_ONLY && !form.roce)
			continue;
		note("%s = %d", rows[i].name, rows[i].value);
		bring_to(end, rows[i].state - 1);
		((uint8_t *)&attr)[rows[i].offset] = rows[i].value;
		assert_int_equal(ibv_modify_qp(end->qp, &attr, mask), EINVAL);
		assert_int_equal(end_state(end), rows[i].state - 1);
	}
}

static void unused_source_gid_is_refused(void)
{
	struct end *end = end_create();
	struct ibv_qp_attr attr;
	int mask = step_attributes(end, IBV_QPS_RTR, &attr);

	end_step(end, IBV_QPS_INIT);
	attr.ah_attr.grh.sgid_index = 7;
	assert_int_not_equal(ibv_modify_qp(end->qp, &attr, mask), 0);
	assert_int_equal(end_state(end), IBV_QPS_INIT);
}

static void query(void)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;
	struct end *a, *b;

	options.retry_count = 5;
	options.rnr_retry = 3;
	options.read_depth = 4;
	options.access = IBV_ACCESS_REMOTE_WRITE;
	options.signal_all = options.global = true;
	a = end_create();
	options.psn = 77;
	b = end_create();
	connect_pair(a, b);
	assert_ok(ibv_query_qp(a->qp, &attr, (1 << MASK_BITS) - 1, &init));
	assert_int_equal(attr.qp_state, IBV_QPS_RTS);
	assert_int_equal(attr.port_num, PORT);
	assert_int_equal(attr.sq_psn, a->local.psn);
	assert_int_equal(init.qp_type, form.type);
	assert_true(init.sq_sig_all);
	assert_true(attr.cap.max_recv_wr >= options.cap.max_recv_wr);
	if (form.type == IBV_QPT_UD) {
		assert_int_equal(attr.qkey, QKEY);
		return;
	}
	assert_int_equal(attr.rq_psn, b->local.psn);
	assert_int_equal(attr.dest_qp_num, b->local.qpn);
	assert_int_equal(attr.path_mtu, options.mtu);
	assert_int_equal(attr.qp_access_flags & REMOTE_ACCESS, options.access);
	assert_true(form.roce || attr.ah_attr.dlid == b->local.lid);
	assert_int_equal(attr.ah_attr.grh.sgid_index, device()->gid_index);
	assert_memory_equal(&attr.ah_attr.grh.dgid, &b->local.gid, 16);
	if (form.type == IBV_QPT_UC)
		return;
	assert_int_equal(attr.timeout, options.timeout);
	assert_int_equal(attr.retry_cnt, options.retry_count);
	assert_int_equal(attr.rnr_retry, options.rnr_retry);
	assert_int_equal(attr.min_rnr_timer, options.rnr_timer);
	assert_int_equal(attr.max_rd_atomic, options.read_depth);
	assert_int_equal(attr.max_dest_rd_atomic, options.read_depth);
}

static void receives_start_in_rtr(void)
{
	struct end *a = end_create(), *b = end_create();

	end_connect(a, &b->local);
	b->remote = a->local;
	end_step(b, IBV_QPS_INIT);
	post_receive(b, 1, 0, 8);
	post_receive(b, 2, 0, 8);
	end_step(b, IBV_QPS_RTR);
	for (int id = 1; id <= 2; id++) {
		post(a, IBV_WR_SEND, id, 0, 8);
		expect_received(b, id, 8);
	}
	if (form.type != IBV_QPT_UD)
		expect_event(IBV_EVENT_COMM_EST, b->qp);
	expect_no_event();
}

static void error_state_flushes_in_order(void)
{
	struct end *a, *b;

	create_pair(&a, &b);
	/* With no receive at `b`, these stay pending. */
	for (int id = 0; id < 10; id++) {
		post(a, IBV_WR_SEND, id, 0, 8);
		post_receive(a, id, 0, 8);
	}
	expect_no_completion(a->send_cq);
	end_move(a, IBV_QPS_ERR);
	post(a, IBV_WR_SEND, 10, 0, 8);
	post_receive(a, 10, 0, 8);
	for (int id = 0; id <= 10; id++) {
		expect_failure(a->send_cq, id, IBV_WC_WR_FLUSH_ERR,
			       id ? ANY_VENDOR_ERROR : VENDOR_FLUSH_BY_PROGRAM);
		expect_completion(a->recv_cq, id, IBV_WC_WR_FLUSH_ERR);
	}
	/* Nothing but the poll can tell the adapter about this one. */
	post_receive(a, 11, 0, 8);
	expect_completion(a->recv_cq, 11, IBV_WC_WR_FLUSH_ERR);
	assert_int_equal(end_state(b), IBV_QPS_RTS);
	expect_no_event();
}

static void reset_and_reuse(void)
{
	struct end *ends[3] = { end_create(), end_create(), end_create() };

	for (int round = 0; round < 9; round++) {
		struct end *a = ends[round % 3], *b = ends[(round + 1) % 3];

		a->local.psn += 1000;
		connect_pair(a, b);
		for (int i = 0; i <= round; i++) {
			exchange(a, b, 1000);
			exchange(b, a, 10);
		}
		/* A reset discards these without a completion. */
		post_receive(a, 1, 0, 8);
		post_receive(b, 1, 0, 8);
		if (round % 2)
			end_move(a, IBV_QPS_ERR);
		end_move(a, IBV_QPS_RESET);
		end_move(b, IBV_QPS_RESET);
	}
}

static void drain(struct end *end)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_SQD,
				    .en_sqd_async_notify = 1 };

	assert_ok(ibv_modify_qp(end->qp, &attr,
				IBV_QP_STATE | IBV_QP_EN_SQD_ASYNC_NOTIFY));
}

static void sqd_holds_sends(void)
{
	struct end *a, *b;

	create_pair(&a, &b);
	drain(a);
	expect_event(IBV_EVENT_SQ_DRAINED, a->qp);
	exchange(b, a, 100);
	post_receive(b, 1, 0, 8);
	post(a, IBV_WR_SEND, 1, 0, 8);
	expect_no_completion(b->recv_cq);
	end_move(a, IBV_QPS_RTS);
	expect_done(a, 1);
	expect_received(b, 1, 8);

	end_move(a, IBV_QPS_SQD);
	expect_no_event();
}

static void sqd_waits_for_what_has_started(void)
{
	struct end *a, *b;

	create_pair(&a, &b);
	post(a, IBV_WR_SEND, 1, 0, 8);
	WAIT_UNTIL(counter("hw_counters/out_of_buffer"));
	drain(a);
	expect_no_event();
	post_receive(b, 1, 0, 8);
	expect_event(IBV_EVENT_SQ_DRAINED, a->qp);
	expect_done(a, 1);
}

static void sqe_stops_only_sends(void)
{
	struct request request;
	struct end *a, *b;

	create_pair(&a, &b);
	request_init(&request, a, IBV_WR_SEND, 1, options.size, 8);
	post_request(a, &request);
	expect_completion(a->send_cq, 1, IBV_WC_LOC_PROT_ERR);
	assert_int_equal(end_state(a), IBV_QPS_SQE);
	exchange(b, a, 100);
	end_move(a, IBV_QPS_RTS);
	exchange(a, b, 100);
}

static void talks_to_itself(void)
{
	struct end *end = end_create();

	end_connect(end, &end->local);
	fill(end->bytes, KIB, 1);
	post_receive(end, 1, 2 * KIB, KIB);
	post(end, IBV_WR_SEND, 1, 0, KIB);
	expect_done(end, 1);
	expect_received(end, 1, KIB);
	expect_payload(end->bytes + 2 * KIB, KIB, 1);
}

const struct test_case cases[] = {
	CASE(capacities, ANY_TRANSPORT),
	CASE(creation_flags, ANY_TRANSPORT | IB_ONLY),
	CASE(attribute_masks, ANY_TRANSPORT),
	CASE(transitions, ANY_TRANSPORT),
	CASE(bad_values, 0),
	CASE(unused_source_gid_is_refused, ROCE_ONLY),
	CASE(query, ANY_TRANSPORT),
	CASE(receives_start_in_rtr, ANY_TRANSPORT),
	CASE(error_state_flushes_in_order, BOTH_APIS),
	CASE(reset_and_reuse, ANY_TRANSPORT | BOTH_APIS),
	CASE(sqd_holds_sends, ANY_TRANSPORT),
	CASE(sqd_waits_for_what_has_started, 0),
	CASE(sqe_stops_only_sends, UC | UD),
	CASE(talks_to_itself, ANY_TRANSPORT),
	END_OF_CASES,
};
