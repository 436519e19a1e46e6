/*
 * On-demand paging: explicit and implicit regions, and prefetching.
 *
 * cases: listed
 * fabric: private
 */
#include "harness.h"

#define SIZE (600 * KIB)
#define PAGED (FULL_ACCESS | IBV_ACCESS_ON_DEMAND)
#define HOLE (512 * KIB)

static struct end *a, *b;

static uint8_t *map_at(void *address, size_t size)
{
	uint8_t *bytes = mmap(
		address, size, PROT_READ | PROT_WRITE,
		MAP_PRIVATE | MAP_ANONYMOUS | (address ? MAP_FIXED : 0), -1, 0);

	assert_ptr_not_equal(bytes, MAP_FAILED);
	return bytes;
}

static size_t resident_pages(uint8_t *bytes)
{
	unsigned char pages[SIZE / (4 * KIB)];
	size_t count = 0;

	assert_ok(mincore(bytes, SIZE / PAGE * PAGE, pages));
	for (size_t i = 0; i < SIZE / PAGE; i++)
		count += pages[i] & 1;
	return count;
}

static void page_on_demand(struct end *end, bool implicit)
{
	buffer_deregister(end->buffer);
	end->buffer->mr =
		implicit ? ibv_reg_mr(device()->pd, NULL, SIZE_MAX, PAGED)
			 : ibv_reg_mr(device()->pd, end->bytes, SIZE, PAGED);
	assert_non_null(end->buffer->mr);
	end->local.rkey = end->buffer->mr->rkey;
}

static void prepare(bool implicit)
{
	options.size = SIZE;
	a = end_create();
	b = end_create();
	page_on_demand(a, implicit);
	page_on_demand(b, implicit);
	connect_pair(a, b);
}

static void is_advertised(void)
{
	struct ibv_device_attr_ex attr;

	assert_ok(ibv_query_device_ex(device()->context, NULL, &attr));
	assert_int_equal(attr.odp_caps.general_caps,
			 IBV_ODP_SUPPORT | IBV_ODP_SUPPORT_IMPLICIT);
	assert_true(attr.odp_caps.per_transport_caps.rc_odp_caps &
		    IBV_ODP_SUPPORT_ATOMIC);
}

static const struct kind {
	struct row row;
	bool implicit;
} kinds[] = { { { "explicit", 0 }, false }, { { "implicit", 0 }, true } };

/* Between the rounds, other pages take the addresses. */
static void follows_the_address(void)
{
	size_t length = form.type == IBV_QPT_UD ? 1000 : SIZE;

	prepare(((const struct kind *)form.row)->implicit);
	for (int round = 0; round < 2; round++) {
		exchange(a, b, length);
		map_at(b->bytes, SIZE);
		if (form.type != IBV_QPT_RC)
			continue;
		fill(a->bytes, SIZE, round);
		post(a, IBV_WR_RDMA_WRITE, 1, 0, SIZE);
		expect_done(a, 1);
		map_at(a->bytes, SIZE);
		post(a, IBV_WR_RDMA_READ, 2, 0, SIZE);
		expect_done(a, 2);
		expect_filled(a->bytes, SIZE, round);
	}
}

static const struct hole {
	struct row row;
	enum ibv_wr_opcode opcode;
	bool at_responder;
	int protection;
	enum ibv_wc_status status;
} holes[] = {
	{ { "send_source", 0 }, IBV_WR_SEND, false, -1, IBV_WC_LOC_PROT_ERR },
	{ { "write_source", 0 },
	  IBV_WR_RDMA_WRITE,
	  false,
	  PROT_NONE,
	  IBV_WC_LOC_PROT_ERR },
	{ { "read_sink", 0 },
	  IBV_WR_RDMA_READ,
	  false,
	  PROT_READ,
	  IBV_WC_LOC_PROT_ERR },
	{ { "receive", 0 }, IBV_WR_SEND, true, -1, IBV_WC_REM_OP_ERR },
	{ { "write_sink", 0 },
	  IBV_WR_RDMA_WRITE,
	  true,
	  -1,
	  IBV_WC_REM_ACCESS_ERR },
	{ { "read_source", 0 },
	  IBV_WR_RDMA_READ,
	  true,
	  -1,
	  IBV_WC_REM_ACCESS_ERR },
	{ { "atomic", 0 },
	  IBV_WR_ATOMIC_FETCH_AND_ADD,
	  true,
	  PROT_READ,
	  IBV_WC_REM_ACCESS_ERR },
};

static void a_hole_is_an_error(void)
{
	const struct hole *row = form.row;
	bool atomic = is_atomic(row->opcode);
	uint8_t *hole;

	prepare(false);
	hole = (row->at_responder ? b : a)->bytes + HOLE;
	post_receive(b, 1, 0, SIZE);
	watch_stderr();
	assert_ok(row->protection < 0 ? munmap(hole, PAGE)
				      : mprotect(hole, PAGE, row->protection));
	post(a, row->opcode, 1, atomic ? HOLE : 0, atomic ? 8 : SIZE);
	expect_completion(a->send_cq, 1, row->status);
	if (row->status == IBV_WC_REM_ACCESS_ERR)
		expect_event(IBV_EVENT_QP_ACCESS_ERR, b->qp);
	expect_line("are not all mapped and");
	map_at(hole, PAGE);
}

static void serve_a_hole(struct peer *parent)
{
	b = connect_to(parent);
	page_on_demand(b, true);
	tell(parent, &b->local.rkey, sizeof(uint32_t));
	expect_event(IBV_EVENT_QP_ACCESS_ERR, b->qp);
	expect_payload(b->bytes, 4096, 1);
}

static void across_processes(void)
{
	struct peer peer;

	options.size = SIZE;
	peer = peer_start(OTHER_HOST, serve_a_hole);
	a = connect_to(&peer);
	hear(&peer, &a->remote.rkey, sizeof(uint32_t));
	fill(a->bytes, 4096, 1);
	post(a, IBV_WR_RDMA_WRITE, 1, 0, 4096);
	expect_done(a, 1);
	a->remote.memory = 0;
	post(a, IBV_WR_RDMA_WRITE, 2, 0, 4096);
	expect_completion(a->send_cq, 2, IBV_WC_REM_ACCESS_ERR);
	peer_finish(&peer);
}

static int advise(struct ibv_sge sge, enum ibv_advise_mr_advice advice)
{
	return ibv_advise_mr(device()->pd, advice, IBV_ADVISE_MR_FLAG_FLUSH,
			     &sge, 1);
}

static void prefetch(void)
{
	const enum ibv_advise_mr_advice write =
		IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE;
	struct buffer *pinned = buffer_create(PAGE, FULL_ACCESS);
	uint8_t *bytes = map_at(NULL, SIZE);
	struct ibv_mr *mr = ibv_reg_mr(device()->pd, bytes, SIZE, PAGED);
	struct ibv_mr *read_only =
		ibv_reg_mr(device()->pd, bytes, SIZE, IBV_ACCESS_ON_DEMAND);
	struct ibv_sge sge = { (uintptr_t)bytes, SIZE, mr->lkey };

	assert_ok(advise(sge, IBV_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT));
	assert_int_equal(resident_pages(bytes), 0);
	assert_ok(advise(sge, write));
	assert_int_equal(resident_pages(bytes), SIZE / PAGE);
	assert_int_equal(advise(sge_in(pinned, 0, 8), write), ENOENT);
	assert_int_equal(
		advise((struct ibv_sge){ sge.addr, 8, read_only->lkey }, write),
		EPERM);
	assert_int_equal(
		advise((struct ibv_sge){ sge.addr + 8, SIZE, mr->lkey }, write),
		EFAULT);
	assert_ok(munmap(bytes, SIZE));
	assert_int_equal(advise(sge, write), EFAULT);
	assert_ok(ibv_dereg_mr(read_only));
	assert_ok(ibv_dereg_mr(mr));
}

const struct test_case cases[] = {
	CASE(is_advertised, 0),
	TABLE(follows_the_address, RC | UD, kinds),
	TABLE(a_hole_is_an_error, RC | IB_ONLY, holes),
	CASE(across_processes, RC),
	CASE(prefetch, IB_ONLY),
	END_OF_CASES,
};
