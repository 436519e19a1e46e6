/*
 * Protection domains and memory regions.
 *
 * cases: listed
 * fabric: private
 */
#include "harness.h"

#define IOVA 0x7700000000ULL
#define LENGTH 3000

/* Whether a fresh pair of QPs may do this to the start of a region. */
static bool allowed(enum ibv_wr_opcode opcode, const void *address,
		    uint32_t rkey)
{
	enum ibv_wc_status status;
	struct end *a, *b;

	create_pair(&a, &b);
	a->remote.memory = (uintptr_t)address;
	a->remote.rkey = rkey;
	fill(a->bytes, 8, 1);
	post(a, opcode, 1, 0, 8);
	status = next_completion(a->send_cq).status;
	if (status != IBV_WC_SUCCESS)
		assert_int_equal(status, IBV_WC_REM_ACCESS_ERR);
	return status == IBV_WC_SUCCESS;
}

static void expect_rights(struct buffer *buffer, unsigned int access)
{
	static const struct {
		enum ibv_wr_opcode opcode;
		unsigned int right;
	} uses[] = {
		{ IBV_WR_RDMA_READ, IBV_ACCESS_REMOTE_READ },
		{ IBV_WR_RDMA_WRITE, IBV_ACCESS_REMOTE_WRITE },
		{ IBV_WR_ATOMIC_FETCH_AND_ADD, IBV_ACCESS_REMOTE_ATOMIC },
	};

	for (size_t i = 0; i < ARRAY_SIZE(uses); i++) {
		bool has_right = access & uses[i].right;

		note("access %#x, opcode %d", access, uses[i].opcode);
		wipe(buffer->bytes, 8);
		assert_int_equal(allowed(uses[i].opcode, buffer->bytes,
					 buffer->mr->rkey),
				 has_right);
		assert_int_equal(buffer->bytes[0] != BLANK,
				 has_right &&
					 uses[i].opcode != IBV_WR_RDMA_READ);
	}
}

static void access_flags(void)
{
	struct buffer *buffer = buffer_create(PAGE, 0);
	struct ibv_pd *pd = device()->pd;

	for (unsigned int access = 0; access <= FULL_ACCESS; access++) {
		if (!(access & IBV_ACCESS_LOCAL_WRITE) &&
		    (access & ~IBV_ACCESS_REMOTE_READ)) {
			assert_refused(
				ibv_reg_mr(pd, buffer->bytes, PAGE, access),
				EINVAL);
			continue;
		}
		buffer_register(buffer, pd, access);
		expect_rights(buffer, access);
	}
	buffer_register(buffer, pd,
			FULL_ACCESS | IBV_ACCESS_MW_BIND |
				IBV_ACCESS_RELAXED_ORDERING);
	expect_rights(buffer, FULL_ACCESS);
	assert_refused(ibv_reg_mr(pd, buffer->bytes, PAGE, 1 << 15), EINVAL);
}

static void memory_must_be_mapped_and_writable(void)
{
	struct ibv_pd *pd = device()->pd;
	uint8_t *pages = mmap(NULL, 5 * PAGE, PROT_READ | PROT_WRITE,
			      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct ibv_mr *mr;

	assert_ok(mprotect(pages + PAGE, PAGE, PROT_READ));
	assert_ok(munmap(pages + 3 * PAGE, PAGE));
	assert_refused(ibv_reg_mr(pd, NULL, PAGE, 0), EFAULT);
	assert_refused(ibv_reg_mr(pd, pages + 2 * PAGE, PAGE + 1, 0), EFAULT);
	assert_refused(ibv_reg_mr(pd, pages + 2 * PAGE, 3 * PAGE, FULL_ACCESS),
		       EFAULT);
	assert_refused(ibv_reg_mr(pd, pages, 3 * PAGE, IBV_ACCESS_LOCAL_WRITE),
		       EFAULT);
	assert_refused(ibv_reg_mr(pd, pages, SIZE_MAX, 0), EINVAL);

	mr = ibv_reg_mr(pd, pages + PAGE, PAGE, IBV_ACCESS_REMOTE_READ);
	assert_non_null(mr);
	assert_true(allowed(IBV_WR_RDMA_READ, mr->addr, mr->rkey));
	assert_ok(ibv_dereg_mr(mr));
}

static void bounds_are_exact(void)
{
	uint8_t *start = buffer_create(PAGE, 0)->bytes + 101;
	struct ibv_mr *mr = ibv_reg_mr(device()->pd, start, 11, FULL_ACCESS);

	assert_false(allowed(IBV_WR_RDMA_WRITE, start - 1, mr->rkey));
	assert_false(allowed(IBV_WR_RDMA_WRITE, start + 4, mr->rkey));
	expect_blank(start - 8, 32);
	assert_true(allowed(IBV_WR_RDMA_READ, start, mr->rkey));
	assert_true(allowed(IBV_WR_RDMA_WRITE, start + 3, mr->rkey));
	expect_payload(start + 3, 8, 1);
	assert_ok(ibv_dereg_mr(mr));
}

/* Register both buffers again at `iova`, and use it locally and remotely. */
static void transfer_at(uint64_t iova)
{
	struct ibv_pd *pd = device()->pd;
	struct ibv_mr *source, *sink;
	struct request request;
	struct end *a, *b;

	create_pair(&a, &b);
	source = ibv_reg_mr_iova2(pd, a->bytes, options.size, iova, 0);
	sink = ibv_reg_mr_iova2(pd, b->bytes, options.size, iova, FULL_ACCESS);
	assert_true(source && sink);
	fill(a->bytes + 5, LENGTH, 1);
	post_scatter(b, 2, &(struct ibv_sge){ iova + 9001, LENGTH, sink->lkey },
		     1);
	for (int id = 1; id <= 2; id++) {
		request_init(&request, a,
			     id == 1 ? IBV_WR_RDMA_WRITE : IBV_WR_SEND, id, 0,
			     LENGTH);
		request.sge[0] =
			(struct ibv_sge){ iova + 5, LENGTH, source->lkey };
		request_aim(&request, iova + 77, sink->rkey);
		post_request(a, &request);
		expect_done(a, id);
	}
	expect_received(b, 2, LENGTH);
	expect_payload(b->bytes + 77, LENGTH, 1);
	expect_payload(b->bytes + 9001, LENGTH, 1);
	assert_false(allowed(IBV_WR_RDMA_READ, b->bytes, sink->rkey));
	assert_ok(ibv_dereg_mr(source));
	assert_ok(ibv_dereg_mr(sink));
}

static void iova(void)
{
	transfer_at(IOVA);
	transfer_at(0);
	assert_refused(ibv_reg_mr_iova2(device()->pd,
					buffer_create(PAGE, 0)->bytes, PAGE,
					IOVA + 1, 0),
		       EINVAL);
}

static void reregister_translation(void)
{
	struct buffer *old = buffer_create(PAGE, FULL_ACCESS);
	uint8_t *bytes = buffer_create(2 * PAGE, 0)->bytes;

	assert_true(allowed(IBV_WR_RDMA_READ, old->bytes, old->mr->rkey));
	assert_ok(ibv_rereg_mr(old->mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL,
			       bytes, 2 * PAGE, 0));
	assert_true(allowed(IBV_WR_RDMA_WRITE, bytes + PAGE, old->mr->rkey));
	expect_payload(bytes + PAGE, 8, 1);
	assert_false(allowed(IBV_WR_RDMA_WRITE, old->bytes, old->mr->rkey));
	expect_blank(old->bytes, PAGE);
}

static void reregister_pd(void)
{
	struct buffer *buffer = buffer_create(PAGE, FULL_ACCESS);
	struct ibv_pd *other = ibv_alloc_pd(device()->context);

	assert_ok(ibv_rereg_mr(buffer->mr, IBV_REREG_MR_CHANGE_PD, other, NULL,
			       0, 0));
	expect_rights(buffer, 0);
	assert_int_equal(ibv_dealloc_pd(other), EBUSY);
	assert_ok(ibv_rereg_mr(buffer->mr, IBV_REREG_MR_CHANGE_PD, device()->pd,
			       NULL, 0, 0));
	expect_rights(buffer, FULL_ACCESS);
	assert_ok(ibv_dealloc_pd(other));
}

static void reregister_access(void)
{
	static const int rights[] = { IBV_ACCESS_REMOTE_READ, FULL_ACCESS,
				      IBV_ACCESS_LOCAL_WRITE };
	struct buffer *buffer = buffer_create(PAGE, 0);

	for (size_t i = 0; i < ARRAY_SIZE(rights); i++) {
		assert_ok(ibv_rereg_mr(buffer->mr, IBV_REREG_MR_CHANGE_ACCESS,
				       NULL, NULL, 0, rights[i]));
		expect_rights(buffer, rights[i]);
	}
	assert_int_equal(ibv_rereg_mr(buffer->mr, IBV_REREG_MR_CHANGE_ACCESS,
				      NULL, NULL, 0, IBV_ACCESS_REMOTE_WRITE),
			 IBV_REREG_MR_ERR_CMD);
}

static void many_regions(void)
{
	static struct ibv_mr *regions[5000];
	struct request request;
	struct end *a, *b;

	create_pair(&a, &b);
	fill(a->bytes, 8 * ARRAY_SIZE(regions), 1);
	for (size_t i = 0; i < ARRAY_SIZE(regions); i++) {
		regions[i] = ibv_reg_mr(device()->pd, b->bytes + 8 * i, 8,
					FULL_ACCESS);
		assert_non_null(regions[i]);
		/* This key ends a scatter list. */
		assert_int_not_equal(regions[i]->lkey, 0x100);
	}
	for (size_t i = 0; i < ARRAY_SIZE(regions); i++) {
		request_init(&request, a, IBV_WR_RDMA_WRITE, i, 8 * i, 8);
		request.wr.wr.rdma.rkey = regions[i]->rkey;
		post_request(a, &request);
		for (size_t back = 50; i % 50 == 49 && back--;)
			expect_done(a, i - back);
	}
	expect_payload(b->bytes, 8 * ARRAY_SIZE(regions), 1);
	for (size_t i = 0; i < ARRAY_SIZE(regions); i++)
		assert_ok(ibv_dereg_mr(regions[i]));
}

static void objects_in_use_stay(void)
{
	struct ibv_srq_init_attr srq_attr = { .attr = { 4, 1, 0 } };
	struct ibv_pd *pd = ibv_alloc_pd(device()->context);
	struct ibv_cq *cq = ibv_create_cq(pd->context, 4, NULL, NULL, 0);
	struct ibv_qp_init_attr qp_attr = { .send_cq = cq,
					    .recv_cq = cq,
					    .cap = { 1, 1, 1, 1, 0 },
					    .qp_type = IBV_QPT_RC };
	struct ibv_mr *mr = ibv_reg_mr(pd, &qp_attr, sizeof(qp_attr), 0);
	struct ibv_qp *qp;

	assert_int_equal(ibv_dealloc_pd(pd), EBUSY);
	assert_ok(ibv_dereg_mr(mr));

	qp = ibv_create_qp(pd, &qp_attr);
	assert_int_equal(ibv_dealloc_pd(pd), EBUSY);
	assert_int_equal(ibv_destroy_cq(cq), EBUSY);
	assert_ok(ibv_destroy_qp(qp));

	qp_attr.srq = ibv_create_srq(pd, &srq_attr);
	assert_int_equal(ibv_dealloc_pd(pd), EBUSY);
	qp = ibv_create_qp(pd, &qp_attr);
	assert_int_equal(ibv_destroy_srq(qp_attr.srq), EBUSY);
	assert_ok(ibv_destroy_qp(qp));
	assert_ok(ibv_destroy_srq(qp_attr.srq));
	assert_ok(ibv_destroy_cq(cq));
	assert_ok(ibv_dealloc_pd(pd));
}

const struct test_case cases[] = {
	CASE(access_flags, 0),
	CASE(memory_must_be_mapped_and_writable, 0),
	CASE(bounds_are_exact, 0),
	CASE(iova, 0),
	CASE(reregister_translation, 0),
	CASE(reregister_pd, 0),
	CASE(reregister_access, 0),
	CASE(many_regions, 0),
	CASE(objects_in_use_stay, 0),
	END_OF_CASES,
};
