#include "queues.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "device.h"

#define PAGE 4096

void side_open(struct side *side, const struct job *job)
{
	size_t length;
	char *memory;

	side->job = job;
	side->pd = open_device(&side->card.lid);
	side->stride = ALIGN_UP(job->size + sizeof(struct ibv_grh), CACHE_LINE);
	side->slots = MAX((uint64_t)job->rotate * MIB / side->stride, 1U);
	length = ALIGN_UP(side->slots * side->stride + job->misalign, PAGE);
	memory = made(aligned_alloc(PAGE, length), "a buffer");
	memset(memory, 1, length);
	side->mr = made(ibv_reg_mr(side->pd, memory, length, ALL_ACCESS),
			"ibv_reg_mr");
	side->card.address = (uintptr_t)memory + job->misalign;
	side->card.rkey = side->mr->rkey;
}

static struct ibv_cq *create_cq(const struct side *side, uint32_t entries)
{
	struct ibv_context *context = side->pd->context;
	struct ibv_comp_channel *channel = NULL;
	struct ibv_cq *cq;

	if (side->job->events)
		channel = made(ibv_create_comp_channel(context),
			       "ibv_create_comp_channel");
	cq = made(ibv_create_cq(context, (int)entries, NULL, channel, 0),
		  "ibv_create_cq");
	if (channel)
		check(ibv_req_notify_cq(cq, 0), "ibv_req_notify_cq");
	return cq;
}

static struct ibv_xrcd *open_xrcd(struct ibv_context *context)
{
	struct ibv_xrcd_init_attr attr = {
		.comp_mask = IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS,
		.fd = -1,
		.oflags = O_CREAT,
	};

	return made(ibv_open_xrcd(context, &attr), "ibv_open_xrcd");
}

static struct ibv_srq *create_srq(struct side *side, struct ibv_cq *cq,
				  struct ibv_xrcd *xrcd, uint32_t entries)
{
	struct ibv_srq_init_attr_ex attr = {
		.attr = { .max_wr = entries, .max_sge = side->job->pieces },
		.comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD,
		.srq_type = xrcd ? IBV_SRQT_XRC : IBV_SRQT_BASIC,
		.pd = side->pd,
		.xrcd = xrcd,
		.cq = cq,
	};
	struct ibv_srq *srq;

	if (xrcd)
		attr.comp_mask |= IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ;
	srq = made(ibv_create_srq_ex(side->pd->context, &attr),
		   "ibv_create_srq_ex");
	if (xrcd)
		check(ibv_get_srq_num(srq, &side->card.srq_number),
		      "ibv_get_srq_num");
	return srq;
}

void queues_create(struct queues *queues, struct side *side, bool receives,
		   uint32_t count, uint32_t *qpns)
{
	const struct job *job = side->job;
	uint32_t depth = job_depth(job) * (receives ? RECEIVES_PER_REQUEST : 1);
	struct ibv_cq *cq = create_cq(side, count * depth);
	struct ibv_qp_init_attr_ex attr = {
		.qp_type = job->type,
		.send_cq = cq,
		.recv_cq = cq,
		.cap = { .max_send_wr = receives ? 1 : depth,
			 .max_recv_wr = receives ? depth : 0,
			 .max_send_sge = job->pieces,
			 .max_recv_sge = job->pieces },
		.sq_sig_all = true,
		.comp_mask = IBV_QP_INIT_ATTR_PD,
		.pd = side->pd,
	};

	*queues = (struct queues){ side, cq, .count = count };
	if (receives && job->type == IBV_QPT_XRC_SEND) {
		attr.qp_type = IBV_QPT_XRC_RECV;
		attr.comp_mask = IBV_QP_INIT_ATTR_XRCD;
		attr.xrcd = open_xrcd(cq->context);
	}
	if (receives && (job->srq || attr.xrcd))
		queues->srq = create_srq(side, cq, attr.xrcd, count * depth);
	attr.srq = attr.xrcd ? NULL : queues->srq;
	queues->qps = made(calloc(count, sizeof(void *)), "memory");
	for (uint32_t i = 0; i < count; i++) {
		struct ibv_qp_init_attr_ex copy = attr;

		queues->qps[i] = made(ibv_create_qp_ex(cq->context, &copy),
				      "ibv_create_qp_ex");
		qpns[i] = queues->qps[i]->qp_num;
	}
}

void queues_connect(struct queues *queues, const struct card *peer,
		    const uint32_t *peer_qpns)
{
	queues->peer = *peer;
	queues->peer_qpns = peer_qpns;
	queues->ah = create_ah(queues->side->pd, peer->lid);
	for (uint32_t i = 0; i < queues->count; i++)
		make_ready(queues->qps[i],
			   (struct address){ peer->lid, peer_qpns[i] });
}

/*
 * Cut `length` bytes at the next slot into `list`. Returns the slot's offset.
 */
static uint64_t next_slot(struct queues *queues, uint32_t length,
			  struct ibv_sge *list)
{
	const struct side *side = queues->side;
	uint32_t pieces = side->job->pieces, each = length / pieces;
	uint64_t offset = queues->posted++ % side->slots * side->stride;

	for (uint64_t i = 0; i < pieces; i++)
		list[i] = (struct ibv_sge){
			side->card.address + offset + i * each,
			i + 1 < pieces ? each : length - i * each,
			side->mr->lkey,
		};
	return offset;
}

void queues_post_request(struct queues *queues, uint32_t index,
			 uint32_t immediate)
{
	const struct job *job = queues->side->job;
	struct ibv_sge list[MAX_PIECES];
	struct ibv_send_wr *bad, request = {
		.wr_id = index,
		.sg_list = list,
		.num_sge = (int)job->pieces,
		.opcode = job->opcode,
		.imm_data = immediate,
		.qp_type.xrc.remote_srqn = queues->peer.srq_number,
	};
	uint64_t address =
		queues->peer.address + next_slot(queues, job->size, list);

	if (job->type == IBV_QPT_UD) {
		request.wr.ud.ah = queues->ah;
		request.wr.ud.remote_qpn = queues->peer_qpns[index];
	} else if (job->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
		request.wr.atomic.remote_addr = address;
		request.wr.atomic.rkey = queues->peer.rkey;
	} else {
		request.wr.rdma.remote_addr = address;
		request.wr.rdma.rkey = queues->peer.rkey;
	}
	check(ibv_post_send(queues->qps[index], &request, &bad),
	      "ibv_post_send");
}

void queues_post_receive(struct queues *queues, uint32_t index)
{
	const struct job *job = queues->side->job;
	uint32_t header = job->type == IBV_QPT_UD ? sizeof(struct ibv_grh) : 0;
	struct ibv_sge list[MAX_PIECES];
	struct ibv_recv_wr *bad,
		request = { index, NULL, list, (int)job->pieces };

	next_slot(queues, header + job->size, list);
	check(queues->srq ? ibv_post_srq_recv(queues->srq, &request, &bad)
			  : ibv_post_recv(queues->qps[index], &request, &bad),
	      "posting a receive");
}

int queues_poll(struct queues *queues, struct ibv_wc *completions, int room,
		bool waits)
{
	int found;

	while (!(found = take_completions(queues->cq, completions, room)) &&
	       waits && queues->cq->channel)
		await_cq_event(queues->cq);
	return found;
}
