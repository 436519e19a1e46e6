/* The device, registered memory, and queue pairs with all that they need. */
#include "harness.h"

#include <arpa/inet.h>
#include <pthread.h>

struct options options = {
	.size = 64 * KIB,
	.cap = { .max_send_wr = 64,
		 .max_recv_wr = 64,
		 .max_send_sge = 2,
		 .max_recv_sge = 2,
		 .max_inline_data = 64 },
	.access = REMOTE_ACCESS,
	.mtu = IBV_MTU_1024,
	.psn = 0x123456,
	.timeout = 14,
	.retry_count = 7,
	.rnr_retry = 7,
	.rnr_timer = 12,
	.read_depth = 16,
};

static struct device opened;
/* Guards the two lists. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct buffer *buffers;
static struct end *ends;

void be_impatient(void)
{
	options.timeout = 10;
	/* On RoCE, no try takes less than half a second. */
	options.retry_count = form.roce ? 0 : 2;
}

struct ibv_context *open_context(void)
{
	struct ibv_device **list = ibv_get_device_list(NULL);
	struct ibv_context *context = NULL;

	assert_non_null(list);
	for (int i = 0; list[i]; i++)
		if (!strcmp(list[i]->name, form.roce ? "mlx5_1" : "mlx5_0"))
			context = ibv_open_device(list[i]);
	assert_non_null(context);
	ibv_free_device_list(list);
	return context;
}

struct device *device(void)
{
	if (opened.context)
		return &opened;
	opened.context = open_context();
	opened.pd = ibv_alloc_pd(opened.context);
	assert_non_null(opened.pd);
	opened.gid_index = form.roce ? ROCE_GID_INDEX : 0;
	assert_ok(ibv_query_port(opened.context, PORT, &opened.port));
	assert_ok(ibv_query_gid(opened.context, PORT, opened.gid_index,
				&opened.gid));
	return &opened;
}

size_t port_mtu(void)
{
	return (size_t)128 << device()->port.active_mtu;
}

uint64_t counter(const char *name)
{
	char path[PATH_MAX], text[32];
	FILE *file;

	snprintf(path, sizeof(path), "/sys/class/infiniband/%s/ports/%d/%s",
		 device()->context->device->name, PORT, name);
	file = fopen(path, "r");
	assert_non_null(file);
	assert_non_null(fgets(text, sizeof(text), file));
	fclose(file);
	return strtoull(text, NULL, 10);
}

void buffer_deregister(struct buffer *buffer)
{
	if (buffer->mr)
		assert_ok(ibv_dereg_mr(buffer->mr));
	buffer->mr = NULL;
}

void buffer_register(struct buffer *buffer, struct ibv_pd *pd,
		     unsigned int access)
{
	buffer_deregister(buffer);
	buffer->mr = ibv_reg_mr(pd, buffer->bytes, buffer->size, access);
	assert_non_null(buffer->mr);
}

struct buffer *buffer_create(size_t size, unsigned int access)
{
	struct buffer *buffer = calloc(1, sizeof(*buffer));
	uint8_t *mapping =
		mmap(NULL, size + 2 * PAGE, PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);

	assert_ptr_not_equal(mapping, MAP_FAILED);
	wipe(mapping, size + 2 * PAGE);
	buffer->bytes = mapping + PAGE;
	buffer->size = size;
	buffer_register(buffer, device()->pd, access);
	pthread_mutex_lock(&lock);
	buffer->next = buffers;
	buffers = buffer;
	pthread_mutex_unlock(&lock);
	return buffer;
}

static void buffer_destroy(struct buffer *buffer)
{
	buffer_deregister(buffer);
	expect_blank(buffer->bytes - PAGE, PAGE);
	expect_blank(buffer->bytes + buffer->size, PAGE);
	munmap(buffer->bytes - PAGE, buffer->size + 2 * PAGE);
	free(buffer);
}

static struct ibv_cq *cq_for(struct end *end, struct ibv_cq *given,
			     uint32_t depth)
{
	struct ibv_cq *cq =
		given ? given
		      : ibv_create_cq(device()->context, (int)(2 * depth), end,
				      options.channel, 0);

	assert_non_null(cq);
	return cq;
}

static struct ibv_qp *create_qp(const struct end *end)
{
	struct ibv_qp_init_attr_ex attr = {
		.send_cq = end->send_cq,
		.recv_cq = end->recv_cq,
		.srq = options.srq,
		.cap = options.cap,
		.qp_type = form.type,
		.sq_sig_all = options.signal_all,
		.comp_mask =
			IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.pd = options.pd ? options.pd : device()->pd,
		.send_ops_flags =
			IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_SEND_WITH_IMM,
	};

	if (!form.wr_api)
		return ibv_create_qp(attr.pd, (struct ibv_qp_init_attr *)&attr);
	if (form.type != IBV_QPT_UD)
		attr.send_ops_flags |= IBV_QP_EX_WITH_RDMA_WRITE |
				       IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM |
				       IBV_QP_EX_WITH_BIND_MW |
				       IBV_QP_EX_WITH_LOCAL_INV;
	if (form.type != IBV_QPT_UD && form.type != IBV_QPT_UC)
		attr.send_ops_flags |= IBV_QP_EX_WITH_RDMA_READ |
				       IBV_QP_EX_WITH_SEND_WITH_INV |
				       IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP |
				       IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD;
	return ibv_create_qp_ex(attr.pd->context, &attr);
}

struct end *end_create(void)
{
	struct end *end = calloc(1, sizeof(*end));

	end->owns_send_cq = !options.send_cq;
	end->owns_recv_cq = !options.recv_cq;
	end->send_cq = cq_for(end, options.send_cq, options.cap.max_send_wr);
	end->recv_cq = cq_for(end, options.recv_cq, options.cap.max_recv_wr);
	end->qp = create_qp(end);
	assert_non_null(end->qp);
	end->buffer = buffer_create(options.size, FULL_ACCESS);
	end->bytes = end->buffer->bytes;
	if (form.type == IBV_QPT_UD)
		end->grh = buffer_create(GRH_SIZE, IBV_ACCESS_LOCAL_WRITE);
	end->local = (struct address){ .gid = device()->gid,
				       .lid = device()->port.lid,
				       .qpn = end->qp->qp_num,
				       .psn = options.psn,
				       .rkey = end->buffer->mr->rkey,
				       .memory = (uintptr_t)end->bytes };
	end->remote = end->local;
	pthread_mutex_lock(&lock);
	end->next = ends;
	ends = end;
	pthread_mutex_unlock(&lock);
	return end;
}

void end_destroy(struct end *end)
{
	if (!end->qp)
		return;
	assert_ok(ibv_destroy_qp(end->qp));
	end->qp = NULL;
	if (end->ah)
		assert_ok(ibv_destroy_ah(end->ah));
	if (end->owns_send_cq)
		assert_ok(ibv_destroy_cq(end->send_cq));
	if (end->owns_recv_cq)
		assert_ok(ibv_destroy_cq(end->recv_cq));
}

void forget_everything(void)
{
	opened = (struct device){ 0 };
	lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	buffers = NULL;
	ends = NULL;
	options.srq = NULL;
	options.send_cq = options.recv_cq = NULL;
	options.channel = NULL;
}

void close_everything(void)
{
	for (struct end *end; (end = ends); free(end)) {
		ends = end->next;
		end_destroy(end);
	}
	for (struct buffer *buffer; (buffer = buffers); buffer_destroy(buffer))
		buffers = buffer->next;
	if (options.srq)
		assert_ok(ibv_destroy_srq(options.srq));
	if (options.send_cq)
		assert_ok(ibv_destroy_cq(options.send_cq));
	if (options.recv_cq && options.recv_cq != options.send_cq)
		assert_ok(ibv_destroy_cq(options.recv_cq));
	if (options.channel)
		assert_ok(ibv_destroy_comp_channel(options.channel));
	if (opened.context) {
		assert_ok(ibv_dealloc_pd(opened.pd));
		assert_ok(ibv_close_device(opened.context));
	}
	forget_everything();
}

struct ibv_ah_attr path_to(const struct address *address)
{
	const char *mirror = getenv("SOFTHCA_TEST_MIRROR");
	union ibv_gid gid = address->gid;

	/* See tests/roce/mirror.c. */
	if (mirror)
		assert_int_equal(inet_pton(AF_INET6, mirror, &gid), 1);
	return (struct ibv_ah_attr){
		.dlid = address->lid,
		.port_num = PORT,
		.is_global = form.roce || options.global,
		.grh = { .dgid = gid,
			 .sgid_index = device()->gid_index,
			 .hop_limit = 64 },
	};
}

static int required_mask(enum ibv_qp_type type, enum ibv_qp_state state)
{
	const int path =
		IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN;

	if (state == IBV_QPS_INIT)
		return IBV_QP_PKEY_INDEX | IBV_QP_PORT |
		       (type == IBV_QPT_UD ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS);
	if (state == IBV_QPS_RTR &&
	    (type == IBV_QPT_RC || type == IBV_QPT_XRC_RECV))
		return path | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
	if (state == IBV_QPS_RTR)
		return type == IBV_QPT_UD ? 0 : path;
	if (type == IBV_QPT_XRC_RECV)
		return IBV_QP_SQ_PSN | IBV_QP_TIMEOUT;
	if (type == IBV_QPT_RC || type == IBV_QPT_XRC_SEND)
		return IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
		       IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC;
	return IBV_QP_SQ_PSN;
}

int step_attributes(const struct end *end, enum ibv_qp_state state,
		    struct ibv_qp_attr *attr)
{
	*attr = (struct ibv_qp_attr){
		.qp_state = state,
		.port_num = PORT,
		.qkey = QKEY,
		.qp_access_flags = options.access,
		.ah_attr = path_to(&end->remote),
		.path_mtu = options.mtu,
		.dest_qp_num = end->remote.qpn,
		.rq_psn = end->remote.psn,
		.sq_psn = end->local.psn,
		.max_dest_rd_atomic = options.read_depth,
		.max_rd_atomic = options.read_depth,
		.min_rnr_timer = options.rnr_timer,
		.timeout = options.timeout,
		.retry_cnt = options.retry_count,
		.rnr_retry = options.rnr_retry,
	};
	return IBV_QP_STATE | required_mask(end->qp->qp_type, state);
}

void end_step(struct end *end, enum ibv_qp_state state)
{
	struct ibv_qp_attr attr;
	int mask = step_attributes(end, state, &attr);

	assert_ok(ibv_modify_qp(end->qp, &attr, mask));
	if (state != IBV_QPS_RTS || end->qp->qp_type != IBV_QPT_UD)
		return;
	if (end->ah)
		assert_ok(ibv_destroy_ah(end->ah));
	end->ah = ibv_create_ah(end->qp->pd, &attr.ah_attr);
	assert_non_null(end->ah);
}

void end_move(struct end *end, enum ibv_qp_state state)
{
	struct ibv_qp_attr attr = { .qp_state = state };

	assert_ok(ibv_modify_qp(end->qp, &attr, IBV_QP_STATE));
}

enum ibv_qp_state end_state(const struct end *end)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	assert_ok(ibv_query_qp(end->qp, &attr, IBV_QP_STATE, &init));
	return attr.qp_state;
}

void end_connect(struct end *end, const struct address *remote)
{
	end->remote = *remote;
	end_step(end, IBV_QPS_INIT);
	end_step(end, IBV_QPS_RTR);
	end_step(end, IBV_QPS_RTS);
}

void connect_pair(struct end *a, struct end *b)
{
	end_connect(a, &b->local);
	end_connect(b, &a->local);
}

void create_pair(struct end **a, struct end **b)
{
	*a = end_create();
	*b = end_create();
	connect_pair(*a, *b);
}
