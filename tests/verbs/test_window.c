/*
 * Memory windows, and their local and remote invalidation.
 *
 * cases: listed
 * fabric: private
 */
#include "harness.h"

#define START (4 * KIB)
#define LENGTH (20 * KIB)
#define VENDOR_BIND 0x78

static struct end *user, *owner;
static struct ibv_mw *window;

/* The owner's region allows nothing remote by itself. */
static void prepare(enum ibv_mw_type type)
{
	create_pair(&user, &owner);
	buffer_register(owner->buffer, device()->pd,
			IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND);
	window = ibv_alloc_mw(device()->pd, type);
	assert_non_null(window);
}

static void post_bind(size_t start, size_t length, unsigned int access)
{
	struct ibv_mw_bind bind = {
		1,
		IBV_SEND_SIGNALED,
		{ owner->buffer->mr, (uintptr_t)owner->bytes + start, length,
		  access },
	};
	struct request request;

	if (window->type == IBV_MW_TYPE_1) {
		assert_ok(ibv_bind_mw(owner->qp, window, &bind));
		return;
	}
	request_init(&request, owner, IBV_WR_BIND_MW, 1, 0, 0);
	request.wr.bind_mw.mw = window;
	request.wr.bind_mw.rkey = ibv_inc_rkey(window->rkey);
	request.wr.bind_mw.bind_info = bind.bind_info;
	post_request(owner, &request);
	window->rkey = request.wr.bind_mw.rkey;
}

static void bind_window(unsigned int access)
{
	post_bind(START, LENGTH, access);
	assert_int_equal(expect_done(owner, 1).opcode, IBV_WC_BIND_MW);
	user->remote.rkey = window->rkey;
}

static void post_invalidation(const struct end *end, enum ibv_wr_opcode opcode,
			      uint32_t rkey)
{
	struct request request;

	request_init(&request, end, opcode, 2, 0,
		     opcode == IBV_WR_LOCAL_INV ? 0 : 100);
	request.wr.invalidate_rkey = rkey;
	post_request(end, &request);
}

static void expect_open(uint64_t seed)
{
	fill(user->bytes + START, LENGTH, seed);
	post(user, IBV_WR_RDMA_WRITE, 3, START, LENGTH);
	expect_done(user, 3);
	/* On UC, this shows that the WRITE has arrived. */
	post_receive(owner, 4, 0, 0);
	post(user, IBV_WR_SEND, 4, 0, 0);
	expect_done(user, 4);
	expect_received(owner, 4, 0);
	expect_payload(owner->bytes + START, LENGTH, seed);
}

/* It ends the case. */
static void expect_closed(size_t offset)
{
	wipe(owner->bytes, options.size);
	fill(user->bytes, options.size, 9);
	post(user, IBV_WR_RDMA_WRITE, 5, offset, 8);
	expect_failure(user->send_cq, 5, IBV_WC_REM_ACCESS_ERR,
		       VENDOR_REMOTE_ACCESS);
	expect_event(IBV_EVENT_QP_ACCESS_ERR, owner->qp);
	expect_blank(owner->bytes, options.size);
	if (window)
		assert_ok(ibv_dealloc_mw(window));
}

static const struct type_row {
	struct row row;
	enum ibv_mw_type type;
} types[] = {
	{ { "type1", 0 }, IBV_MW_TYPE_1 },
	{ { "type2", BOTH_APIS }, IBV_MW_TYPE_2 },
};

static void prepare_row(void)
{
	prepare(((const struct type_row *)form.row)->type);
}

static void grants_access(void)
{
	prepare_row();
	bind_window(REMOTE_ACCESS);
	expect_open(1);
	if (form.type == IBV_QPT_RC) {
		wipe(user->bytes, options.size);
		post(user, IBV_WR_RDMA_READ, 6, START, LENGTH);
		expect_done(user, 6);
		expect_payload(user->bytes + START, LENGTH, 1);
		memset(owner->bytes + START, 0, 8);
		post(user, IBV_WR_ATOMIC_FETCH_AND_ADD, 7, START, 8);
		expect_done(user, 7);
		assert_int_equal(*(uint64_t *)(owner->bytes + START), 1);
	}
	assert_ok(ibv_dealloc_mw(window));
}

static void covers_only_its_range(void)
{
	prepare_row();
	bind_window(REMOTE_ACCESS);
	expect_closed(START + LENGTH - 4);
}

static void grants_only_its_rights(void)
{
	prepare_row();
	bind_window(IBV_ACCESS_REMOTE_READ);
	expect_closed(START);
}

static void is_closed_until_bound(void)
{
	prepare_row();
	user->remote.rkey = window->rkey;
	expect_closed(START);
}

static void closes_when_freed(void)
{
	prepare_row();
	bind_window(REMOTE_ACCESS);
	expect_open(1);
	assert_ok(ibv_dealloc_mw(window));
	window = NULL;
	expect_closed(START);
}

static void closes_with_its_region(void)
{
	prepare_row();
	bind_window(REMOTE_ACCESS);
	expect_open(1);
	buffer_deregister(owner->buffer);
	expect_closed(START);
}

static void can_be_zero_based(void)
{
	prepare(IBV_MW_TYPE_2);
	bind_window(REMOTE_ACCESS | IBV_ACCESS_ZERO_BASED);
	user->remote.memory = -START;
	expect_open(1);
	assert_ok(ibv_dealloc_mw(window));
}

static void rebinding_ends_the_old_key(void)
{
	uint32_t old;

	prepare(IBV_MW_TYPE_1);
	bind_window(REMOTE_ACCESS);
	old = window->rkey;
	bind_window(REMOTE_ACCESS);
	expect_open(1);
	user->remote.rkey = old;
	expect_closed(START);
}

static void an_empty_bind_closes(void)
{
	prepare(IBV_MW_TYPE_1);
	bind_window(REMOTE_ACCESS);
	post_bind(START, 0, 0);
	expect_done(owner, 1);
	user->remote.rkey = window->rkey;
	expect_closed(START);
}

/* Enough times for the requests to wrap round the send queue at each offset. */
static void local_invalidation(void)
{
	prepare(IBV_MW_TYPE_2);
	for (int i = 0; i < 300; i++) {
		bind_window(REMOTE_ACCESS);
		if (i % 50 == 0)
			expect_open(i);
		post_invalidation(owner, IBV_WR_LOCAL_INV, window->rkey);
		assert_int_equal(expect_done(owner, 2).opcode,
				 IBV_WC_LOCAL_INV);
	}
	expect_closed(START);
}

static void remote_invalidation(void)
{
	struct ibv_wc wc;

	prepare(IBV_MW_TYPE_2);
	bind_window(REMOTE_ACCESS);
	expect_open(1);
	post_receive(owner, 2, 0, 100);
	post_invalidation(user, IBV_WR_SEND_WITH_INV, window->rkey);
	expect_done(user, 2);
	wc = expect_received(owner, 2, 100);
	assert_int_equal(wc.wc_flags & IBV_WC_WITH_INV, IBV_WC_WITH_INV);
	assert_int_equal(wc.invalidated_rkey, window->rkey);
	expect_closed(START);
}

static void a_region_cannot_be_invalidated(void)
{
	create_pair(&user, &owner);
	post_receive(owner, 2, 0, 100);
	watch_stderr();
	post_invalidation(user, IBV_WR_SEND_WITH_INV, owner->local.rkey);
	expect_completion(user->send_cq, 2, IBV_WC_REM_ACCESS_ERR);
	expect_event(IBV_EVENT_QP_ACCESS_ERR, owner->qp);
	expect_line("rkey %#x, which is not a type 2 window's",
		    owner->local.rkey);
}

static void type_2_serves_one_qp(void)
{
	struct end *other;

	prepare(IBV_MW_TYPE_2);
	bind_window(REMOTE_ACCESS);
	create_pair(&user, &other);
	user->remote.memory = (uintptr_t)owner->bytes;
	user->remote.rkey = window->rkey;
	post(user, IBV_WR_RDMA_WRITE, 5, START, 8);
	expect_completion(user->send_cq, 5, IBV_WC_REM_ACCESS_ERR);
	expect_event(IBV_EVENT_QP_ACCESS_ERR, other->qp);
	assert_ok(ibv_dealloc_mw(window));
}

static const struct bad_bind {
	struct row row;
	unsigned int region_access;
	size_t length;
	bool twice;
	const char *line;
} bad_binds[] = {
	{ { "no_bind_right", 0 },
	  FULL_ACCESS,
	  LENGTH,
	  false,
	  "lacks IBV_ACCESS_MW_BIND" },
	{ { "no_local_write", 0 },
	  IBV_ACCESS_MW_BIND,
	  LENGTH,
	  false,
	  "lacks IBV_ACCESS_LOCAL_WRITE" },
	{ { "past_region", 0 },
	  FULL_ACCESS | IBV_ACCESS_MW_BIND,
	  64 * KIB,
	  false,
	  "ends 4096 bytes past lkey" },
	{ { "still_bound", 0 },
	  FULL_ACCESS | IBV_ACCESS_MW_BIND,
	  LENGTH,
	  true,
	  "has to be invalidated first" },
};

static void bind_fails(void)
{
	const struct bad_bind *row = form.row;

	prepare(IBV_MW_TYPE_2);
	buffer_register(owner->buffer, device()->pd, row->region_access);
	if (row->twice)
		bind_window(REMOTE_ACCESS);
	watch_stderr();
	post_bind(START, row->length, REMOTE_ACCESS);
	expect_failure(owner->send_cq, 1, IBV_WC_MW_BIND_ERR, VENDOR_BIND);
	expect_line("%s", row->line);
	assert_int_equal(end_state(owner), IBV_QPS_ERR);
	assert_ok(ibv_dealloc_mw(window));
}

static void lend_and_take_back(struct peer *parent)
{
	owner = user = connect_to(parent);
	buffer_register(owner->buffer, device()->pd,
			IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND);
	window = ibv_alloc_mw(device()->pd, IBV_MW_TYPE_2);
	bind_window(REMOTE_ACCESS);
	tell(parent, &window->rkey, sizeof(window->rkey));
	meet(parent);
	expect_payload(owner->bytes + START, LENGTH, 1);
	post_invalidation(owner, IBV_WR_LOCAL_INV, window->rkey);
	expect_done(owner, 2);
	meet(parent);
	expect_event(IBV_EVENT_QP_ACCESS_ERR, owner->qp);
	expect_payload(owner->bytes + START, LENGTH, 1);
	assert_ok(ibv_dealloc_mw(window));
}

/* There the requester checks the window, and places the data, by itself. */
static void across_processes(void)
{
	struct peer peer = peer_start(OTHER_HOST, lend_and_take_back);

	user = connect_to(&peer);
	hear(&peer, &user->remote.rkey, sizeof(uint32_t));
	fill(user->bytes + START, LENGTH, 1);
	post(user, IBV_WR_RDMA_WRITE, 1, START, LENGTH);
	expect_done(user, 1);
	meet(&peer);
	meet(&peer);
	post(user, IBV_WR_RDMA_WRITE, 2, START + 8, 8);
	expect_completion(user->send_cq, 2, IBV_WC_REM_ACCESS_ERR);
	peer_finish(&peer);
}

const struct test_case cases[] = {
	TABLE(grants_access, RC | UC, types),
	TABLE(covers_only_its_range, RC | IB_ONLY, types),
	TABLE(grants_only_its_rights, RC | IB_ONLY, types),
	TABLE(is_closed_until_bound, RC | IB_ONLY, types),
	TABLE(closes_when_freed, RC | IB_ONLY, types),
	TABLE(closes_with_its_region, RC | IB_ONLY, types),
	CASE(can_be_zero_based, RC | IB_ONLY),
	CASE(rebinding_ends_the_old_key, RC | IB_ONLY),
	CASE(an_empty_bind_closes, RC | IB_ONLY),
	CASE(local_invalidation, RC | IB_ONLY | BOTH_APIS),
	CASE(remote_invalidation, RC | BOTH_APIS),
	CASE(a_region_cannot_be_invalidated, RC | IB_ONLY),
	CASE(type_2_serves_one_qp, RC | IB_ONLY),
	TABLE(bind_fails, RC | IB_ONLY, bad_binds),
	CASE(across_processes, RC),
	END_OF_CASES,
};
