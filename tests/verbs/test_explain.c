/*
 * Common mistakes, and the line that each gets.
 *
 * cases: listed
 * fabric: private
 */
#include "harness.h"

#define LENGTH 1000

static struct end *a, *b;

static void wait_for_the_end(struct peer *parent)
{
	connect_to(parent);
	meet(parent);
}

static void past_a_peers_region(void)
{
	struct peer peer;

	watch_stderr();
	peer = peer_start(OTHER_HOST, wait_for_the_end);
	a = connect_to(&peer);
	a->remote.memory += options.size - 744;
	post(a, IBV_WR_RDMA_WRITE, 1, 0, LENGTH);
	expect_completion(a->send_cq, 1, IBV_WC_REM_ACCESS_ERR);
	expect_line("remote access error from QP %#x (pid %d on other), which "
		    "says: "
		    "from QP %#x on node0/mlx5_%d, WRITE of 1000 bytes at %#zx "
		    "ends 256 "
		    "bytes past rkey %#x (65536 bytes at %#zx)",
		    a->remote.qpn, peer.pid, a->local.qpn, form.roce,
		    (size_t)a->remote.memory, a->remote.rkey,
		    (size_t)a->remote.memory - options.size + 744);
	peer_kill(&peer);
}

static void stale_rkey(void)
{
	buffer_deregister(b->buffer);
}

static void foreign_rkey(void)
{
	/* It lasts as long as the case, and is kept reachable. */
	static struct ibv_pd *volatile other;

	other = ibv_alloc_pd(open_context());
	buffer_register(b->buffer, other, FULL_ACCESS);
	a->remote.rkey = b->buffer->mr->rkey;
}

static void region_lacks_the_right(void)
{
	buffer_register(b->buffer, device()->pd, IBV_ACCESS_LOCAL_WRITE);
	a->remote.rkey = b->buffer->mr->rkey;
}

static void qp_lacks_the_right(void)
{
	assert_ok(ibv_modify_qp(b->qp, &(struct ibv_qp_attr){ 0 },
				IBV_QP_ACCESS_FLAGS));
}

static void short_lkey(void)
{
	a->buffer->size = LENGTH - 64;
	buffer_register(a->buffer, device()->pd, 0);
	a->buffer->size = options.size;
}

static void destroy_peer(void)
{
	end_destroy(b);
}

static void fail_peer(void)
{
	end_move(b, IBV_QPS_ERR);
}

static void reconnect(struct end *end, struct address remote)
{
	end_move(end, IBV_QPS_RESET);
	end_connect(end, &remote);
}

static void wrong_lid(void)
{
	b->local.lid = 77;
	reconnect(a, b->local);
}

static void wrong_psn(void)
{
	a->local.psn -= 0x1000;
	reconnect(b, a->local);
	a->local.psn += 0x1000;
}

static void wrong_way_back(void)
{
	reconnect(b, b->local);
}

static void link_local_gid(void)
{
	device()->gid_index = 0;
	b->local.gid = (union ibv_gid){ { 0xfe, 0x80, [15] = 9 } };
	reconnect(a, b->local);
}

static void short_receive(void)
{
	post_receive(b, 1, 0, LENGTH - 1);
}

static void no_room_for_grh(void)
{
	struct ibv_sge sge = sge_in(b->buffer, 0, LENGTH);

	post_scatter(b, 1, &sge, 1);
}

static void wrong_qkey(void)
{
	assert_ok(ibv_modify_qp(b->qp, &(struct ibv_qp_attr){ .qkey = 5 },
				IBV_QP_QKEY));
}

static void wrong_qpn(void)
{
	a->remote.qpn = 0x777777;
}

static const struct mistake {
	struct row row;
	void (*make)(void);
	enum ibv_wr_opcode opcode;
	const char *line;
} mistakes[] = {
#define ROW(make, flags, opcode, line)                                         \
	{                                                                      \
		{ #make, flags }, make, IBV_WR_##opcode, line                  \
	}
	ROW(stale_rkey, RC, RDMA_WRITE, "which is not registered any more"),
	ROW(foreign_rkey, RC, RDMA_READ, "; this queue uses PD 1"),
	ROW(region_lacks_the_right, RC | UC, RDMA_WRITE,
	    "which lacks IBV_ACCESS_REMOTE_WRITE"),
	ROW(qp_lacks_the_right, RC, RDMA_WRITE,
	    "needs IBV_ACCESS_REMOTE_WRITE in this QP's qp_access_flags"),
	ROW(short_lkey, RC, SEND, "ends 64 bytes past lkey"),
	ROW(destroy_peer, ANY_TRANSPORT, SEND, ": it was destroyed"),
	ROW(fail_peer, ANY_TRANSPORT, SEND, "is in state ERR"),
	ROW(wrong_lid, ANY_TRANSPORT | IB_ONLY, SEND,
	    "no active port has LID 77"),
	ROW(wrong_psn, RC, SEND,
	    "it expects PSN 0x122456, and this QP sends 0x123456"),
	ROW(wrong_way_back, RC, RDMA_WRITE, ", not this one"),
	ROW(link_local_gid, RC | ROCE_ONLY, SEND,
	    "GID index 0 is link-local RoCEv1, and does not reach GID fe80::9; "
	    "RoCEv2 over IPv4 is index 3"),
	ROW(short_receive, RC, SEND, "meets a receive of 999"),
	ROW(no_room_for_grh, UD, SEND,
	    "a datagram of 1000 bytes needs a receive of 1040"),
	ROW(wrong_qkey, UD, SEND,
	    "its Q_Key is 0x11223344, and this QP's is 0x5"),
	ROW(wrong_qpn, UD, SEND, "has no QP 0x777777"),
	{ { "no_receive", UC | UD },
	  NULL,
	  IBV_WR_SEND,
	  "no receive is posted" },
	{ { "endless_rnr", RC | IB_ONLY | DEFAULT_VARIANT_ONLY },
	  NULL,
	  IBV_WR_SEND,
	  "with rnr_retry 7, this QP waits for ever" },
};

static void says_why(void)
{
	const struct mistake *row = form.row;

	be_impatient();
	create_pair(&a, &b);
	watch_stderr();
	if (row->make)
		row->make();
	post(a, row->opcode, 1, 0, LENGTH);
	expect_line("%s", row->line);
}

static void refused_verbs(void)
{
	struct ibv_qp_attr attr;
	int mask;

	a = end_create();
	end_step(a, IBV_QPS_INIT);
	mask = step_attributes(a, IBV_QPS_RTR, &attr);
	watch_stderr();
	assert_int_equal(
		ibv_modify_qp(a->qp, &attr, mask & ~IBV_QP_MIN_RNR_TIMER),
		EINVAL);
	expect_line("INIT to RTR needs IBV_QP_MIN_RNR_TIMER");
	watch_stderr();
	attr.ah_attr.is_global = 0;
	assert_int_equal(ibv_modify_qp(a->qp, &attr, mask), EINVAL);
	expect_line("an address needs is_global = 1 and a GID");
	watch_stderr();
	assert_int_equal(ibv_destroy_cq(a->send_cq), EBUSY);
	expect_line("destroy its QPs first");
}

static void refused_posts(void)
{
	struct request request;

	/* Only the wrappers see the provider refuse. */
	if (getenv("SOFTHCA_NO_INLINE"))
		exit(77);
	create_pair(&a, &b);
	request_init(&request, a, IBV_WR_RDMA_WRITE, 1, 0, 8);
	request.wr.send_flags = 0;
	watch_stderr();
	while (!try_post(a, &request))
		;
	expect_line("the send queue is full (max_send_wr 64)");
	request_init(&request, b, IBV_WR_RDMA_WRITE, 1, 0, LENGTH);
	request.wr.send_flags |= IBV_SEND_INLINE;
	watch_stderr();
	assert_int_equal(try_post(b, &request), ENOMEM);
	expect_line("a send has 1000 bytes inline, and max_inline_data is");
}

static void flushes_are_silent(void)
{
	watch_stderr();
	create_pair(&a, &b);
	exchange(a, b, LENGTH);
	post_receive(b, 1, 0, LENGTH);
	end_move(b, IBV_QPS_ERR);
	expect_completion(b->recv_cq, 1, IBV_WC_WR_FLUSH_ERR);
	close_everything();
	assert_false(softhca_spoke());
}

const struct test_case cases[] = {
	CASE(past_a_peers_region, RC),
	TABLE(says_why, 0, mistakes),
	CASE(refused_verbs, RC | ROCE_ONLY),
	CASE(refused_posts, RC | IB_ONLY),
	CASE(flushes_are_silent, ANY_TRANSPORT),
	END_OF_CASES,
};
