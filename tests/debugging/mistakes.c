/*
 * Small programs on two connected QPs. Each has one bug, unless it is mended.
 * usage: mistakes CASE [mended]
 */
#include <errno.h>
#include <sys/mman.h>

#include "link.h"

#define SIZE 65536
#define MESSAGE 2048
#define QKEY 1

static bool mended;
static struct ibv_pd *pd;
static struct end near, far;

static void *map(void)
{
	void *bytes = mmap(NULL, SIZE, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	require(bytes != MAP_FAILED);
	return bytes;
}

/* Whatever a case has put in the ends beforehand stays. */
static void connect_ends(void)
{
	end_open(&near, pd, map(), SIZE);
	end_open(&far, pd, map(), SIZE);
	end_connect(&near, card_of(&far), USUAL_TIMEOUT);
	end_connect(&far, card_of(&near), USUAL_TIMEOUT);
}

static void write_signaled(void)
{
	post(&near, IBV_WR_RDMA_WRITE, IBV_SEND_SIGNALED, 0, MESSAGE);
}

/* Do it before the completion, or after it when mended. */
static void around_completion(void (*deed)(void))
{
	if (!mended)
		deed();
	complete(&near);
	if (mended)
		deed();
}

static void scribble(void)
{
	near.bytes[MESSAGE - 1]++;
}

static void unmap(void)
{
	require(!munmap(near.bytes, SIZE));
}

static void deregister(void)
{
	require(!ibv_dereg_mr(near.mr));
	near.mr = NULL;
}

static void changed(void)
{
	connect_ends();
	write_signaled();
	near.bytes[MESSAGE]++;
	around_completion(scribble);
}

static void changed_late(void)
{
	connect_ends();
	write_signaled();
	usleep(50000);
	around_completion(scribble);
}

static void changed_unsignaled(void)
{
	connect_ends();
	post(&near, IBV_WR_RDMA_WRITE, 0, 0, MESSAGE);
	post(&near, IBV_WR_RDMA_WRITE, IBV_SEND_SIGNALED, MESSAGE, 8);
	around_completion(scribble);
}

static void changed_before_reply(void)
{
	connect_ends();
	post_receive(&near, MESSAGE, 8);
	write_signaled();
	if (!mended)
		scribble();
	post(&far, IBV_WR_SEND, IBV_SEND_SIGNALED, 0, 8);
	complete(&far);
	scribble();
	complete(&near);
	complete(&near);
}

/* Inline data is copied when it is posted. */
static void changed_not_inline(void)
{
	connect_ends();
	post(&near, IBV_WR_RDMA_WRITE,
	     IBV_SEND_SIGNALED | (mended ? IBV_SEND_INLINE : 0), MESSAGE - 8,
	     8);
	scribble();
	complete(&near);
}

static void changed_extended(void)
{
	struct ibv_cq_init_attr_ex size = { .cqe = 2 * DEPTH };
	struct ibv_cq_ex *cq = ibv_create_cq_ex(pd->context, &size);
	struct ibv_qp_init_attr_ex plan = qp_plan(pd, ibv_cq_ex_to_cq(cq));
	struct ibv_poll_cq_attr plain = { 0 };
	struct ibv_qp_ex *qp;

	plan.comp_mask |= IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
	plan.send_ops_flags = IBV_QP_EX_WITH_RDMA_WRITE;
	near.cq = plan.send_cq;
	near.qp = ibv_create_qp_ex(pd->context, &plan);
	connect_ends();
	qp = ibv_qp_to_qp_ex(near.qp);
	ibv_wr_start(qp);
	qp->wr_flags = IBV_SEND_SIGNALED;
	ibv_wr_rdma_write(qp, near.remote.rkey, near.remote.address);
	ibv_wr_set_sge(qp, near.mr->lkey, (uintptr_t)near.bytes, MESSAGE);
	require(!ibv_wr_complete(qp));
	near.bytes[0] += !mended;
	while (ibv_start_poll(cq, &plain) == ENOENT)
		;
	require(cq->status == IBV_WC_SUCCESS);
	ibv_end_poll(cq);
}

static void changed_before_event(void)
{
	struct ibv_comp_channel *channel = ibv_create_comp_channel(pd->context);
	struct ibv_wc completion;
	struct ibv_cq *cq;
	void *context;

	near.cq = ibv_create_cq(pd->context, 2 * DEPTH, NULL, channel, 0);
	connect_ends();
	write_signaled();
	near.bytes[0] += !mended;
	require(!ibv_req_notify_cq(near.cq, 0));
	require(!ibv_get_cq_event(channel, &cq, &context));
	ibv_ack_cq_events(cq, 1);
	require(ibv_poll_cq(cq, 1, &completion) == 1);
	end_close(&near);
	require(!ibv_destroy_comp_channel(channel));
}

static void unmapped(void)
{
	connect_ends();
	write_signaled();
	/* The adapter has read the buffer by now. */
	post(&near, IBV_WR_SEND, 0, MESSAGE, 0);
	post_receive(&far, 0, MESSAGE);
	complete(&far);
	around_completion(unmap);
}

static void unmapped_before_post(void)
{
	connect_ends();
	if (!mended)
		unmap();
	write_signaled();
	require((next_completion(&near).status == IBV_WC_SUCCESS) == mended);
}

static void unmapped_receive(void)
{
	connect_ends();
	post_receive(&near, 0, MESSAGE);
	if (!mended)
		unmap();
	post(&far, IBV_WR_SEND, 0, 0, MESSAGE);
	require((next_completion(&near).status == IBV_WC_SUCCESS) == mended);
}

static void unmapped_idle_receive(void)
{
	connect_ends();
	post_receive(&near, 0, MESSAGE);
	if (mended)
		require(!ibv_modify_qp(
			near.qp,
			&(struct ibv_qp_attr){ .qp_state = IBV_QPS_ERR },
			IBV_QP_STATE));
	unmap();
}

static void map_again(struct end *end)
{
	require(mmap(end->bytes, SIZE, PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
		     0) == end->bytes);
}

/* The key is stale even though a second region covers the new memory. */
static void remapped(void)
{
	struct ibv_mr *old, *new;

	connect_ends();
	map_again(&near);
	old = near.mr;
	new = ibv_reg_mr(pd, near.bytes, SIZE, ALL_ACCESS);
	require(!ibv_dereg_mr(ibv_reg_mr(pd, near.bytes, SIZE, ALL_ACCESS)));
	near.mr = mended ? new : old;
	write_signaled();
	require((next_completion(&near).status == IBV_WC_SUCCESS) == mended);
	require(!ibv_dereg_mr(mended ? old : new));
}

static void remapped_target(void)
{
	connect_ends();
	if (!mended)
		map_again(&far);
	write_signaled();
	require((next_completion(&near).status == IBV_WC_SUCCESS) == mended);
}

static void deregistered(void)
{
	connect_ends();
	post_receive(&far, 0, MESSAGE);
	post(&near, IBV_WR_SEND, IBV_SEND_SIGNALED, 0, MESSAGE);
	complete(&far);
	around_completion(deregister);
}

static void open_for_datagrams(struct end *end)
{
	const int masks[] = { IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY, 0,
			      IBV_QP_SQ_PSN };
	struct ibv_qp_attr attr = { .port_num = 1, .qkey = QKEY };
	struct ibv_qp_init_attr_ex plan;

	end->cq = ibv_create_cq(pd->context, 2 * DEPTH, NULL, NULL, 0);
	plan = qp_plan(pd, end->cq);
	plan.qp_type = IBV_QPT_UD;
	end->qp = ibv_create_qp_ex(pd->context, &plan);
	end_open(end, pd, map(), SIZE);
	for (int i = 0; i < 3; i++) {
		attr.qp_state = IBV_QPS_INIT + i;
		require(!ibv_modify_qp(end->qp, &attr,
				       IBV_QP_STATE | masks[i]));
	}
}

/* It is mended by making no further use of the QP. */
static void take_from_datagram(void (*deed)(void))
{
	struct ibv_send_wr request, *bad;
	struct ibv_sge piece;
	struct ibv_ah *ah;

	open_for_datagrams(&near);
	open_for_datagrams(&far);
	ah = ibv_create_ah(pd, &(struct ibv_ah_attr){ .dlid = card_of(&far).lid,
						      .port_num = 1 });
	piece = (struct ibv_sge){ (uintptr_t)near.bytes, 256, near.mr->lkey };
	request = (struct ibv_send_wr){
		.sg_list = &piece,
		.num_sge = 1,
		.opcode = IBV_WR_SEND,
		.send_flags = IBV_SEND_SIGNALED,
		.wr.ud = { ah, far.qp->qp_num, QKEY },
	};
	post_receive(&far, 0, MESSAGE);
	require(!ibv_post_send(near.qp, &request, &bad));
	complete(&far);
	deed();
	if (!mended)
		complete(&near);
	require(!ibv_destroy_ah(ah));
}

static void deregistered_datagram(void)
{
	take_from_datagram(deregister);
}

static void unmapped_datagram(void)
{
	take_from_datagram(unmap);
}

static void deregistered_receive(void)
{
	connect_ends();
	post_receive(&near, 0, MESSAGE);
	if (mended) {
		post(&far, IBV_WR_SEND, 0, 0, 0);
		complete(&near);
	}
	deregister();
}

static void deregistered_shared_receive(void)
{
	struct ibv_srq *srq = ibv_create_srq(
		pd, &(struct ibv_srq_init_attr){ .attr = { DEPTH, 1 } });
	struct ibv_qp_init_attr_ex plan;

	near.cq = ibv_create_cq(pd->context, 2 * DEPTH, NULL, NULL, 0);
	plan = qp_plan(pd, near.cq);
	plan.srq = srq;
	near.qp = ibv_create_qp_ex(pd->context, &plan);
	deregistered_receive();
	end_close(&near);
	require(!ibv_destroy_srq(srq));
}

static void cq_below_queue(void)
{
	near.cq = ibv_create_cq(pd->context, mended ? DEPTH : 2, NULL, NULL, 0);
	connect_ends();
}

/* Each queue alone would fit. */
static void cq_below_requests(void)
{
	near.cq = ibv_create_cq(pd->context, DEPTH - 1, NULL, NULL, 0);
	connect_ends();
	for (int i = 0; i < DEPTH - mended; i++)
		post_receive(&near, 0, MESSAGE);
	for (int i = 0; i < 4 * DEPTH; i++) {
		write_signaled();
		complete(&near);
	}
}

/* What a QP had posted when it was reset is not due any more. */
static void cq_after_reset(void)
{
	near.cq = ibv_create_cq(pd->context, DEPTH - 1, NULL, NULL, 0);
	connect_ends();
	for (int round = 0; round < 3; round++) {
		require(!ibv_modify_qp(near.qp, &(struct ibv_qp_attr){ 0 },
				       IBV_QP_STATE));
		end_connect(&near, near.remote, USUAL_TIMEOUT);
		for (int i = 0; i < DEPTH - mended; i++)
			post_receive(&near, 0, MESSAGE);
		write_signaled();
	}
}

static void leak_at_exit(void)
{
	connect_ends();
	end_close(&far);
	if (!mended)
		exit(EXIT_SUCCESS);
}

static void leak_at_close(void)
{
	struct ibv_pd *other = open_device("mlx5_1");

	if (mended)
		close_device(other);
	else
		require(!ibv_close_device(other->context));
}

/* For a limit of 96 KiB. */
static void memlock(void)
{
	void *bytes = map();

	end_open(&near, pd, bytes, SIZE);
	if (mended)
		deregister();
	end_open(&far, pd, bytes, SIZE);
}

static void read_depth(void)
{
	far.served_reads = mended ? 2 : 1;
	connect_ends();
	for (int round = 0; round < 2; round++) {
		post(&near, IBV_WR_RDMA_READ, 0, 0, 8);
		post(&near, IBV_WR_RDMA_READ, IBV_SEND_SIGNALED, 8, 8);
		next_completion(&near);
	}
}

static void drained(void)
{
	struct ibv_qp_attr attr = { .qp_state = mended ? IBV_QPS_RTS
						       : IBV_QPS_SQD };

	connect_ends();
	require(!ibv_modify_qp(near.qp, &attr, IBV_QP_STATE));
}

/* Take a QP of `type` on Ethernet to RTR, with these masks for the steps. */
static void make_ready(enum ibv_qp_type type, struct ibv_qp_attr *attr,
		       int initial, int ready)
{
	struct ibv_pd *ethernet = open_device("mlx5_1");
	struct ibv_context *context = ethernet->context;
	struct end end = { .cq = ibv_create_cq(context, DEPTH, NULL, NULL, 0) };
	struct ibv_qp_init_attr_ex plan = qp_plan(ethernet, end.cq);

	plan.qp_type = type;
	end.qp = ibv_create_qp_ex(context, &plan);
	require(end.qp);
	attr->port_num = 1;
	attr->qp_state = IBV_QPS_INIT;
	require(!ibv_modify_qp(end.qp, attr,
			       IBV_QP_STATE | IBV_QP_PORT | initial));
	attr->qp_state = IBV_QPS_RTR;
	require(!ibv_modify_qp(end.qp, attr, IBV_QP_STATE | ready));
	end_close(&end);
	close_device(ethernet);
}

static void nobodys_address(void)
{
	struct ibv_qp_attr attr = {
		.path_mtu = IBV_MTU_1024,
		.ah_attr = { .grh = { .dgid.raw = { [10] = 0xff,
						    0xff,
						    127,
						    0,
						    0,
						    mended ? 1 : 99 },
				      .sgid_index = 3 },
			     .is_global = true,
			     .port_num = 1 },
	};

	make_ready(IBV_QPT_UC, &attr, IBV_QP_PKEY_INDEX | IBV_QP_ACCESS_FLAGS,
		   IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
			   IBV_QP_RQ_PSN);
}

static void controlled_qkey(void)
{
	struct ibv_qp_attr attr = { .qkey = mended ? 0x11111111 : 0x80010000 };

	make_ready(IBV_QPT_UD, &attr, IBV_QP_PKEY_INDEX | IBV_QP_QKEY, 0);
}

static void raw(void)
{
	make_ready(mended ? IBV_QPT_UD : IBV_QPT_RAW_PACKET,
		   &(struct ibv_qp_attr){ 0 },
		   mended ? IBV_QP_PKEY_INDEX | IBV_QP_QKEY : 0, 0);
}

/* No bug: it prints which completion comes first, the reply's or its own. */
static void order(void)
{
	connect_ends();
	post_receive(&near, MESSAGE, MESSAGE);
	post_receive(&far, 0, MESSAGE);
	post(&near, IBV_WR_SEND, IBV_SEND_SIGNALED, 0, 8);
	complete(&far);
	post(&far, IBV_WR_SEND, IBV_SEND_SIGNALED, 0, 8);
	complete(&far);
	puts(next_completion(&near).opcode == IBV_WC_RECV ? "reply" : "send");
	complete(&near);
}

/* No bug: an error does not overtake the completions before it. */
static void error_order(void)
{
	connect_ends();
	write_signaled();
	post(&near, IBV_WR_RDMA_WRITE, 0, SIZE, 8);
	write_signaled();
	complete(&near);
	require(next_completion(&near).status == IBV_WC_LOC_PROT_ERR);
	require(next_completion(&near).status == IBV_WC_WR_FLUSH_ERR);
}

/* No bug: the queues' 16-bit indexes wrap, with requests of two sizes. */
static void long_run(void)
{
	connect_ends();
	for (int round = 0; round < 4000; round++) {
		for (int i = 0; i < DEPTH - 1; i++)
			post(&near, IBV_WR_RDMA_WRITE,
			     i % 2 ? IBV_SEND_INLINE : 0, MESSAGE - 64, 64);
		write_signaled();
		complete(&near);
		scribble();
	}
}

#define CASE(name)                                                             \
	{                                                                      \
#name, name                                                    \
	}

static const struct {
	const char *name;
	void (*run)(void);
} cases[] = {
	CASE(changed),
	CASE(changed_late),
	CASE(changed_before_reply),
	CASE(changed_unsignaled),
	CASE(changed_not_inline),
	CASE(changed_extended),
	CASE(changed_before_event),
	CASE(unmapped),
	CASE(unmapped_before_post),
	CASE(unmapped_receive),
	CASE(unmapped_idle_receive),
	CASE(remapped),
	CASE(remapped_target),
	CASE(deregistered),
	CASE(deregistered_datagram),
	CASE(unmapped_datagram),
	CASE(deregistered_receive),
	CASE(deregistered_shared_receive),
	CASE(cq_below_queue),
	CASE(cq_below_requests),
	CASE(cq_after_reset),
	CASE(leak_at_exit),
	CASE(leak_at_close),
	CASE(memlock),
	CASE(read_depth),
	CASE(drained),
	CASE(nobodys_address),
	CASE(controlled_qkey),
	CASE(raw),
	CASE(order),
	CASE(error_order),
	CASE(long_run),
};

int main(int argc, char **argv)
{
	size_t i = 0;

	require(argc > 1);
	while (strcmp(cases[i].name, argv[1]) != 0)
		require(++i < sizeof(cases) / sizeof(*cases));
	mended = argc > 2;
	pd = open_device("mlx5_0");
	cases[i].run();
	end_close(&near);
	end_close(&far);
	close_device(pd);
	return EXIT_SUCCESS;
}
