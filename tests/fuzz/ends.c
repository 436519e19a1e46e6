#include "ends.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/clock.h"

/* Small, so that rings wrap. */
#define QUEUE_DEPTH 8
#define MOST_ENTRIES 8
#define BLANK 0xa5
#define REMOTE_ACCESS                                                          \
	(IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ |                    \
	 IBV_ACCESS_REMOTE_ATOMIC)

struct ends ends;

static struct device {
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_cq *cq;
	struct ibv_xrcd *xrcd;
	struct ibv_mr *writable, *read_only;
} devices[2], *device;

/* These last for one input. */
static struct ibv_srq *srq;
static struct ibv_mw *window;
static struct ibv_flow *flow;
static unsigned int successes;

static struct ibv_mr *make_region(unsigned int access)
{
	void *bytes = aligned_alloc(getpagesize(), REGION_SIZE);

	require(bytes);
	return ibv_reg_mr_iova2(device->pd, memset(bytes, BLANK, REGION_SIZE),
				REGION_SIZE, REGION_IOVA,
				access | IBV_ACCESS_MW_BIND);
}

static void open_device(bool ethernet)
{
	struct ibv_device **list = ibv_get_device_list(NULL);

	/* The provider would print each error completion. */
	setenv("MLX5_DEBUG_FILE", "/dev/null", true);
	require(list && list[0] && list[1]);
	require((device->context = ibv_open_device(list[ethernet])));
	ibv_free_device_list(list);
	require(is_emulated(device->context->cmd_fd));
	require(!fcntl(device->context->async_fd, F_SETFL, O_NONBLOCK));
	require((device->pd = ibv_alloc_pd(device->context)));
	device->cq = ibv_create_cq(device->context, 255, NULL, NULL, 0);
	device->xrcd = ibv_open_xrcd(
		device->context,
		&(struct ibv_xrcd_init_attr){ IBV_XRCD_INIT_ATTR_FD |
						      IBV_XRCD_INIT_ATTR_OFLAGS,
					      -1, O_CREAT });
	device->writable = make_region(IBV_ACCESS_LOCAL_WRITE | REMOTE_ACCESS);
	device->read_only = make_region(IBV_ACCESS_REMOTE_READ);
	require(device->cq && device->xrcd && device->writable &&
		device->read_only);
}

static void create_srq(bool xrc)
{
	struct ibv_srq_init_attr_ex attr = {
		.attr = { QUEUE_DEPTH, MOST_ENTRIES },
		.comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD |
			     IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ,
		.srq_type = xrc ? IBV_SRQT_XRC : IBV_SRQT_BASIC,
		.pd = device->pd,
		.xrcd = device->xrcd,
		.cq = device->cq,
	};

	require((srq = ibv_create_srq_ex(device->context, &attr)));
	if (xrc)
		require(!ibv_get_srq_num(srq, &names[NAME_SRQ]));
}

static void create_qp(unsigned int role)
{
	static const enum ibv_qp_type types[ENDS_KINDS] = {
		IBV_QPT_RC, IBV_QPT_RC, IBV_QPT_XRC_SEND,
		IBV_QPT_UC, IBV_QPT_UD, IBV_QPT_RAW_PACKET,
	};
	struct ibv_qp_init_attr_ex attr = {
		.send_cq = device->cq,
		.recv_cq = device->cq,
		.srq = ends.choice.kind == ENDS_RC_SRQ ? srq : NULL,
		.cap = { QUEUE_DEPTH, QUEUE_DEPTH, 1, MOST_ENTRIES },
		.qp_type = types[ends.choice.kind],
		.comp_mask = IBV_QP_INIT_ATTR_PD,
		.pd = device->pd,
	};

	if (attr.qp_type == IBV_QPT_XRC_SEND && role == RESPONDER)
		attr = (struct ibv_qp_init_attr_ex){
			.qp_type = IBV_QPT_XRC_RECV,
			.comp_mask = IBV_QP_INIT_ATTR_XRCD,
			.xrcd = device->xrcd,
		};
	require((ends.qps[role] = ibv_create_qp_ex(device->context, &attr)));
	names[role] = ends.qps[role]->qp_num;
}

static int step_mask(enum ibv_qp_type type, enum ibv_qp_state state)
{
	const int path =
		IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN;
	bool reliable = type != IBV_QPT_UC && type != IBV_QPT_UD;

	if (type == IBV_QPT_RAW_PACKET)
		return state == IBV_QPS_INIT ? IBV_QP_PORT : 0;
	if (state == IBV_QPS_INIT)
		return IBV_QP_PORT | IBV_QP_PKEY_INDEX |
		       (type == IBV_QPT_UD ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS);
	if (state == IBV_QPS_RTR && reliable && type != IBV_QPT_XRC_SEND)
		return path | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
	if (state == IBV_QPS_RTR)
		return type == IBV_QPT_UD ? 0 : path;
	if (type == IBV_QPT_XRC_RECV)
		return IBV_QP_SQ_PSN | IBV_QP_TIMEOUT;
	return IBV_QP_SQ_PSN |
	       (reliable ? IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
				   IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC
			 : 0);
}

static void connect_qp(unsigned int role)
{
	struct ibv_qp *qp = ends.qps[role];
	struct ibv_qp_attr attr = {
		.path_mtu = IBV_MTU_256 + ends.choice.mtu % IBV_MTU_4096,
		.qkey = ENDS_QKEY,
		.dest_qp_num = names[!role],
		.qp_access_flags = REMOTE_ACCESS,
		.ah_attr = ends.path,
		.max_rd_atomic = 4,
		.max_dest_rd_atomic = 4,
		.min_rnr_timer = 1,
		.port_num = 1,
		.timeout = 20,
		.retry_cnt = 2,
		.rnr_retry = 2,
	};
	enum ibv_qp_state last = role == RESPONDER && ends.choice.deaf % 2
					 ? IBV_QPS_INIT
					 : IBV_QPS_RTS;

	while (attr.qp_state++ < last)
		require(!ibv_modify_qp(
			qp, &attr,
			IBV_QP_STATE | step_mask(qp->qp_type, attr.qp_state)));
}

static void find_path(const struct gid *outside)
{
	struct ibv_port_attr port;

	require(!ibv_query_port(device->context, 1, &port));
	ends.path = (struct ibv_ah_attr){
		.grh = { .sgid_index =
				 ends.choice.ethernet ? ROCE_GID_INDEX : 0,
			 .hop_limit = 1 },
		.dlid = port.lid,
		.is_global = ends.choice.ethernet,
		.port_num = 1,
	};
	require(!ibv_query_gid(device->context, 1, ends.path.grh.sgid_index,
			       &ends.path.grh.dgid));
	if (outside)
		memcpy(&ends.path.grh.dgid, outside, sizeof(*outside));
}

static bool has_group(void)
{
	return ends.choice.kind == ENDS_UD && ends.choice.ethernet;
}

void ends_connect(struct input *input, const struct gid *outside)
{
	struct ends_choice *choice = &ends.choice;

	*choice = take(input, struct ends_choice);
	choice->kind %= outside ? ENDS_RAW : ENDS_KINDS;
	choice->ethernet =
		choice->ethernet % 2 || outside || choice->kind == ENDS_RAW;
	device = &devices[choice->ethernet];
	if (!device->context)
		open_device(choice->ethernet);
	require((window = ibv_alloc_mw(device->pd, IBV_MW_TYPE_2)));
	names[NAME_WRITABLE] = device->writable->rkey;
	names[NAME_READ_ONLY] = device->read_only->rkey;
	names[NAME_WINDOW] = window->rkey;
	names[NAME_BOUND] = (window->rkey & ~0xffU) | 1;
	if (choice->kind == ENDS_RC_SRQ || choice->kind == ENDS_XRC)
		create_srq(choice->kind == ENDS_XRC);
	find_path(outside);
	create_qp(REQUESTER);
	create_qp(RESPONDER);
	connect_qp(REQUESTER);
	connect_qp(RESPONDER);
	if (choice->kind == ENDS_RAW)
		require((flow = ibv_create_flow(
				 ends.qps[RESPONDER],
				 &(struct ibv_flow_attr){
					 .type = IBV_FLOW_ATTR_SNIFFER,
					 .port = 1 })));
	if (has_group())
		require(!ibv_attach_mcast(ends.qps[RESPONDER], &ENDS_GROUP, 0));
	successes = 0;
}

void ends_post_receive(struct input *piece)
{
	struct ibv_sge entries[MOST_ENTRIES];
	struct ibv_recv_wr request = { .sg_list = entries }, *bad;

	while (piece->size && request.num_sge < MOST_ENTRIES)
		entries[request.num_sge++] = take(piece, struct ibv_sge);
	names_fill_in(entries, request.num_sge * sizeof(*entries));
	if (srq)
		ibv_post_srq_recv(srq, &request, &bad);
	else
		ibv_post_recv(ends.qps[RESPONDER], &request, &bad);
}

void seed_add_receive(void)
{
	const struct ibv_sge entries[] = {
		{ REGION_IOVA, 100, NAME(NAME_WRITABLE) },
		{ REGION_IOVA + 4 * KIB, 48 * KIB, NAME(NAME_WRITABLE) },
	};

	seed_add_piece(entries, sizeof(entries));
}

void ends_settle(void)
{
	struct ibv_wc completion;

	for (int idle = 0; idle < 6; idle++) {
		int count = ibv_poll_cq(device->cq, 1, &completion);

		require(count >= 0);
		successes += count && completion.status == IBV_WC_SUCCESS;
		idle = count ? 0 : idle;
	}
}

bool ends_finish(void)
{
	const uint8_t *read_only = device->read_only->addr;
	uint64_t deadline = clock_now() + patience_ms * MILLISECOND;
	struct ibv_async_event event;

	while (successes < ends.choice.successes && clock_now() < deadline)
		ends_settle();
	if (has_group())
		require(!ibv_detach_mcast(ends.qps[RESPONDER], &ENDS_GROUP, 0));
	require(!flow || !ibv_destroy_flow(flow));
	require(!ibv_destroy_qp(ends.qps[REQUESTER]));
	require(!ibv_destroy_qp(ends.qps[RESPONDER]));
	require(!srq || !ibv_destroy_srq(srq));
	require(!ibv_dealloc_mw(window));
	flow = NULL;
	srq = NULL;
	/* The events of what is destroyed go with it. */
	require(ibv_get_async_event(device->context, &event));
	require(*read_only == BLANK &&
		!memcmp(read_only, read_only + 1, REGION_SIZE - 1));
	return successes == ends.choice.successes;
}
