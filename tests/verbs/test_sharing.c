/*
 * Imported contexts, parent and thread domains, and what mlx5dv shows.
 *
 * cases: listed
 * fabric: private
 */
#include "harness.h"

#include <infiniband/mlx5dv.h>

static void expect_event_on(struct ibv_context *context,
			    enum ibv_event_type type)
{
	struct ibv_async_event event;

	assert_true(readable_within(context->async_fd, PATIENCE_MS));
	assert_ok(ibv_get_async_event(context, &event));
	assert_int_equal(event.event_type, type);
	ibv_ack_async_event(&event);
}

static void imported_pd_and_mr(void)
{
	struct ibv_context *imported =
		ibv_import_device(dup(device()->context->cmd_fd));
	struct end *a = end_create(), *b;
	struct ibv_mr *mr;
	struct ibv_cq *cq;

	assert_non_null(imported);
	options.pd = ibv_import_pd(imported, device()->pd->handle);
	assert_non_null(options.pd);
	cq = options.send_cq = options.recv_cq =
		ibv_create_cq(imported, 16, NULL, NULL, 0);
	b = end_create();
	mr = ibv_import_mr(options.pd, b->buffer->mr->handle);
	assert_non_null(mr);
	assert_int_equal(mr->lkey, b->buffer->mr->lkey);
	assert_int_equal(mr->rkey, b->buffer->mr->rkey);
	assert_int_equal(mr->length, options.size);
	connect_pair(a, b);
	exchange(a, b, 1000);
	exchange(b, a, 1000);

	/* A QP's events go to the context that made it. */
	post(a, IBV_WR_RDMA_WRITE, 1, 0, 8);
	expect_done(a, 1);
	a->remote.rkey++;
	post(a, IBV_WR_RDMA_WRITE, 2, 0, 8);
	expect_completion(a->send_cq, 2, IBV_WC_REM_ACCESS_ERR);
	expect_event_on(imported, IBV_EVENT_QP_ACCESS_ERR);
	expect_no_event();
	/* A port's go to all. */
	shell(form.roce ? "softhca link mlx5_1/1 down"
			: "softhca link mlx5_0/1 down");
	expect_event_on(imported, IBV_EVENT_PORT_ERR);
	expect_event_on(device()->context, IBV_EVENT_PORT_ERR);
	shell("softhca fault add event SM_CHANGE");
	expect_event_on(imported, IBV_EVENT_SM_CHANGE);
	expect_event_on(device()->context, IBV_EVENT_SM_CHANGE);

	end_destroy(b);
	options.send_cq = options.recv_cq = NULL;
	assert_ok(ibv_destroy_cq(cq));
	ibv_unimport_mr(mr);
	ibv_unimport_pd(options.pd);
	assert_ok(ibv_close_device(imported));
}

static void importing_leaks_nothing(void)
{
	int fd = device()->context->cmd_fd, before = count_descriptors();

	for (int i = 0; i < 10; i++) {
		struct ibv_context *imported = ibv_import_device(dup(fd));

		assert_non_null(imported);
		assert_refused(ibv_import_pd(imported, 12345), ENOENT);
		assert_ok(ibv_close_device(imported));
	}
	assert_int_equal(count_descriptors(), before);
}

static int allocations;

static void *allocate(struct ibv_pd *pd, void *context, size_t size,
		      size_t alignment, uint64_t type)
{
	void *memory = NULL;

	assert_ok(posix_memalign(&memory, alignment, size));
	allocations++;
	return memset(memory, 0, size);
}

static void release(struct ibv_pd *pd, void *context, void *memory,
		    uint64_t type)
{
	allocations--;
	free(memory);
}

static void parent_and_thread_domains(void)
{
	struct ibv_context *context = device()->context;
	struct ibv_td *thread =
		ibv_alloc_td(context, &(struct ibv_td_init_attr){ 0 });
	struct end *a, *b;

	assert_non_null(thread);
	options.pd = ibv_alloc_parent_domain(
		context, &(struct ibv_parent_domain_init_attr){
				 device()->pd, thread,
				 IBV_PARENT_DOMAIN_INIT_ATTR_ALLOCATORS,
				 allocate, release, NULL });
	assert_non_null(options.pd);
	create_pair(&a, &b);
	assert_true(allocations > 0);
	exchange(a, b, 1000);
	end_destroy(a);
	end_destroy(b);
	assert_int_equal(allocations, 0);
	assert_ok(ibv_dealloc_pd(options.pd));
	assert_ok(ibv_dealloc_td(thread));
}

static void mlx5dv_shows_the_rings(void)
{
	struct mlx5dv_context attr = {
		.comp_mask = MLX5DV_CONTEXT_MASK_CQE_COMPRESION
	};
	struct mlx5dv_qp qp = { 0 };
	struct mlx5dv_cq cq = { 0 };
	struct mlx5dv_pd pd = { 0 };
	struct mlx5_cqe64 *entry;
	struct end *a, *b;

	assert_ok(mlx5dv_query_device(device()->context, &attr));
	assert_true(attr.flags & MLX5DV_CONTEXT_FLAGS_CQE_V1);
	assert_int_equal(attr.cqe_comp_caps.max_num, 0);
	create_pair(&a, &b);
	assert_ok(mlx5dv_init_obj(
		&(struct mlx5dv_obj){ .qp = { a->qp, &qp },
				      .cq = { a->send_cq, &cq },
				      .pd = { device()->pd, &pd } },
		MLX5DV_OBJ_QP | MLX5DV_OBJ_CQ | MLX5DV_OBJ_PD));
	exchange(a, b, 1000);
	assert_int_equal(be32toh(qp.dbrec[MLX5_SND_DBR]), 1);
	entry = cq.buf;
	assert_int_equal(mlx5dv_get_cqe_opcode(entry), MLX5_CQE_REQ);
	assert_int_equal(be32toh(entry->sop_drop_qpn) & 0xffffff, a->local.qpn);
}

const struct test_case cases[] = {
	CASE(imported_pd_and_mr, RC | BOTH_APIS),
	CASE(importing_leaks_nothing, IB_ONLY),
	CASE(parent_and_thread_domains, RC | BOTH_APIS),
	CASE(mlx5dv_shows_the_rings, RC),
	END_OF_CASES,
};
