#include "ethernet.h"

#define SLOT_SIZE (10 * KIB)
#define SEND_ROOM (512 * KIB)
#define CQE_HASH_BYTE 12

static void create_qp(struct queue *queue, struct ibv_pd *pd,
		      const struct queue_options *how)
{
	struct mlx5dv_qp_init_attr driver = {
		.comp_mask = MLX5DV_QP_INIT_ATTR_MASK_QP_CREATE_FLAGS,
		.create_flags = how->driver_flags,
	};
	struct ibv_qp_init_attr_ex init = {
		.recv_cq = ibv_cq_ex_to_cq(queue->cq),
		.cap = { QUEUE_DEPTH, QUEUE_DEPTH, 3, 1, 128 },
		.qp_type = IBV_QPT_RAW_PACKET,
		.comp_mask = IBV_QP_INIT_ATTR_PD |
			     IBV_QP_INIT_ATTR_CREATE_FLAGS |
			     IBV_QP_INIT_ATTR_MAX_TSO_HEADER,
		.pd = pd,
		.create_flags =
			how->strips_vlan ? IBV_QP_CREATE_CVLAN_STRIPPING : 0,
		.max_tso_header = 192,
		.send_ops_flags = IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_TSO,
	};
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_INIT,
				    .port_num = PORT };

	if (form.wr_api)
		init.comp_mask |= IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
	init.send_cq = queue->send_cq =
		keep(OBJECT_CQ,
		     ibv_create_cq(pd->context, QUEUE_DEPTH, NULL, NULL, 0));
	queue->qp = keep(OBJECT_QP,
			 how->driver_flags
				 ? mlx5dv_create_qp(pd->context, &init, &driver)
				 : ibv_create_qp_ex(pd->context, &init));
	queue->number = queue->qp->qp_num;
	assert_ok(ibv_modify_qp(queue->qp, &attr, IBV_QP_STATE | IBV_QP_PORT));
	for (attr.qp_state = IBV_QPS_RTR; attr.qp_state <= IBV_QPS_RTS;
	     attr.qp_state++)
		assert_ok(ibv_modify_qp(queue->qp, &attr, IBV_QP_STATE));
}

int try_wq_state(struct ibv_wq *wq, enum ibv_wq_state state)
{
	return ibv_modify_wq(wq,
			     &(struct ibv_wq_attr){ IBV_WQ_ATTR_STATE, state });
}

static void create_wq(struct queue *queue, struct ibv_pd *pd,
		      const struct queue_options *how)
{
	struct ibv_wq_init_attr init = {
		.wq_type = IBV_WQT_RQ,
		.max_wr = QUEUE_DEPTH,
		.max_sge = 1,
		.pd = pd,
		.cq = ibv_cq_ex_to_cq(queue->cq),
		.comp_mask = IBV_WQ_INIT_ATTR_FLAGS,
		.create_flags =
			how->strips_vlan ? IBV_WQ_FLAGS_CVLAN_STRIPPING : 0,
	};

	queue->wq = keep(OBJECT_WQ, ibv_create_wq(pd->context, &init));
	queue->number = queue->wq->wq_num;
	assert_ok(try_wq_state(queue->wq, IBV_WQS_RDY));
}

struct queue *queue_create(const struct queue_options *how)
{
	const size_t size = SEND_ROOM + 2 * QUEUE_DEPTH * SLOT_SIZE;
	struct queue *queue = keep(OBJECT_QUEUE, calloc(1, sizeof(*queue)));
	struct ibv_pd *pd = how->pd ?: device()->pd;
	struct ibv_cq_init_attr_ex init = {
		.cqe = 2 * QUEUE_DEPTH,
		.wc_flags = IBV_WC_EX_WITH_BYTE_LEN | IBV_WC_EX_WITH_FLOW_TAG |
			    IBV_WC_EX_WITH_CVLAN |
			    IBV_WC_EX_WITH_COMPLETION_TIMESTAMP,
	};
	struct mlx5dv_obj view = { .cq.out = &queue->ring };

	queue->bytes = keep(OBJECT_MEMORY, calloc(1, size));
	queue->mr = keep(OBJECT_MR, ibv_reg_mr(pd, queue->bytes, size,
					       IBV_ACCESS_LOCAL_WRITE));
	queue->cq = keep(OBJECT_CQ, ibv_create_cq_ex(pd->context, &init));
	view.cq.in = ibv_cq_ex_to_cq(queue->cq);
	assert_ok(mlx5dv_init_obj(&view, MLX5DV_OBJ_CQ));
	(how->work_queue ? create_wq : create_qp)(queue, pd, how);
	while (!how->empty && queue->posted < QUEUE_DEPTH)
		post_slot(queue, SLOT_SIZE);
	return queue;
}

static uint8_t *slot_of(const struct queue *queue, uint32_t id)
{
	return queue->bytes + SEND_ROOM + id % (2 * QUEUE_DEPTH) * SLOT_SIZE;
}

void post_slot(struct queue *queue, uint32_t size)
{
	struct ibv_sge sge = { (uintptr_t)slot_of(queue, queue->posted), size,
			       queue->mr->lkey };
	struct ibv_recv_wr request = { queue->posted++, NULL, &sge, 1 }, *bad;

	assert_ok(queue->wq ? ibv_post_wq_recv(queue->wq, &request, &bad)
			    : ibv_post_recv(queue->qp, &request, &bad));
}

struct received receive(struct queue *queue)
{
	const struct mlx5_cqe64 *entries = queue->ring.buf;
	struct ibv_poll_cq_attr attr = { 0 };
	struct ibv_cq_ex *cq = queue->cq;
	struct received got;

	WAIT_UNTIL(!ibv_start_poll(cq, &attr));
	assert_int_equal(cq->wr_id, queue->polled);
	got = (struct received){
		.status = cq->status,
		.entry = entries[queue->polled % queue->ring.cqe_cnt],
		.bytes = slot_of(queue, queue->polled),
	};
	queue->polled++;
	if (!got.status) {
		assert_int_equal(ibv_wc_read_opcode(cq), IBV_WC_RECV);
		got.length = ibv_wc_read_byte_len(cq);
		got.tag = ibv_wc_read_flow_tag(cq);
		got.flags = ibv_wc_read_wc_flags(cq);
		got.vlan = ibv_wc_read_cvlan(cq);
		got.timestamp = ibv_wc_read_completion_ts(cq);
		memcpy(&got.hash, (uint8_t *)&got.entry + CQE_HASH_BYTE,
		       sizeof(got.hash));
		got.hash = be32toh(got.hash);
	}
	ibv_end_poll(cq);
	if (!got.status)
		post_slot(queue, SLOT_SIZE);
	return got;
}

struct received expect_frame(struct queue *queue,
			     const struct test_frame *frame)
{
	struct received got = receive(queue);

	assert_int_equal(got.status, IBV_WC_SUCCESS);
	assert_int_equal(got.length, frame->length);
	expect_same(got.bytes, frame->bytes, frame->length);
	return got;
}

static int post_with_wr_api(struct ibv_qp_ex *qp,
			    const struct ibv_send_wr *request)
{
	const struct ibv_sge *first = request->sg_list;

	ibv_wr_start(qp);
	qp->wr_id = request->wr_id;
	qp->wr_flags = request->send_flags & ~IBV_SEND_INLINE;
	if (request->opcode == IBV_WR_TSO)
		ibv_wr_send_tso(qp, request->tso.hdr, request->tso.hdr_sz,
				request->tso.mss);
	else
		ibv_wr_send(qp);
	if (request->send_flags & IBV_SEND_INLINE)
		/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
		ibv_wr_set_inline_data(qp, (void *)first->addr, first->length);
	else
		ibv_wr_set_sge_list(qp, request->num_sge, first);
	return ibv_wr_complete(qp);
}

static void post_send(struct queue *queue, struct ibv_send_wr *request)
{
	struct ibv_send_wr *bad;

	request->send_flags |= IBV_SEND_SIGNALED;
	assert_ok(form.wr_api ? post_with_wr_api(ibv_qp_to_qp_ex(queue->qp),
						 request)
			      : ibv_post_send(queue->qp, request, &bad));
}

enum ibv_wc_status try_send(struct queue *queue, struct ibv_send_wr *request)
{
	struct ibv_wc wc;

	post_send(queue, request);
	wc = next_completion(queue->send_cq);
	if (!wc.status)
		assert_int_equal(wc.opcode, request->opcode == IBV_WR_TSO
						    ? IBV_WC_TSO
						    : IBV_WC_SEND);
	return wc.status;
}

static void send_copies(struct queue *queue, const struct test_frame *frame,
			unsigned int flags, uint32_t count)
{
	struct ibv_sge sge = { (uintptr_t)queue->bytes, frame->length,
			       queue->mr->lkey };
	struct ibv_send_wr request = { .sg_list = &sge,
				       .num_sge = 1,
				       .opcode = IBV_WR_SEND,
				       .send_flags = flags };

	memcpy(queue->bytes, frame->bytes, frame->length);
	for (uint32_t done = 0; done < count; done++) {
		for (; request.wr_id < MIN(count, done + QUEUE_DEPTH / 2);
		     request.wr_id++)
			post_send(queue, &request);
		expect_completion(queue->send_cq, done, IBV_WC_SUCCESS);
	}
	/* Offloads change the frame on the wire, never in memory. */
	expect_same(queue->bytes, frame->bytes, frame->length);
}

void send_frame(struct queue *queue, const struct test_frame *frame,
		unsigned int flags)
{
	send_copies(queue, frame, flags, 1);
}

void send_stream(struct queue *queue, const struct test_frame *frame,
		 uint32_t count)
{
	send_copies(queue, frame, 0, count);
}

/* The first GID is the MAC's link-local address. */
void port_mac(uint8_t mac[ETH_ALEN])
{
	union ibv_gid gid;

	assert_ok(ibv_query_gid(device()->context, PORT, 0, &gid));
	memcpy(mempcpy(mac, gid.raw + 8, 3), gid.raw + 13, 3);
	mac[0] ^= 2;
}

struct spread spread_create(void)
{
	struct ibv_wq *wqs[RSS_QUEUES];
	struct ibv_rwq_ind_table_init_attr init = { __builtin_ctz(RSS_QUEUES),
						    wqs };
	struct spread spread;

	for (int i = 0; i < RSS_QUEUES; i++) {
		spread.queues[i] = QUEUE(.work_queue = true);
		wqs[i] = spread.queues[i]->wq;
	}
	spread.table = keep(OBJECT_TABLE,
			    ibv_create_rwq_ind_table(device()->context, &init));
	return spread;
}

struct ibv_qp_init_attr_ex hash_attributes(struct ibv_rwq_ind_table *table,
					   uint64_t fields)
{
	return (struct ibv_qp_init_attr_ex){
		.qp_type = IBV_QPT_RAW_PACKET,
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_IND_TABLE |
			     IBV_QP_INIT_ATTR_RX_HASH,
		.pd = device()->pd,
		.rwq_ind_tbl = table,
		.rx_hash_conf = { IBV_RX_HASH_FUNC_TOEPLITZ, KEY_SIZE,
				  (uint8_t *)rss_key, fields },
	};
}

struct ibv_qp *hash_qp(struct ibv_rwq_ind_table *table, uint64_t fields)
{
	struct ibv_qp_init_attr_ex init = hash_attributes(table, fields);
	struct mlx5dv_qp_init_attr driver = {
		.comp_mask = MLX5DV_QP_INIT_ATTR_MASK_QP_CREATE_FLAGS,
		.create_flags = MLX5DV_QP_CREATE_TUNNEL_OFFLOADS,
	};

	return keep(OBJECT_QP,
		    mlx5dv_create_qp(device()->context, &init, &driver));
}
