#include "link.h"

#include <time.h>

#define PATIENCE_SECONDS 40

void give_up(const char *file, int line, const char *condition)
{
	fprintf(stderr, "%s:%d: not true: %s\n", file, line, condition);
	exit(EXIT_FAILURE);
}

struct ibv_pd *open_device(const char *name)
{
	struct ibv_device **list = ibv_get_device_list(NULL);
	struct ibv_context *context = NULL;
	struct ibv_pd *pd;

	for (int i = 0; list && list[i]; i++)
		if (!strcmp(ibv_get_device_name(list[i]), name))
			context = ibv_open_device(list[i]);
	require(context);
	ibv_free_device_list(list);
	pd = ibv_alloc_pd(context);
	require(pd);
	return pd;
}

void close_device(struct ibv_pd *pd)
{
	struct ibv_context *context = pd->context;

	require(!ibv_dealloc_pd(pd));
	require(!ibv_close_device(context));
}

struct ibv_qp_init_attr_ex qp_plan(struct ibv_pd *pd, struct ibv_cq *cq)
{
	return (struct ibv_qp_init_attr_ex){
		.send_cq = cq,
		.recv_cq = cq,
		.cap = { DEPTH, DEPTH, 1, 1, 64 },
		.qp_type = IBV_QPT_RC,
		.comp_mask = IBV_QP_INIT_ATTR_PD,
		.pd = pd,
	};
}

void end_open(struct end *end, struct ibv_pd *pd, void *bytes, size_t size)
{
	struct ibv_qp_init_attr_ex plan;

	end->pd = pd;
	end->bytes = bytes;
	end->mr = ibv_reg_mr(pd, bytes, size, ALL_ACCESS);
	if (!end->cq)
		end->cq = ibv_create_cq(pd->context, 2 * DEPTH, NULL, NULL, 0);
	require(end->mr && end->cq);
	plan = qp_plan(pd, end->cq);
	if (!end->qp)
		end->qp = ibv_create_qp_ex(pd->context, &plan);
	require(end->qp);
}

void end_close(struct end *end)
{
	require(!end->qp || !ibv_destroy_qp(end->qp));
	require(!end->cq || !ibv_destroy_cq(end->cq));
	require(!end->mr || !ibv_dereg_mr(end->mr));
	*end = (struct end){ 0 };
}

void swap(int channel, void *data, size_t size)
{
	require(write(channel, data, size) == (ssize_t)size);
	require(read(channel, data, size) == (ssize_t)size);
}

void meet(int channel)
{
	swap(channel, &(char){ 0 }, 1);
}

struct card card_of(const struct end *end)
{
	struct ibv_port_attr port;

	require(!ibv_query_port(end->pd->context, 1, &port));
	return (struct card){ port.lid, end->qp->qp_num, end->mr->rkey,
			      (uintptr_t)end->bytes };
}

void end_connect(struct end *end, struct card remote, uint8_t timeout)
{
	static const int masks[] = {
		[IBV_QPS_INIT] =
			IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS,
		[IBV_QPS_RTR] = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
				IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
				IBV_QP_MIN_RNR_TIMER,
		[IBV_QPS_RTS] = IBV_QP_SQ_PSN | IBV_QP_TIMEOUT |
				IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
				IBV_QP_MAX_QP_RD_ATOMIC,
	};
	struct ibv_qp_attr attr = {
		.port_num = 1,
		.qp_access_flags = ALL_ACCESS,
		.ah_attr = { .dlid = remote.lid, .port_num = 1 },
		.path_mtu = IBV_MTU_4096,
		.dest_qp_num = remote.qpn,
		.max_rd_atomic = 4,
		.max_dest_rd_atomic = end->served_reads ? end->served_reads : 4,
		.min_rnr_timer = 12,
		.timeout = timeout,
		.retry_cnt = 7,
		.rnr_retry = 7,
	};

	end->remote = remote;
	for (attr.qp_state = IBV_QPS_INIT; attr.qp_state <= IBV_QPS_RTS;
	     attr.qp_state++)
		require(!ibv_modify_qp(end->qp, &attr,
				       IBV_QP_STATE | masks[attr.qp_state]));
}

void post(const struct end *end, enum ibv_wr_opcode opcode, unsigned int flags,
	  size_t offset, uint32_t length)
{
	struct ibv_sge sge = { (uintptr_t)end->bytes + offset, length,
			       end->mr->lkey };
	struct ibv_send_wr request = {
		.sg_list = &sge,
		.num_sge = 1,
		.opcode = opcode,
		.send_flags = flags,
		.wr.rdma = { end->remote.address + offset, end->remote.rkey },
	};
	struct ibv_send_wr *bad;

	require(!ibv_post_send(end->qp, &request, &bad));
}

void post_receive(const struct end *end, size_t offset, uint32_t length)
{
	struct ibv_sge sge = { (uintptr_t)end->bytes + offset, length,
			       end->mr->lkey };
	struct ibv_recv_wr request = { .sg_list = &sge, .num_sge = 1 }, *bad;

	require(end->qp->srq ? !ibv_post_srq_recv(end->qp->srq, &request, &bad)
			     : !ibv_post_recv(end->qp, &request, &bad));
}

struct ibv_wc next_completion(const struct end *end)
{
	time_t deadline = time(NULL) + PATIENCE_SECONDS;
	struct ibv_wc completion;
	int count;

	while (!(count = ibv_poll_cq(end->cq, 1, &completion)))
		require(time(NULL) < deadline);
	require(count == 1);
	return completion;
}

void complete(const struct end *end)
{
	require(next_completion(end).status == IBV_WC_SUCCESS);
}
