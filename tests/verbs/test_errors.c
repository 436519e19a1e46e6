/*
 * Requests that fail: statuses, states, flushes, events and the diagnosis.
 *
 * cases: listed
 * fabric: private
 */
#include "harness.h"

#define LENGTH 64
#define NO_EVENT (-1)
#define BAD_KEY_BITS 0x550000

/* `a` sends `request` to `b`, whose first receive is `receive`. */
struct scene {
	struct end *a, *b;
	struct request request;
	struct ibv_sge receive;
	struct ibv_pd *other_pd;
	struct buffer *in_other_pd;
};

static void aim_at_buffer(struct scene *scene, ptrdiff_t offset)
{
	request_aim(&scene->request, scene->b->local.memory + offset,
		    scene->b->buffer->mr->rkey);
}

static struct buffer *buffer_in_other_pd(struct scene *scene)
{
	scene->other_pd = ibv_alloc_pd(device()->context);
	scene->in_other_pd = buffer_create(LENGTH, FULL_ACCESS);
	buffer_register(scene->in_other_pd, scene->other_pd, FULL_ACCESS);
	return scene->in_other_pd;
}

static void unknown_lkey(struct scene *scene)
{
	scene->request.sge[0].lkey ^= BAD_KEY_BITS;
}

static void stale_lkey(struct scene *scene)
{
	buffer_register(scene->a->buffer, device()->pd, FULL_ACCESS);
}

static void foreign_lkey(struct scene *scene)
{
	scene->request.sge[0] = sge_in(buffer_in_other_pd(scene), 0, LENGTH);
}

static void second_sge_unknown(struct scene *scene)
{
	scene->request.sge[1] = scene->request.sge[0];
	scene->request.sge[1].lkey ^= BAD_KEY_BITS;
	scene->request.wr.num_sge = 2;
}

static void sge_past_end(struct scene *scene)
{
	scene->request.sge[0].addr += options.size - LENGTH + 1;
}

static void sge_before_start(struct scene *scene)
{
	scene->request.sge[0].addr--;
}

static void sge_wraps(struct scene *scene)
{
	scene->request.sge[0].addr = UINT64_MAX - 7;
}

static void no_local_write(struct scene *scene)
{
	scene->request.sge[0] =
		sge_in(buffer_create(LENGTH, 0), 0, scene->request.sge->length);
}

static void above_one_gibibyte(struct scene *scene)
{
	const size_t piece = GIB / 16;
	struct buffer *buffer = buffer_create(piece, 0);

	for (int i = 0; i <= 16; i++)
		scene->request.sge[i] = sge_in(buffer, 0, i < 16 ? piece : 1);
	scene->request.wr.num_sge = 17;
}

static void above_mtu(struct scene *scene)
{
	scene->request.sge[0].length = port_mtu() + 1;
}

static void unknown_rkey(struct scene *scene)
{
	request_aim(&scene->request, scene->b->local.memory,
		    scene->b->local.rkey ^ BAD_KEY_BITS);
}

static void stale_rkey(struct scene *scene)
{
	buffer_register(scene->b->buffer, device()->pd, FULL_ACCESS);
	scene->a->remote.rkey = scene->b->buffer->mr->rkey;
	scene->receive.lkey = scene->b->buffer->mr->lkey;
}

static void foreign_rkey(struct scene *scene)
{
	struct buffer *buffer = buffer_in_other_pd(scene);

	request_aim(&scene->request, (uintptr_t)buffer->bytes,
		    buffer->mr->rkey);
}

static void range_past_end(struct scene *scene)
{
	aim_at_buffer(scene, options.size - scene->request.sge->length + 8);
}

static void range_before_start(struct scene *scene)
{
	aim_at_buffer(scene, -8);
}

static void range_wraps(struct scene *scene)
{
	request_aim(&scene->request, UINT64_MAX - 7, scene->b->local.rkey);
}

static unsigned int all_but_the_right_needed(const struct scene *scene)
{
	enum ibv_wr_opcode opcode = scene->request.wr.opcode;

	if (is_atomic(opcode))
		return FULL_ACCESS & ~IBV_ACCESS_REMOTE_ATOMIC;
	return FULL_ACCESS &
	       ~(opcode == IBV_WR_RDMA_READ ? IBV_ACCESS_REMOTE_READ
					    : IBV_ACCESS_REMOTE_WRITE);
}

static void region_lacks_right(struct scene *scene)
{
	buffer_register(scene->b->buffer, device()->pd,
			all_but_the_right_needed(scene));
	scene->receive.lkey = scene->b->buffer->mr->lkey;
	aim_at_buffer(scene, 0);
}

static void qp_lacks_right(struct scene *scene)
{
	struct ibv_qp_attr attr = { .qp_access_flags =
					    all_but_the_right_needed(scene) };

	assert_ok(ibv_modify_qp(scene->b->qp, &attr, IBV_QP_ACCESS_FLAGS));
}

static void misaligned(struct scene *scene)
{
	aim_at_buffer(scene, 4);
}

static void receive_too_small(struct scene *scene)
{
	scene->receive.length = LENGTH - 1;
}

static void receive_lkey_unknown(struct scene *scene)
{
	scene->receive.lkey ^= BAD_KEY_BITS;
}

static void receive_read_only(struct scene *scene)
{
	scene->receive = sge_in(buffer_create(KIB, 0), 0, KIB);
}

static void receive_past_end(struct scene *scene)
{
	scene->receive.addr += options.size - 8;
}

static void nothing(struct scene *scene)
{
}

struct outcome {
	enum ibv_wc_status status;
	uint32_t vendor_error;
};

struct mistake {
	struct row row;
	enum ibv_wr_opcode opcode;
	void (*make)(struct scene *scene);
	struct outcome requester;
	/* At the responder: an event, or else the receive's outcome. */
	int event;
	struct outcome receive;
};

/* clang-format off */
#define SEND IBV_WR_SEND
#define WRITE IBV_WR_RDMA_WRITE
#define READ IBV_WR_RDMA_READ
#define ADD IBV_WR_ATOMIC_FETCH_AND_ADD
#define SWAP IBV_WR_ATOMIC_CMP_AND_SWP
#define MISTAKE(op, make, transports, outcome) \
	{ { #op "_" #make, transports }, op, make, outcome }

#define LOCAL(status, vendor) { status, vendor }, NO_EVENT, { 0, 0 }
#define PROTECTION(vendor) LOCAL(IBV_WC_LOC_PROT_ERR, vendor)
#define TOO_LONG LOCAL(IBV_WC_LOC_LEN_ERR, ANY_VENDOR_ERROR)
#define BAD_OPERATION LOCAL(IBV_WC_LOC_QP_OP_ERR, ANY_VENDOR_ERROR)
#define ACCESS { IBV_WC_REM_ACCESS_ERR, VENDOR_REMOTE_ACCESS }, \
	IBV_EVENT_QP_ACCESS_ERR, { 0, 0 }
#define INVALID { IBV_WC_REM_INV_REQ_ERR, 0x8a }, IBV_EVENT_QP_REQ_ERR, { 0, 0 }
#define RECEIVE_LENGTH { IBV_WC_REM_INV_REQ_ERR, 0x8a }, NO_EVENT, \
	{ IBV_WC_LOC_LEN_ERR, ANY_VENDOR_ERROR }
#define RECEIVE_PROTECTION(vendor) { IBV_WC_REM_OP_ERR, 0x89 }, NO_EVENT, \
	{ IBV_WC_LOC_PROT_ERR, vendor }
/* clang-format on */

static const struct mistake local_mistakes[] = {
	MISTAKE(SEND, unknown_lkey, ANY_TRANSPORT | BOTH_APIS,
		PROTECTION(0x52)),
	MISTAKE(WRITE, unknown_lkey, RC | UC, PROTECTION(0x52)),
	MISTAKE(READ, unknown_lkey, RC, PROTECTION(ANY_VENDOR_ERROR)),
	MISTAKE(SEND, stale_lkey, RC, PROTECTION(0x52)),
	MISTAKE(SEND, foreign_lkey, RC, PROTECTION(ANY_VENDOR_ERROR)),
	MISTAKE(SEND, second_sge_unknown, RC, PROTECTION(0x52)),
	MISTAKE(SEND, sge_past_end, ANY_TRANSPORT, PROTECTION(0x53)),
	MISTAKE(WRITE, sge_before_start, RC, PROTECTION(0x53)),
	MISTAKE(WRITE, sge_wraps, RC, PROTECTION(0x53)),
	MISTAKE(READ, sge_past_end, RC, PROTECTION(ANY_VENDOR_ERROR)),
	MISTAKE(READ, no_local_write, RC, PROTECTION(0x33)),
	MISTAKE(SEND, above_one_gibibyte, RC, TOO_LONG),
	MISTAKE(SEND, above_mtu, UD, TOO_LONG),
	MISTAKE(READ, nothing, UC, BAD_OPERATION),
	MISTAKE(WRITE, nothing, UD, BAD_OPERATION),
};

static const struct mistake remote_mistakes[] = {
	MISTAKE(WRITE, unknown_rkey, BOTH_APIS, ACCESS),
	MISTAKE(READ, unknown_rkey, 0, ACCESS),
	MISTAKE(ADD, unknown_rkey, 0, ACCESS),
	MISTAKE(WRITE, stale_rkey, 0, ACCESS),
	MISTAKE(WRITE, foreign_rkey, 0, ACCESS),
	MISTAKE(READ, foreign_rkey, 0, ACCESS),
	MISTAKE(WRITE, range_past_end, 0, ACCESS),
	MISTAKE(READ, range_past_end, 0, ACCESS),
	MISTAKE(SWAP, range_past_end, 0, ACCESS),
	MISTAKE(WRITE, range_before_start, 0, ACCESS),
	MISTAKE(WRITE, range_wraps, 0, ACCESS),
	MISTAKE(READ, range_wraps, 0, ACCESS),
	MISTAKE(WRITE, region_lacks_right, 0, ACCESS),
	MISTAKE(READ, region_lacks_right, 0, ACCESS),
	MISTAKE(ADD, region_lacks_right, 0, ACCESS),
	MISTAKE(WRITE, qp_lacks_right, 0, INVALID),
	MISTAKE(READ, qp_lacks_right, 0, INVALID),
	MISTAKE(SWAP, qp_lacks_right, 0, INVALID),
	MISTAKE(ADD, misaligned, 0, INVALID),
	MISTAKE(SWAP, misaligned, 0, INVALID),
	MISTAKE(SEND, receive_too_small, 0, RECEIVE_LENGTH),
	MISTAKE(SEND, receive_lkey_unknown, 0, RECEIVE_PROTECTION(0x32)),
	MISTAKE(SEND, receive_read_only, 0,
		RECEIVE_PROTECTION(ANY_VENDOR_ERROR)),
	MISTAKE(SEND, receive_past_end, 0,
		RECEIVE_PROTECTION(ANY_VENDOR_ERROR)),
};

/* On UC and UD, the sender does not hear of these. */
static const struct mistake unheard_mistakes[] = {
	MISTAKE(WRITE, unknown_rkey, UC, ACCESS),
	MISTAKE(WRITE, range_past_end, UC, ACCESS),
	MISTAKE(WRITE, region_lacks_right, UC, ACCESS),
	MISTAKE(WRITE, qp_lacks_right, UC, INVALID),
	MISTAKE(SEND, receive_too_small, UC | UD, RECEIVE_LENGTH),
	MISTAKE(SEND, receive_lkey_unknown, UC | UD, RECEIVE_PROTECTION(0x32)),
};

/* Each end gets receives 10 and 11. The bad request, 1, is not posted yet. */
static void set_scene(struct scene *scene)
{
	const struct mistake *mistake = form.row;

	options.cap.max_send_sge = MAX_SGE;
	*scene = (struct scene){ 0 };
	create_pair(&scene->a, &scene->b);
	/* What has worked once may be cached. */
	exchange(scene->a, scene->b, LENGTH);
	wipe(scene->b->bytes, LENGTH);

	request_init(&scene->request, scene->a, mistake->opcode, 1, 0,
		     is_atomic(mistake->opcode) ? 8 : LENGTH);
	scene->receive = sge_in(scene->b->buffer, 0, KIB);
	mistake->make(scene);
	post_scatter(scene->b, 10, &scene->receive, 1);
	post_receive(scene->b, 11, 0, KIB);
	post_receive(scene->a, 10, 0, KIB);
	post_receive(scene->a, 11, 0, KIB);
}

static void clear_scene(struct scene *scene)
{
	expect_no_event();
	if (!scene->other_pd)
		return;
	expect_blank(scene->in_other_pd->bytes, LENGTH);
	buffer_deregister(scene->in_other_pd);
	assert_ok(ibv_dealloc_pd(scene->other_pd));
}

static void expect_flushed(struct ibv_cq *cq, uint64_t first, uint64_t last)
{
	for (uint64_t id = first; id <= last; id++)
		expect_failure(cq, id, IBV_WC_WR_FLUSH_ERR,
			       VENDOR_FLUSH_AFTER_ERROR);
}

/* A failure completes even when unsignalled, and so does all that follows. */
static void fail_and_flush(struct scene *scene)
{
	const struct mistake *mistake = form.row;
	struct end *a = scene->a;
	struct request follower;

	watch_stderr();
	scene->request.wr.send_flags = 0;
	post_request(a, &scene->request);
	request_init(&follower, a, IBV_WR_SEND, 2, 0, LENGTH);
	follower.wr.send_flags = IBV_SEND_FENCE;
	post_request(a, &follower);
	expect_failure(a->send_cq, 1, mistake->requester.status,
		       mistake->requester.vendor_error);
	post(a, IBV_WR_SEND, 3, 0, LENGTH);
	expect_flushed(a->send_cq, 2, 3);
	assert_true(softhca_spoke());

	if (form.type != IBV_QPT_RC) {
		assert_int_equal(end_state(a), IBV_QPS_SQE);
		return;
	}
	assert_int_equal(end_state(a), IBV_QPS_ERR);
	expect_flushed(a->recv_cq, 10, 11);
}

static void local(void)
{
	struct scene scene;

	set_scene(&scene);
	fail_and_flush(&scene);
	expect_no_completion(scene.b->recv_cq);
	assert_int_equal(end_state(scene.b), IBV_QPS_RTS);
	expect_blank(scene.b->bytes, options.size);
	clear_scene(&scene);
}

static void remote(void)
{
	const struct mistake *mistake = form.row;
	struct scene scene;
	struct end *b;

	set_scene(&scene);
	b = scene.b;
	fill(scene.a->bytes, KIB, 1);
	fail_and_flush(&scene);
	expect_payload(scene.a->bytes, KIB, 1);
	if (mistake->event == NO_EVENT) {
		expect_failure(b->recv_cq, 10, mistake->receive.status,
			       mistake->receive.vendor_error);
		expect_flushed(b->recv_cq, 11, 11);
		expect_blank(b->bytes + LENGTH - 1, KIB);
	} else {
		expect_event(mistake->event, b->qp);
		expect_flushed(b->recv_cq, 10, 11);
		expect_blank(b->bytes, options.size);
	}
	assert_int_equal(end_state(b), IBV_QPS_ERR);
	clear_scene(&scene);
}

static void unheard(void)
{
	const struct mistake *mistake = form.row;
	struct scene scene;

	set_scene(&scene);
	post_request(scene.a, &scene.request);
	expect_done(scene.a, 1);
	if (mistake->event == NO_EVENT) {
		expect_failure(scene.b->recv_cq, 10, mistake->receive.status,
			       mistake->receive.vendor_error);
	} else {
		post(scene.a, IBV_WR_SEND, 2, 0, 0);
		expect_done(scene.a, 2);
		expect_received(scene.b, 10, 0);
		expect_blank(scene.b->bytes, options.size);
		assert_int_equal(end_state(scene.b), IBV_QPS_RTS);
	}
	assert_int_equal(end_state(scene.a), IBV_QPS_RTS);
	clear_scene(&scene);
}

static void fail_in_mid_chain(bool locally)
{
	struct request requests[9];
	struct end *a, *b;

	create_pair(&a, &b);
	fill(a->bytes, options.size, 1);
	for (size_t i = 0; i < ARRAY_SIZE(requests); i++) {
		request_init(&requests[i], a, WRITE, i, i * 5000, 5000);
		if (i)
			requests[i - 1].wr.next = &requests[i].wr;
	}
	if (locally)
		requests[5].sge[0].lkey ^= BAD_KEY_BITS;
	else
		requests[5].wr.wr.rdma.rkey ^= BAD_KEY_BITS;
	post_request(a, requests);
	for (int i = 0; i < 5; i++)
		expect_done(a, i);
	expect_completion(a->send_cq, 5,
			  locally ? IBV_WC_LOC_PROT_ERR
				  : IBV_WC_REM_ACCESS_ERR);
	expect_flushed(a->send_cq, 6, 8);
	expect_filled(b->bytes, 25000, 1);
	expect_blank(b->bytes + 25000, options.size - 25000);
}

static void local_failure_in_a_chain(void)
{
	fail_in_mid_chain(true);
}

static void remote_failure_in_a_chain(void)
{
	fail_in_mid_chain(false);
}

/* The harness checks the page after the region. */
static void long_write_stops_at_the_end(void)
{
	struct request request;
	struct end *a, *b;

	create_pair(&a, &b);
	fill(a->bytes, options.size, 1);
	request_init(&request, a, WRITE, 1, 0, options.size);
	request.wr.wr.rdma.remote_addr += 100;
	post_request(a, &request);
	expect_failure(a->send_cq, 1, IBV_WC_REM_ACCESS_ERR,
		       VENDOR_REMOTE_ACCESS);
	expect_blank(b->bytes, 100);
}

static void long_send_stops_at_the_end(void)
{
	struct end *a, *b;

	create_pair(&a, &b);
	fill(a->bytes, options.size, 1);
	post_receive(b, 1, 0, 40001);
	post(a, SEND, 1, 0, options.size);
	expect_completion(b->recv_cq, 1, IBV_WC_LOC_LEN_ERR);
	expect_completion(a->send_cq, 1, IBV_WC_REM_INV_REQ_ERR);
	expect_blank(b->bytes + 40001, options.size - 40001);
}

static void empty_rdma_checks_no_key(void)
{
	static const enum ibv_wr_opcode opcodes[] = {
		WRITE, READ, IBV_WR_RDMA_WRITE_WITH_IMM
	};
	struct end *a, *b;

	create_pair(&a, &b);
	a->remote.memory = 0;
	a->remote.rkey ^= BAD_KEY_BITS;
	post_receive(b, 1, 0, 0);
	for (size_t i = 0; i < ARRAY_SIZE(opcodes); i++) {
		post(a, opcodes[i], i, 0, 0);
		expect_done(a, i);
	}
	expect_received(b, 1, 0);
}

static void other_qps_go_on(void)
{
	struct end *a, *b, *c, *d;

	create_pair(&a, &b);
	create_pair(&c, &d);
	a->remote.rkey ^= BAD_KEY_BITS;
	post(a, WRITE, 1, 0, LENGTH);
	exchange(c, d, LENGTH);
	expect_completion(a->send_cq, 1, IBV_WC_REM_ACCESS_ERR);
	exchange(d, c, LENGTH);
}

const struct test_case cases[] = {
	TABLE(local, 0, local_mistakes),
	TABLE(remote, 0, remote_mistakes),
	TABLE(unheard, 0, unheard_mistakes),
	CASE(local_failure_in_a_chain, BOTH_APIS),
	CASE(remote_failure_in_a_chain, BOTH_APIS),
	CASE(long_write_stops_at_the_end, 0),
	CASE(long_send_stops_at_the_end, 0),
	CASE(empty_rdma_checks_no_key, BOTH_APIS),
	CASE(other_qps_go_on, 0),
	END_OF_CASES,
};
