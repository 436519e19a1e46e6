/*
 * Keys of what is not the program's memory: null MRs and device memory.
 *
 * cases: listed
 * fabric: private
 */
#include "harness.h"

#include <sys/wait.h>

#define DEVICE_MEMORY (128 * KIB)

static void null_mr(void)
{
	struct ibv_mr *null = ibv_alloc_null_mr(device()->pd);
	const size_t half = 20 * KIB;
	struct ibv_sge scatter[2];
	struct request request;
	struct end *a, *b;

	assert_non_null(null);
	create_pair(&a, &b);
	/* The first half is thrown away, and the second half is zeros. */
	scatter[0] = (struct ibv_sge){ 0, half, null->lkey };
	scatter[1] = sge_in(b->buffer, 0, half);
	post_scatter(b, 1, scatter, 2);
	fill(a->bytes, half, 1);
	request_init(&request, a, IBV_WR_SEND, 1, 0, half);
	request.sge[1] = scatter[0];
	request.wr.num_sge = 2;
	post_request(a, &request);
	expect_done(a, 1);
	expect_received(b, 1, 2 * half);
	memset(a->bytes, 0, half);
	expect_same(b->bytes, a->bytes, half);
	expect_blank(b->bytes + half, half);

	a->remote.rkey = null->lkey;
	post(a, IBV_WR_RDMA_READ, 2, 0, 8);
	expect_completion(a->send_cq, 2, IBV_WC_REM_ACCESS_ERR);
	expect_event(IBV_EVENT_QP_ACCESS_ERR, b->qp);
	assert_ok(ibv_dereg_mr(null));
}

static struct ibv_dm *try_dm(size_t length)
{
	return ibv_alloc_dm(device()->context,
			    &(struct ibv_alloc_dm_attr){ length, 0, 0 });
}

static void serve_device_memory(struct peer *parent)
{
	struct end *end = connect_to(parent);
	struct ibv_dm *before = try_dm(64), *dm = try_dm(32 * KIB);
	struct ibv_mr *mr = ibv_reg_dm_mr(device()->pd, dm, KIB, 20 * KIB,
					  FULL_ACCESS | IBV_ACCESS_ZERO_BASED);

	assert_non_null(mr);
	assert_refused(ibv_reg_dm_mr(device()->pd, dm, KIB, 32 * KIB,
				     IBV_ACCESS_ZERO_BASED),
		       EINVAL);
	fill(end->bytes, 20 * KIB, 1);
	assert_ok(ibv_memcpy_to_dm(dm, KIB, end->bytes, 20 * KIB));
	tell(parent, &mr->rkey, sizeof(mr->rkey));
	meet(parent);
	assert_ok(ibv_memcpy_from_dm(end->bytes, dm, KIB, 20 * KIB));
	expect_filled(end->bytes, 20 * KIB, 2);
	assert_int_equal(ibv_free_dm(dm), EBUSY);
	assert_ok(ibv_dereg_mr(mr));
	assert_ok(ibv_free_dm(dm));
	assert_ok(ibv_free_dm(before));
}

static void device_memory_traffic(void)
{
	struct peer peer = peer_start(OTHER_HOST, serve_device_memory);
	struct end *end = connect_to(&peer);

	hear(&peer, &end->remote.rkey, sizeof(uint32_t));
	end->remote.memory = 0;
	post(end, IBV_WR_RDMA_READ, 1, 0, 20 * KIB);
	expect_done(end, 1);
	expect_payload(end->bytes, 20 * KIB, 1);
	fill(end->bytes, 20 * KIB, 2);
	post(end, IBV_WR_RDMA_WRITE, 2, 0, 20 * KIB);
	expect_done(end, 2);
	meet(&peer);
	peer_finish(&peer);
}

/* What a forked child takes through the same opening is gone for the parent. */
static void device_memory_runs_out(void)
{
	struct ibv_dm *first = try_dm(DEVICE_MEMORY / 2), *again;
	struct ibv_device_attr_ex attr;
	int status;
	pid_t child;

	assert_ok(ibv_query_device_ex(device()->context, NULL, &attr));
	assert_int_equal(attr.max_dm_size, DEVICE_MEMORY);
	assert_null(try_dm(0));
	assert_null(try_dm(DEVICE_MEMORY / 2 + 1));
	child = fork();
	if (!child)
		_exit(!try_dm(DEVICE_MEMORY / 2));
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_ok(status);
	assert_null(try_dm(1));
	assert_ok(ibv_free_dm(first));
	again = try_dm(DEVICE_MEMORY / 2);
	assert_non_null(again);
	assert_ok(ibv_free_dm(again));
}

const struct test_case cases[] = {
	CASE(null_mr, RC),
	CASE(device_memory_traffic, RC),
	CASE(device_memory_runs_out, IB_ONLY),
	END_OF_CASES,
};
