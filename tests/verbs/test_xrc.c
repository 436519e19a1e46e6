/*
 * XRC: domains, targets and the SRQs that requests name.
 *
 * cases: listed
 * fabric: private
 */
#include "harness.h"

#define LENGTH (40 * KIB)

struct inbox {
	struct ibv_pd *pd;
	struct ibv_cq *cq;
	struct ibv_srq *srq;
	struct buffer *buffer;
	/* What a sender needs. */
	struct way {
		uint32_t number, rkey;
		uint64_t memory;
	} way;
};

static struct ibv_xrcd *open_domain(struct ibv_context *context, int fd,
				    int flags)
{
	return ibv_open_xrcd(context, &(struct ibv_xrcd_init_attr){
					      IBV_XRCD_INIT_ATTR_FD |
						      IBV_XRCD_INIT_ATTR_OFLAGS,
					      fd, flags });
}

/* Each has its own PD, which is the one that its requests are checked in. */
static struct inbox inbox_create(struct ibv_xrcd *domain)
{
	struct ibv_context *context = device()->context;
	struct inbox inbox = { ibv_alloc_pd(context),
			       ibv_create_cq(context, 16, NULL, NULL, 0) };

	inbox.srq = ibv_create_srq_ex(
		context, &(struct ibv_srq_init_attr_ex){
				 .attr = { 8, 1, 0 },
				 .comp_mask = IBV_SRQ_INIT_ATTR_TYPE |
					      IBV_SRQ_INIT_ATTR_PD |
					      IBV_SRQ_INIT_ATTR_XRCD |
					      IBV_SRQ_INIT_ATTR_CQ,
				 .srq_type = IBV_SRQT_XRC,
				 .pd = inbox.pd,
				 .xrcd = domain,
				 .cq = inbox.cq });
	assert_non_null(inbox.srq);
	inbox.buffer = buffer_create(LENGTH, FULL_ACCESS);
	buffer_register(inbox.buffer, inbox.pd, FULL_ACCESS);
	inbox.way = (struct way){ 0, inbox.buffer->mr->rkey,
				  (uintptr_t)inbox.buffer->bytes };
	assert_ok(ibv_get_srq_num(inbox.srq, &inbox.way.number));
	return inbox;
}

static void inbox_destroy(struct inbox *inbox)
{
	buffer_deregister(inbox->buffer);
	assert_int_equal(ibv_destroy_cq(inbox->cq), EBUSY);
	assert_ok(ibv_destroy_srq(inbox->srq));
	assert_ok(ibv_destroy_cq(inbox->cq));
	assert_ok(ibv_dealloc_pd(inbox->pd));
}

static void inbox_post(const struct inbox *inbox, uint64_t id)
{
	struct ibv_sge sge = sge_in(inbox->buffer, 0, LENGTH);
	struct ibv_recv_wr wr = { id, NULL, &sge, 1 }, *bad;

	assert_ok(ibv_post_srq_recv(inbox->srq, &wr, &bad));
}

static void inbox_expect(const struct inbox *inbox, const struct end *target,
			 uint64_t id)
{
	struct ibv_wc wc = expect_completion(inbox->cq, id, IBV_WC_SUCCESS);

	assert_int_equal(wc.qp_num, target->local.qpn);
	assert_int_equal(wc.byte_len, LENGTH);
	expect_payload(inbox->buffer->bytes, LENGTH, id);
}

static struct end target_create(struct ibv_xrcd *domain)
{
	struct end target = { ibv_create_qp_ex(
		device()->context, &(struct ibv_qp_init_attr_ex){
					   .qp_type = IBV_QPT_XRC_RECV,
					   .comp_mask = IBV_QP_INIT_ATTR_XRCD,
					   .xrcd = domain }) };

	assert_non_null(target.qp);
	target.local = (struct address){ device()->gid, device()->port.lid,
					 target.qp->qp_num, options.psn };
	return target;
}

static struct end *initiator_create(void)
{
	form.type = IBV_QPT_XRC_SEND;
	return end_create();
}

static void post_to(const struct end *end, const struct way *way,
		    enum ibv_wr_opcode opcode, uint64_t id)
{
	struct request request;

	if (opcode != IBV_WR_RDMA_READ)
		fill(end->bytes, LENGTH, id);
	request_init(&request, end, opcode, id, 0,
		     is_atomic(opcode) ? 8 : LENGTH);
	request_aim(&request, way->memory, way->rkey);
	request.wr.qp_type.xrc.remote_srqn = way->number;
	post_request(end, &request);
}

static void serve_two_inboxes(struct peer *parent)
{
	struct ibv_xrcd *domain = open_domain(device()->context, -1, O_CREAT);
	struct inbox inboxes[] = { inbox_create(domain), inbox_create(domain) };
	struct end target = target_create(domain);
	struct address remote;

	hear(parent, &remote, sizeof(remote));
	end_connect(&target, &remote);
	tell(parent, &target.local, sizeof(target.local));
	for (int i = 0; i < 2; i++)
		tell(parent, &inboxes[i].way, sizeof(struct way));
	for (int id = 0; id < 20; id++) {
		inbox_post(&inboxes[id % 2], id);
		inbox_expect(&inboxes[id % 2], &target, id);
		meet(parent);
		meet(parent);
	}
	assert_int_equal(ibv_close_xrcd(domain), EBUSY);
	inbox_destroy(&inboxes[0]);
	inbox_destroy(&inboxes[1]);
	assert_ok(ibv_destroy_qp(target.qp));
	assert_ok(ibv_close_xrcd(domain));
}

static void every_operation_finds_its_srq(void)
{
	struct peer peer = peer_start(OTHER_HOST, serve_two_inboxes);
	struct end *end = initiator_create();
	struct address remote;
	struct way ways[2];
	uint64_t word;

	tell(&peer, &end->local, sizeof(end->local));
	hear(&peer, &remote, sizeof(remote));
	hear(&peer, &ways[0], sizeof(*ways));
	hear(&peer, &ways[1], sizeof(*ways));
	end_connect(end, &remote);
	for (int id = 0; id < 20; id++) {
		const struct way *way = &ways[id % 2];

		post_to(end, way,
			id % 4 < 2 ? IBV_WR_SEND : IBV_WR_RDMA_WRITE_WITH_IMM,
			id);
		expect_done(end, id);
		meet(&peer);
		post_to(end, way, IBV_WR_RDMA_WRITE, 100 + id);
		expect_done(end, 100 + id);
		word = *(uint64_t *)end->bytes;
		wipe(end->bytes, LENGTH);
		post_to(end, way, IBV_WR_RDMA_READ, 200);
		expect_done(end, 200);
		expect_payload(end->bytes, LENGTH, 100 + id);
		post_to(end, way, IBV_WR_ATOMIC_FETCH_AND_ADD, 300);
		expect_done(end, 300);
		assert_int_equal(*(uint64_t *)end->bytes, word);
		meet(&peer);
	}
	peer_finish(&peer);
}

static const struct stray {
	struct row row;
	bool other_domain, other_pd, plain_rc;
	enum ibv_wc_status status;
	const char *line;
} strays[] = {
	{ { "other_domain", 0 },
	  true,
	  false,
	  false,
	  IBV_WC_REM_INV_REQ_ERR,
	  "does not have in the QP's XRC domain" },
	{ { "other_pd", 0 },
	  false,
	  true,
	  false,
	  IBV_WC_REM_ACCESS_ERR,
	  "belongs to PD" },
	{ { "plain_rc", 0 },
	  false,
	  false,
	  true,
	  IBV_WC_REM_INV_REQ_ERR,
	  "from an XRC_SEND QP to an XRC_RECV QP" },
};

static void is_refused(void)
{
	const struct stray *row = form.row;
	struct ibv_xrcd *domain = open_domain(device()->context, -1, O_CREAT);
	struct ibv_xrcd *other = open_domain(device()->context, -1, O_CREAT);
	struct inbox inbox = inbox_create(row->other_domain ? other : domain);
	struct end *end = row->plain_rc ? end_create() : initiator_create();
	struct end target = target_create(domain);

	connect_pair(end, &target);
	if (row->other_pd)
		inbox.way = (struct way){ inbox.way.number, end->local.rkey,
					  end->local.memory };
	watch_stderr();
	post_to(end, &inbox.way, IBV_WR_RDMA_WRITE, 1);
	expect_completion(end->send_cq, 1, row->status);
	expect_event(row->other_pd ? IBV_EVENT_QP_ACCESS_ERR
				   : IBV_EVENT_QP_REQ_ERR,
		     target.qp);
	expect_line("%s", row->line);
	expect_blank(inbox.buffer->bytes, LENGTH);
	assert_ok(ibv_destroy_qp(target.qp));
	inbox_destroy(&inbox);
	assert_ok(ibv_close_xrcd(other));
	assert_ok(ibv_close_xrcd(domain));
}

static struct ibv_qp *open_target(struct ibv_xrcd *domain, uint32_t qpn)
{
	return ibv_open_qp(domain->context,
			   &(struct ibv_qp_open_attr){
				   IBV_QP_OPEN_ATTR_NUM |
					   IBV_QP_OPEN_ATTR_XRCD |
					   IBV_QP_OPEN_ATTR_TYPE,
				   qpn, domain, NULL, IBV_QPT_XRC_RECV });
}

static void a_file_names_a_domain(void)
{
	int fd = open("domain", O_RDONLY | O_CREAT, 0600);
	struct ibv_context *second = open_context();
	struct end *end = initiator_create();
	/* These two are never freed, and static so that they stay reachable. */
	static struct ibv_xrcd *same;
	static struct ibv_qp *opened;
	struct ibv_xrcd *domain;
	struct inbox inbox;
	struct end target;

	assert_refused(open_domain(second, fd, 0), EAGAIN);
	domain = open_domain(device()->context, fd, O_CREAT | O_EXCL);
	assert_refused(open_domain(second, fd, O_CREAT | O_EXCL), EINVAL);
	same = open_domain(second, fd, 0);
	inbox = inbox_create(domain);
	target = target_create(domain);
	assert_refused(open_target(same, end->local.qpn), EINVAL);
	opened = open_target(same, target.local.qpn);
	assert_non_null(opened);

	/* The opened handle keeps the target, and can connect it. */
	assert_ok(ibv_destroy_qp(target.qp));
	target.qp = opened;
	connect_pair(end, &target);
	assert_int_equal(end_state(&target), IBV_QPS_RTS);
	inbox_post(&inbox, 1);
	post_to(end, &inbox.way, IBV_WR_SEND, 1);
	inbox_expect(&inbox, &target, 1);
	expect_done(end, 1);
	/* The provider crashes in ibv_destroy_qp() of an opened QP. */
	assert_ok(ibv_close_device(second));
	assert_refused(open_target(domain, target.local.qpn), EINVAL);
	inbox_destroy(&inbox);
	assert_ok(ibv_close_xrcd(domain));
	assert_refused(open_domain(device()->context, fd, 0), EAGAIN);
}

/* It has no CQ, and must not take the rule or make later targets fail. */
static void a_cq_error_spares_a_target(void)
{
	struct ibv_xrcd *domain = open_domain(device()->context, -1, O_CREAT);
	struct end target = target_create(domain);
	struct end *end = initiator_create();

	connect_pair(end, &target);
	shell("softhca fault add event CQ_ERR --count 1");
	expect_event(IBV_EVENT_CQ_ERR, end->send_cq);
	expect_event(IBV_EVENT_QP_FATAL, end->qp);
	assert_int_equal(end_state(&target), IBV_QPS_RTS);
	assert_ok(ibv_destroy_qp(target.qp));
	assert_ok(ibv_close_xrcd(domain));
}

static void xrc_and_plain_srqs_do_not_mix(void)
{
	struct ibv_xrcd *domain = open_domain(device()->context, -1, O_CREAT);
	struct inbox inbox = inbox_create(domain);
	struct ibv_qp_init_attr attr = { .send_cq = inbox.cq,
					 .recv_cq = inbox.cq,
					 .srq = inbox.srq,
					 .qp_type = IBV_QPT_RC };

	assert_refused(ibv_create_qp(inbox.pd, &attr), EINVAL);
	attr.qp_type = IBV_QPT_XRC_SEND;
	attr.srq = options.srq = ibv_create_srq(
		device()->pd, &(struct ibv_srq_init_attr){ .attr = { 8, 1 } });
	assert_non_null(attr.srq);
	assert_refused(ibv_create_qp(inbox.pd, &attr), EINVAL);
	inbox_destroy(&inbox);
	assert_ok(ibv_close_xrcd(domain));
}

const struct test_case cases[] = {
	CASE(every_operation_finds_its_srq, RC | BOTH_APIS),
	TABLE(is_refused, RC | IB_ONLY, strays),
	CASE(a_file_names_a_domain, RC),
	CASE(a_cq_error_spares_a_target, RC | IB_ONLY),
	CASE(xrc_and_plain_srqs_do_not_mix, RC | IB_ONLY),
	END_OF_CASES,
};
