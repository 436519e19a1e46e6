/* Building and posting work requests. */
#include "harness.h"

#ifdef __SANITIZE_THREAD__
#include <infiniband/mlx5dv.h>
#include <sanitizer/tsan_interface.h>

/* The provider rings the doorbell with a barrier that TSan does not see. */
static void show_barrier(struct ibv_qp *qp)
{
	struct mlx5dv_qp rings = { 0 };

	assert_ok(mlx5dv_init_obj(&(struct mlx5dv_obj){ .qp = { qp, &rings } },
				  MLX5DV_OBJ_QP));
	__tsan_release(&rings.dbrec[MLX5_SND_DBR]);
	__tsan_release(&rings.dbrec[MLX5_RCV_DBR]);
}
#else
static void show_barrier(struct ibv_qp *qp)
{
}
#endif

bool is_atomic(enum ibv_wr_opcode opcode)
{
	return opcode == IBV_WR_ATOMIC_CMP_AND_SWP ||
	       opcode == IBV_WR_ATOMIC_FETCH_AND_ADD;
}

bool is_send(enum ibv_wr_opcode opcode)
{
	return opcode == IBV_WR_SEND || opcode == IBV_WR_SEND_WITH_IMM;
}

bool has_immediate(enum ibv_wr_opcode opcode)
{
	return opcode == IBV_WR_SEND_WITH_IMM ||
	       opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
}

bool takes_receive(enum ibv_wr_opcode opcode)
{
	return is_send(opcode) || has_immediate(opcode);
}

__be32 immediate_for(uint64_t id)
{
	return htobe32(0xc0de0000 + (uint32_t)id);
}

struct ibv_sge sge_in(const struct buffer *buffer, size_t offset, size_t length)
{
	return (struct ibv_sge){ (uintptr_t)buffer->bytes + offset, length,
				 buffer->mr->lkey };
}

void request_aim(struct request *request, uint64_t address, uint32_t rkey)
{
	struct ibv_send_wr *wr = &request->wr;

	if (is_atomic(wr->opcode)) {
		wr->wr.atomic.remote_addr = address;
		wr->wr.atomic.rkey = rkey;
	} else {
		wr->wr.rdma.remote_addr = address;
		wr->wr.rdma.rkey = rkey;
	}
}

void request_init(struct request *request, const struct end *end,
		  enum ibv_wr_opcode opcode, uint64_t id, size_t offset,
		  size_t length)
{
	struct ibv_send_wr *wr = &request->wr;

	*wr = (struct ibv_send_wr){ .wr_id = id,
				    .sg_list = request->sge,
				    .num_sge = length > 0,
				    .opcode = opcode,
				    .send_flags = IBV_SEND_SIGNALED,
				    .imm_data = immediate_for(id) };
	request->sge[0] = sge_in(end->buffer, offset, length);
	if (end->qp->qp_type == IBV_QPT_UD) {
		wr->wr.ud.ah = end->ah;
		wr->wr.ud.remote_qpn = end->remote.qpn;
		wr->wr.ud.remote_qkey = QKEY;
		return;
	}
	request_aim(request, end->remote.memory + offset, end->remote.rkey);
	if (opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
		wr->wr.atomic.compare_add = 1;
	} else if (opcode == IBV_WR_ATOMIC_CMP_AND_SWP) {
		memset(&wr->wr.atomic.compare_add, BLANK, sizeof(uint64_t));
		wr->wr.atomic.swap = 1;
	}
}

static void build_operation(struct ibv_qp_ex *qp, const struct ibv_send_wr *wr)
{
	switch (wr->opcode) {
	case IBV_WR_SEND:
		ibv_wr_send(qp);
		break;
	case IBV_WR_SEND_WITH_IMM:
		ibv_wr_send_imm(qp, wr->imm_data);
		break;
	case IBV_WR_RDMA_WRITE:
		ibv_wr_rdma_write(qp, wr->wr.rdma.rkey,
				  wr->wr.rdma.remote_addr);
		break;
	case IBV_WR_RDMA_WRITE_WITH_IMM:
		ibv_wr_rdma_write_imm(qp, wr->wr.rdma.rkey,
				      wr->wr.rdma.remote_addr, wr->imm_data);
		break;
	case IBV_WR_RDMA_READ:
		ibv_wr_rdma_read(qp, wr->wr.rdma.rkey, wr->wr.rdma.remote_addr);
		break;
	case IBV_WR_ATOMIC_CMP_AND_SWP:
		ibv_wr_atomic_cmp_swp(
			qp, wr->wr.atomic.rkey, wr->wr.atomic.remote_addr,
			wr->wr.atomic.compare_add, wr->wr.atomic.swap);
		break;
	case IBV_WR_ATOMIC_FETCH_AND_ADD:
		ibv_wr_atomic_fetch_add(qp, wr->wr.atomic.rkey,
					wr->wr.atomic.remote_addr,
					wr->wr.atomic.compare_add);
		break;
	case IBV_WR_SEND_WITH_INV:
		ibv_wr_send_inv(qp, wr->invalidate_rkey);
		break;
	case IBV_WR_LOCAL_INV:
		ibv_wr_local_inv(qp, wr->invalidate_rkey);
		break;
	case IBV_WR_BIND_MW:
		ibv_wr_bind_mw(qp, wr->bind_mw.mw, wr->bind_mw.rkey,
			       &wr->bind_mw.bind_info);
		break;
	default:
		fail_msg("no builder for opcode %d", wr->opcode);
	}
}

static void build_data(struct ibv_qp_ex *qp, const struct ibv_send_wr *wr)
{
	struct ibv_data_buf pieces[MAX_SGE];

	if (!(wr->send_flags & IBV_SEND_INLINE)) {
		ibv_wr_set_sge_list(qp, wr->num_sge, wr->sg_list);
		return;
	}
	for (int i = 0; i < wr->num_sge; i++) {
		/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
		pieces[i].addr = (void *)(uintptr_t)wr->sg_list[i].addr;
		pieces[i].length = wr->sg_list[i].length;
	}
	ibv_wr_set_inline_data_list(qp, wr->num_sge, pieces);
}

int try_post(const struct end *end, struct request *request)
{
	struct ibv_send_wr *wr = &request->wr;
	struct ibv_qp_ex *qp;

	show_barrier(end->qp);
	if (!form.wr_api)
		return ibv_post_send(end->qp, wr, &wr);
	qp = ibv_qp_to_qp_ex(end->qp);
	ibv_wr_start(qp);
	for (; wr; wr = wr->next) {
		qp->wr_id = wr->wr_id;
		qp->wr_flags = wr->send_flags;
		build_operation(qp, wr);
		if (end->qp->qp_type == IBV_QPT_UD)
			ibv_wr_set_ud_addr(qp, wr->wr.ud.ah,
					   wr->wr.ud.remote_qpn,
					   wr->wr.ud.remote_qkey);
		if (end->qp->qp_type == IBV_QPT_XRC_SEND)
			ibv_wr_set_xrc_srqn(qp, wr->qp_type.xrc.remote_srqn);
		if (wr->opcode != IBV_WR_LOCAL_INV &&
		    wr->opcode != IBV_WR_BIND_MW)
			build_data(qp, wr);
	}
	return ibv_wr_complete(qp);
}

void post_request(const struct end *end, struct request *request)
{
	assert_ok(try_post(end, request));
}

void post(const struct end *end, enum ibv_wr_opcode opcode, uint64_t id,
	  size_t offset, size_t length)
{
	struct request request;

	request_init(&request, end, opcode, id, offset, length);
	post_request(end, &request);
}

void post_scatter(const struct end *end, uint64_t id, struct ibv_sge *sge,
		  int count)
{
	struct ibv_recv_wr wr = { id, NULL, sge, count }, *bad;

	show_barrier(end->qp);
	assert_ok(end->qp->srq ? ibv_post_srq_recv(end->qp->srq, &wr, &bad)
			       : ibv_post_recv(end->qp, &wr, &bad));
}

void post_receive(const struct end *end, uint64_t id, size_t offset,
		  size_t length)
{
	struct ibv_sge sge[2];
	int count = 0;

	if (end->grh)
		sge[count++] = sge_in(end->grh, 0, GRH_SIZE);
	if (length)
		sge[count++] = sge_in(end->buffer, offset, length);
	post_scatter(end, id, sge, count);
}

void exchange(const struct end *from, const struct end *to, size_t length)
{
	static __thread uint64_t id = 1000000;

	id++;
	wipe(to->bytes, to->buffer->size);
	fill(from->bytes, length, id);
	post_receive(to, id, 0, length);
	post(from, IBV_WR_SEND, id, 0, length);
	expect_done(from, id);
	expect_received(to, id, length);
	expect_payload(to->bytes, length, id);
}
