#include <errno.h>
#include <infiniband/mlx5dv.h>
#include <stdlib.h>

#include "port.h"

#define SLOTS (RECEIVE_QUEUES * RECEIVE_DEPTH)

/* The key that most drivers use. */
static uint8_t toeplitz_key[40] = {
	0x6d, 0x5a, 0x56, 0xda, 0x25, 0x5b, 0x0e, 0xc2, 0x41, 0x67,
	0x25, 0x3d, 0x43, 0xa3, 0x8f, 0xb0, 0xd0, 0xca, 0x2b, 0xcb,
	0xae, 0x7b, 0x30, 0xb4, 0x77, 0xcb, 0x2d, 0xa3, 0x80, 0x30,
	0xf2, 0x0c, 0x6a, 0x42, 0xb7, 0x3b, 0xbe, 0xac, 0x01, 0xfa,
};

static void post(struct ibv_wq *queue, struct ibv_recv_wr *list)
{
	struct ibv_recv_wr *bad;

	if (list)
		check(ibv_post_wq_recv(queue, list, &bad), "ibv_post_wq_recv");
}

static struct ibv_wq *create_queue(const struct receiver *receiver)
{
	struct ibv_wq_init_attr init = { .wq_type = IBV_WQT_RQ,
					 .max_wr = RECEIVE_DEPTH,
					 .max_sge = 1,
					 .pd = receiver->pd,
					 .cq = receiver->cq };
	struct ibv_wq_attr ready = { .attr_mask = IBV_WQ_ATTR_STATE,
				     .wq_state = IBV_WQS_RDY };
	struct ibv_wq *queue =
		need(ibv_create_wq(init.pd->context, &init), "ibv_create_wq");

	check(ibv_modify_wq(queue, &ready), "ibv_modify_wq");
	return queue;
}

struct receiver *receiver_create(const struct port *port)
{
	struct receiver *receiver =
		need(calloc(1, sizeof(*receiver)), "calloc");
	struct ibv_rwq_ind_table_init_attr table = {
		.log_ind_tbl_size = __builtin_ctz(RECEIVE_QUEUES),
		.ind_tbl = receiver->queues,
	};
	uint8_t *memory = need(aligned_alloc(SLOT_SIZE, SLOTS * SLOT_SIZE),
			       "aligned_alloc");
	struct ibv_mr *mr = need(ibv_reg_mr(port->pd, memory, SLOTS * SLOT_SIZE,
					    IBV_ACCESS_LOCAL_WRITE),
				 "ibv_reg_mr");

	receiver->pd = port->pd;
	receiver->mr = mr;
	receiver->cq = need(ibv_create_cq(port->context, SLOTS, NULL, NULL, 0),
			    "ibv_create_cq");
	for (int i = 0; i < RECEIVE_QUEUES; i++)
		receiver->queues[i] = create_queue(receiver);
	for (int slot = 0; slot < SLOTS; slot++) {
		receiver->pieces[slot] =
			(struct ibv_sge){ (uintptr_t)memory + slot * SLOT_SIZE,
					  SLOT_SIZE, mr->lkey };
		receiver->requests[slot] = (struct ibv_recv_wr){
			.wr_id = slot,
			.sg_list = &receiver->pieces[slot],
			.num_sge = 1,
		};
		post(receiver->queues[slot / RECEIVE_DEPTH],
		     &receiver->requests[slot]);
	}
	receiver->table = need(ibv_create_rwq_ind_table(port->context, &table),
			       "ibv_create_rwq_ind_table");
	return receiver;
}

struct ibv_qp *receiver_hash_qp(const struct receiver *receiver,
				uint64_t fields)
{
	struct ibv_qp_init_attr_ex init = {
		.qp_type = IBV_QPT_RAW_PACKET,
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_IND_TABLE |
			     IBV_QP_INIT_ATTR_RX_HASH,
		.pd = receiver->pd,
		.rwq_ind_tbl = receiver->table,
		.rx_hash_conf = { .rx_hash_function = IBV_RX_HASH_FUNC_TOEPLITZ,
				  .rx_hash_key_len = sizeof(toeplitz_key),
				  .rx_hash_key = toeplitz_key,
				  .rx_hash_fields_mask = fields },
	};
	/* Without this flag, Linux refuses IBV_RX_HASH_INNER. */
	struct mlx5dv_qp_init_attr driver = {
		.comp_mask = MLX5DV_QP_INIT_ATTR_MASK_QP_CREATE_FLAGS,
		.create_flags = MLX5DV_QP_CREATE_TUNNEL_OFFLOADS,
	};

	return need(mlx5dv_create_qp(init.pd->context, &init, &driver),
		    "mlx5dv_create_qp");
}

int receiver_poll(struct receiver *receiver)
{
	struct ibv_recv_wr *lists[RECEIVE_QUEUES] = { 0 };
	struct ibv_wc completions[2 * BURST];
	int count = ibv_poll_cq(receiver->cq, 2 * BURST, completions);

	check(count < 0 ? EIO : 0, "ibv_poll_cq");
	for (int i = count - 1; i >= 0; i--) {
		uint64_t slot = completions[i].wr_id;
		uint64_t queue = slot / RECEIVE_DEPTH;

		check(completions[i].status ? EIO : 0, "receive");
		receiver->frames[queue]++;
		receiver->requests[slot].next = lists[queue];
		lists[queue] = &receiver->requests[slot];
	}
	for (int i = 0; i < RECEIVE_QUEUES; i++)
		post(receiver->queues[i], lists[i]);
	return count;
}

void receiver_destroy(struct receiver *receiver)
{
	void *memory = receiver->mr->addr;

	check(ibv_destroy_rwq_ind_table(receiver->table),
	      "ibv_destroy_rwq_ind_table");
	for (int i = 0; i < RECEIVE_QUEUES; i++)
		check(ibv_destroy_wq(receiver->queues[i]), "ibv_destroy_wq");
	check(ibv_destroy_cq(receiver->cq), "ibv_destroy_cq");
	check(ibv_dereg_mr(receiver->mr), "ibv_dereg_mr");
	free(memory);
	free(receiver);
}
