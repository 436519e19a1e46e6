/* uverbs ioctls, and the commands that they carry. */
#include <fcntl.h>
#include <infiniband/verbs.h>
#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/mlx5-abi.h>
#include <rdma/mlx5_user_ioctl_cmds.h>
#include <rdma/rdma_user_ioctl_cmds.h>
#include <sys/ioctl.h>

#include "command.h"

#define MOST_ATTRIBUTES 16
#define MOST_BYTES (2 * KIB)

/* Its attributes follow. */
struct step {
	uint16_t object;
	uint16_t method;
	uint8_t attribute_count;
	/* The first attribute's result, or this word of its output, gets
	 * `name`. */
	uint8_t word;
	uint8_t name;
};

/* An input's bytes follow: `size` of them, or 8 for a handle. */
struct attribute {
	uint16_t id;
	uint16_t flags;
	uint16_t size;
};

/*
 * softhca trusts a pointer that is not NULL, so outputs must get real ones. The
 * seeds say which attributes those are.
 */
static uint64_t outputs[128];
static size_t output_count;

static uint64_t output_key(const struct step *step, uint16_t id)
{
	return (uint64_t)step->object << 32 | (uint32_t)step->method << 16 | id;
}

static bool is_output(const struct step *step, uint16_t id)
{
	for (size_t i = 0; i < output_count; i++)
		if (outputs[i] == output_key(step, id))
			return true;
	return id == UVERBS_ATTR_UHW_OUT;
}

static int open_device(unsigned int unit)
{
	return open(unit ? "/dev/infiniband/uverbs1"
			 : "/dev/infiniband/uverbs0",
		    O_RDWR);
}

/* Returns the attribute's bytes, for the caller to free. */
static void *take_attribute(const struct step *step, struct input *input,
			    struct ib_uverbs_attr *attribute)
{
	struct attribute wanted = take(input, struct attribute);
	uint16_t length = wanted.size % MOST_BYTES;
	size_t size = length ? length : sizeof(attribute->data);
	void *bytes = calloc(1, size);

	*attribute = (struct ib_uverbs_attr){ wanted.id, length, wanted.flags,
					      .data = (uintptr_t)bytes };
	if (is_output(step, wanted.id))
		return bytes;
	take_bytes(input, bytes, size);
	names_fill_in(bytes, size);
	if (size <= sizeof(attribute->data)) {
		attribute->data = 0;
		memcpy(&attribute->data, bytes, size);
	}
	return bytes;
}

static bool step(int fd, struct input *input)
{
	struct step step = take(input, struct step);
	uint16_t count = step.attribute_count % MOST_ATTRIBUTES;
	struct ib_uverbs_ioctl_hdr *header;
	uint16_t size = sizeof(*header) + count * sizeof(*header->attrs);
	uint32_t *buffers[MOST_ATTRIBUTES];
	bool accepted;

	header = malloc(size);
	*header = (struct ib_uverbs_ioctl_hdr){ size, step.object, step.method,
						count,
						.driver_id = RDMA_DRIVER_MLX5 };
	for (uint16_t i = 0; i < count; i++)
		buffers[i] = take_attribute(&step, input, &header->attrs[i]);
	accepted = !ioctl(fd, RDMA_VERBS_IOCTL, header);
	if (count)
		names[step.name % NAME_COUNT] =
			step.word < header->attrs[0].len / sizeof(uint32_t)
				? buffers[0][step.word]
				: header->attrs[0].data;
	while (count)
		free(buffers[--count]);
	free(header);
	return accepted;
}

enum {
	UNUSED,
	PD,
	CQ,
	QP,
	MR,
	SRQ,
	XRCD,
	WQ,
	TABLE,
	/* A descriptor. */
	CHANNEL,
	OTHER,
	KEY,
	NUMBER,
};

/* The attributes that follow belong to it. */
static struct step method;

static void add_method(uint16_t object, uint16_t id, uint8_t count,
		       uint8_t name, uint8_t word)
{
	method = (struct step){ object, id, count, word, name };
	seed_add(&method, sizeof(method));
}

#define METHOD(object, id, count, name)                                        \
	add_method(UVERBS_OBJECT_##object, id, count, name, 0)

static void add_input(uint16_t id, const void *bytes, size_t size)
{
	seed_put(struct attribute, id, UVERBS_ATTR_F_MANDATORY, size);
	seed_add(bytes, size);
}

static void add_number(uint16_t id, uint64_t value)
{
	add_input(id, &value, sizeof(value));
}

static void add_handle(uint16_t id, uint32_t name)
{
	seed_put(struct attribute, id, UVERBS_ATTR_F_MANDATORY);
	seed_put(uint64_t, NAME(name));
}

static void add_output(uint16_t id, size_t size)
{
	if (!is_output(&method, id)) {
		require(output_count < ARRAY_SIZE(outputs));
		outputs[output_count++] = output_key(&method, id);
	}
	seed_put(struct attribute, id, UVERBS_ATTR_F_MANDATORY, size);
}

#define CORE(type, ...)                                                        \
	&(struct ib_uverbs_##type){ __VA_ARGS__ },                             \
		sizeof(struct ib_uverbs_##type)
#define DRIVER(type, ...)                                                      \
	&(struct mlx5_ib_##type){ __VA_ARGS__ }, sizeof(struct mlx5_ib_##type)
#define NO_DRIVER "", 1
#define CMD(name) IB_USER_VERBS_CMD_##name
#define EX(name) (IB_USER_VERBS_CMD_FLAG_EXTENDED | IB_USER_VERBS_EX_CMD_##name)
#define RING(n) (ARENA + 64 * KIB * (n))
#define DOORBELL(n) (ARENA + 64UL * (n))

static void add_command(uint32_t number, uint8_t name, uint8_t word,
			const void *core, size_t core_size, const void *driver,
			size_t driver_size)
{
	add_method(UVERBS_OBJECT_DEVICE, UVERBS_METHOD_INVOKE_WRITE, 5, name,
		   word);
	add_output(UVERBS_ATTR_CORE_OUT, 320);
	add_number(UVERBS_ATTR_WRITE_CMD, number);
	add_input(UVERBS_ATTR_CORE_IN, core, core_size);
	add_input(UVERBS_ATTR_UHW_IN, driver, driver_size);
	add_output(UVERBS_ATTR_UHW_OUT, 128);
}

#define PLAIN(number, type, ...)                                               \
	add_command(number, UNUSED, 0, CORE(type, __VA_ARGS__), NO_DRIVER)
#define MAKE(name, number, type, ...)                                          \
	add_command(number, name, 0, CORE(type, __VA_ARGS__), NO_DRIVER)

/* A context with a PD and a CQ. */
static void begin(unsigned int unit)
{
	seed_begin(PART_VERBS, unit);
	add_command(CMD(GET_CONTEXT), UNUSED, 0, CORE(get_context, 0),
		    DRIVER(alloc_ucontext_req_v2, .max_cqe_version = 1,
			   .lib_caps = MLX5_LIB_CAP_DYN_UAR));
	MAKE(PD, CMD(ALLOC_PD), alloc_pd, 0);
	MAKE(CHANNEL, CMD(CREATE_COMP_CHANNEL), create_comp_channel, 0);
	add_command(CMD(CREATE_CQ), CQ, 0,
		    CORE(create_cq, .cqe = 15, .comp_channel = NAME(CHANNEL)),
		    DRIVER(create_cq, RING(1), DOORBELL(1), 64));
}

static void seed_queries(unsigned int unit)
{
	begin(unit);
	PLAIN(CMD(QUERY_DEVICE), query_device, 0);
	PLAIN(EX(QUERY_DEVICE), ex_query_device, 0);
	PLAIN(CMD(QUERY_PORT), query_port, .port_num = 1);
	METHOD(DEVICE, UVERBS_METHOD_QUERY_GID_ENTRY, 4, UNUSED);
	add_number(UVERBS_ATTR_QUERY_GID_ENTRY_PORT, 1);
	add_number(UVERBS_ATTR_QUERY_GID_ENTRY_GID_INDEX, 0);
	add_number(UVERBS_ATTR_QUERY_GID_ENTRY_FLAGS, 0);
	add_output(UVERBS_ATTR_QUERY_GID_ENTRY_RESP_ENTRY, 32);
	METHOD(DEVICE, UVERBS_METHOD_QUERY_GID_TABLE, 4, UNUSED);
	add_number(UVERBS_ATTR_QUERY_GID_TABLE_ENTRY_SIZE, 32);
	add_number(UVERBS_ATTR_QUERY_GID_TABLE_FLAGS, 0);
	add_output(UVERBS_ATTR_QUERY_GID_TABLE_RESP_ENTRIES, 256);
	add_output(UVERBS_ATTR_QUERY_GID_TABLE_RESP_NUM_ENTRIES, 8);
	METHOD(DEVICE, UVERBS_METHOD_QUERY_CONTEXT, 3, UNUSED);
	add_output(UVERBS_ATTR_QUERY_CONTEXT_NUM_COMP_VECTORS, 4);
	add_output(UVERBS_ATTR_QUERY_CONTEXT_CORE_SUPPORT, 8);
	add_output(MLX5_IB_ATTR_QUERY_CONTEXT_RESP_UCTX, 80);
	METHOD(PD, MLX5_IB_METHOD_PD_QUERY, 2, UNUSED);
	add_handle(MLX5_IB_ATTR_QUERY_PD_HANDLE, PD);
	add_output(MLX5_IB_ATTR_QUERY_PD_RESP_PDN, 4);
	add_method(MLX5_IB_OBJECT_UAR, MLX5_IB_METHOD_UAR_OBJ_ALLOC, 4, OTHER,
		   0);
	add_handle(MLX5_IB_ATTR_UAR_OBJ_ALLOC_HANDLE, UNUSED);
	add_output(MLX5_IB_ATTR_UAR_OBJ_ALLOC_MMAP_OFFSET, 8);
	add_output(MLX5_IB_ATTR_UAR_OBJ_ALLOC_MMAP_LENGTH, 4);
	add_output(MLX5_IB_ATTR_UAR_OBJ_ALLOC_PAGE_ID, 4);
	add_method(MLX5_IB_OBJECT_UAR, MLX5_IB_METHOD_UAR_OBJ_DESTROY, 1,
		   UNUSED, 0);
	add_handle(MLX5_IB_ATTR_UAR_OBJ_DESTROY_HANDLE, OTHER);
	MAKE(OTHER, CMD(CREATE_AH), create_ah, .pd_handle = NAME(PD),
	     .attr = { .grh.dgid = { 0xff },
		       .dlid = 1,
		       .is_global = 1,
		       .port_num = 1 });
	PLAIN(CMD(DESTROY_AH), destroy_ah, NAME(OTHER));
	PLAIN(EX(MODIFY_CQ), ex_modify_cq, NAME(CQ), 1, { 2, 2 });
	add_command(CMD(RESIZE_CQ), UNUSED, 0,
		    CORE(resize_cq, .cq_handle = NAME(CQ), 31),
		    DRIVER(resize_cq, RING(2), 64));
	PLAIN(CMD(DESTROY_CQ), destroy_cq, .cq_handle = NAME(CQ));
	PLAIN(CMD(DEALLOC_PD), dealloc_pd, NAME(PD));
	seed_end("queries", true);
}

static void seed_memory(void)
{
	begin(0);
	MAKE(MR, CMD(REG_MR), reg_mr, .start = RING(2), KIB, RING(2), NAME(PD));
	add_command(CMD(REREG_MR), KEY, 0,
		    CORE(rereg_mr, .mr_handle = NAME(MR), 7, RING(3), KIB,
			 RING(3), NAME(PD), IBV_ACCESS_ON_DEMAND),
		    NO_DRIVER);
	METHOD(MR, UVERBS_METHOD_ADVISE_MR, 4, UNUSED);
	add_handle(UVERBS_ATTR_ADVISE_MR_PD_HANDLE, PD);
	add_number(UVERBS_ATTR_ADVISE_MR_ADVICE, 0);
	add_number(UVERBS_ATTR_ADVISE_MR_FLAGS, 1);
	add_input(UVERBS_ATTR_ADVISE_MR_SGE_LIST,
		  CORE(sge, RING(3), 8, NAME(KEY)));
	METHOD(MR, UVERBS_METHOD_QUERY_MR, 5, UNUSED);
	add_handle(UVERBS_ATTR_QUERY_MR_HANDLE, MR);
	add_output(UVERBS_ATTR_QUERY_MR_RESP_LKEY, 4);
	add_output(UVERBS_ATTR_QUERY_MR_RESP_RKEY, 4);
	add_output(UVERBS_ATTR_QUERY_MR_RESP_LENGTH, 8);
	add_output(UVERBS_ATTR_QUERY_MR_RESP_IOVA, 8);
	MAKE(OTHER, CMD(ALLOC_MW), alloc_mw, .pd_handle = NAME(PD), 2);
	PLAIN(CMD(DEALLOC_MW), dealloc_mw, NAME(OTHER));
	PLAIN(CMD(DEREG_MR), dereg_mr, NAME(MR));
	seed_end("memory", true);

	begin(0);
	METHOD(DM, UVERBS_METHOD_DM_ALLOC, 5, OTHER);
	add_handle(UVERBS_ATTR_ALLOC_DM_HANDLE, UNUSED);
	add_number(UVERBS_ATTR_ALLOC_DM_LENGTH, 5000);
	add_number(UVERBS_ATTR_ALLOC_DM_ALIGNMENT, 0);
	add_output(MLX5_IB_ATTR_ALLOC_DM_RESP_START_OFFSET, 8);
	add_output(MLX5_IB_ATTR_ALLOC_DM_RESP_PAGE_INDEX, 2);
	METHOD(DM, MLX5_IB_METHOD_DM_QUERY, 4, UNUSED);
	add_handle(MLX5_IB_ATTR_QUERY_DM_REQ_HANDLE, OTHER);
	add_output(MLX5_IB_ATTR_QUERY_DM_RESP_START_OFFSET, 8);
	add_output(MLX5_IB_ATTR_QUERY_DM_RESP_PAGE_INDEX, 2);
	add_output(MLX5_IB_ATTR_QUERY_DM_RESP_LENGTH, 8);
	METHOD(MR, UVERBS_METHOD_DM_MR_REG, 8, MR);
	add_handle(UVERBS_ATTR_REG_DM_MR_HANDLE, UNUSED);
	add_number(UVERBS_ATTR_REG_DM_MR_OFFSET, 8);
	add_number(UVERBS_ATTR_REG_DM_MR_LENGTH, 100);
	add_handle(UVERBS_ATTR_REG_DM_MR_PD_HANDLE, PD);
	add_number(UVERBS_ATTR_REG_DM_MR_ACCESS_FLAGS, IBV_ACCESS_ZERO_BASED);
	add_handle(UVERBS_ATTR_REG_DM_MR_DM_HANDLE, OTHER);
	add_output(UVERBS_ATTR_REG_DM_MR_RESP_LKEY, 4);
	add_output(UVERBS_ATTR_REG_DM_MR_RESP_RKEY, 4);
	PLAIN(CMD(DEREG_MR), dereg_mr, NAME(MR));
	METHOD(DM, UVERBS_METHOD_DM_FREE, 1, UNUSED);
	add_handle(UVERBS_ATTR_FREE_DM_HANDLE, OTHER);
	seed_end("device-memory", true);
}

#define QP_RINGS                                                               \
	DRIVER(create_qp, RING(3), DOORBELL(3), 4, 4, 4, .sq_buf_addr = RING(4))
#define SRQ_RING DRIVER(create_srq, RING(2), DOORBELL(2))
#define WQ_RING DRIVER(create_wq, RING(5), DOORBELL(5), 4, 4)

static void add_qp(uint8_t type, bool has_srq)
{
	add_command(CMD(CREATE_QP), QP, 0,
		    CORE(create_qp, .pd_handle = NAME(PD), NAME(CQ), NAME(CQ),
			 NAME(SRQ), .qp_type = type, has_srq),
		    QP_RINGS);
}

static void add_move(enum ibv_qp_state state, uint32_t mask)
{
	PLAIN(CMD(MODIFY_QP), modify_qp,
	      { .dgid = { 0xfe, 0x80 },
		.dlid = 2,
		.is_global = 1,
		.port_num = 1 },
	      .qp_handle = NAME(QP), IBV_QP_STATE | mask, .qp_state = state,
	      .path_mtu = IBV_MTU_1024, .port_num = 1);
}

static void seed_qps(void)
{
	begin(0);
	add_command(CMD(CREATE_SRQ), SRQ, 0,
		    CORE(create_srq, .pd_handle = NAME(PD), 7, 1), SRQ_RING);
	PLAIN(CMD(MODIFY_SRQ), modify_srq, NAME(SRQ), IBV_SRQ_LIMIT, 0, 1);
	PLAIN(CMD(QUERY_SRQ), query_srq, .srq_handle = NAME(SRQ));
	add_qp(IBV_QPT_RC, true);
	add_move(IBV_QPS_INIT,
		 IBV_QP_PORT | IBV_QP_PKEY_INDEX | IBV_QP_ACCESS_FLAGS);
	add_move(IBV_QPS_RTR, IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
				      IBV_QP_RQ_PSN | IBV_QP_MIN_RNR_TIMER |
				      IBV_QP_MAX_DEST_RD_ATOMIC);
	add_move(IBV_QPS_RTS, IBV_QP_SQ_PSN | IBV_QP_TIMEOUT |
				      IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
				      IBV_QP_MAX_QP_RD_ATOMIC);
	PLAIN(CMD(QUERY_QP), query_qp, .qp_handle = NAME(QP));
	add_move(IBV_QPS_ERR, 0);
	PLAIN(CMD(DESTROY_QP), destroy_qp, .qp_handle = NAME(QP));
	PLAIN(CMD(DESTROY_SRQ), destroy_srq, .srq_handle = NAME(SRQ));
	seed_end("connected", true);

	begin(0);
	add_qp(IBV_QPT_UD, false);
	add_move(IBV_QPS_INIT, IBV_QP_PORT | IBV_QP_PKEY_INDEX | IBV_QP_QKEY);
	PLAIN(CMD(ATTACH_MCAST), attach_mcast, { 0xff }, NAME(QP), 0xc000);
	PLAIN(CMD(DETACH_MCAST), detach_mcast, { 0xff }, NAME(QP), 0xc000);
	seed_end("datagram", true);

	begin(0);
	PLAIN(CMD(CREATE_QP), create_qp, .pd_handle = NAME(PD), NAME(CQ),
	      NAME(CQ), .qp_type = IBV_QPT_RC);
	seed_end("no-doorbell", false);

	begin(0);
	add_command(CMD(CREATE_QP), QP, 0,
		    CORE(create_qp, .user_handle = RING(6) + 4, NAME(PD),
			 NAME(CQ), NAME(CQ), .qp_type = IBV_QPT_RC),
		    QP_RINGS);
	seed_end("misaligned-cookie", true);

	begin(0);
	MAKE(XRCD, CMD(OPEN_XRCD), open_xrcd, .fd = NAME(CHANNEL), O_CREAT);
	add_command(CMD(CREATE_XSRQ), SRQ, 0,
		    CORE(create_xsrq, .srq_type = IBV_SRQT_XRC, NAME(PD), 7, 1,
			 .xrcd_handle = NAME(XRCD), NAME(CQ)),
		    SRQ_RING);
	add_command(EX(CREATE_QP), NUMBER, 1,
		    CORE(ex_create_qp, .pd_handle = NAME(XRCD),
			 .qp_type = IBV_QPT_XRC_RECV),
		    NO_DRIVER);
	MAKE(QP, CMD(OPEN_QP), open_qp, .pd_handle = NAME(XRCD), NAME(NUMBER),
	     IBV_QPT_XRC_RECV);
	PLAIN(CMD(DESTROY_QP), destroy_qp, .qp_handle = NAME(QP));
	MAKE(XRCD, CMD(OPEN_XRCD), open_xrcd, .fd = -1, O_CREAT);
	PLAIN(CMD(CLOSE_XRCD), close_xrcd, NAME(XRCD));
	seed_end("xrc", true);
}

/* As an imported context makes them. */
static void seed_queue_methods(void)
{
	begin(1);
	METHOD(ASYNC_EVENT, UVERBS_METHOD_ASYNC_EVENT_ALLOC, 1, CHANNEL);
	add_handle(UVERBS_ATTR_ASYNC_EVENT_ALLOC_FD_HANDLE, UNUSED);
	METHOD(CQ, UVERBS_METHOD_CQ_CREATE, 5, CQ);
	add_handle(UVERBS_ATTR_CREATE_CQ_HANDLE, UNUSED);
	add_number(UVERBS_ATTR_CREATE_CQ_CQE, 7);
	add_handle(UVERBS_ATTR_CREATE_CQ_EVENT_FD, CHANNEL);
	add_input(UVERBS_ATTR_UHW_IN,
		  DRIVER(create_cq, RING(6), DOORBELL(6), 128));
	add_output(UVERBS_ATTR_CREATE_CQ_RESP_CQE, 4);
	METHOD(SRQ, UVERBS_METHOD_SRQ_CREATE, 7, SRQ);
	add_handle(UVERBS_ATTR_CREATE_SRQ_HANDLE, UNUSED);
	add_handle(UVERBS_ATTR_CREATE_SRQ_PD_HANDLE, PD);
	add_number(UVERBS_ATTR_CREATE_SRQ_MAX_WR, 7);
	add_input(UVERBS_ATTR_UHW_IN, SRQ_RING);
	add_output(UVERBS_ATTR_CREATE_SRQ_RESP_MAX_WR, 4);
	add_output(UVERBS_ATTR_CREATE_SRQ_RESP_MAX_SGE, 4);
	add_output(UVERBS_ATTR_CREATE_SRQ_RESP_SRQ_NUM, 4);
	METHOD(QP, UVERBS_METHOD_QP_CREATE, 8, QP);
	add_handle(UVERBS_ATTR_CREATE_QP_HANDLE, UNUSED);
	add_handle(UVERBS_ATTR_CREATE_QP_PD_HANDLE, PD);
	add_handle(UVERBS_ATTR_CREATE_QP_SEND_CQ_HANDLE, CQ);
	add_handle(UVERBS_ATTR_CREATE_QP_RECV_CQ_HANDLE, CQ);
	add_number(UVERBS_ATTR_CREATE_QP_TYPE, IBV_QPT_UC);
	add_input(UVERBS_ATTR_UHW_IN, QP_RINGS);
	add_output(UVERBS_ATTR_CREATE_QP_RESP_CAP, 20);
	add_output(UVERBS_ATTR_CREATE_QP_RESP_QP_NUM, 4);
	METHOD(WQ, UVERBS_METHOD_WQ_CREATE, 7, WQ);
	add_handle(UVERBS_ATTR_CREATE_WQ_HANDLE, UNUSED);
	add_handle(UVERBS_ATTR_CREATE_WQ_PD_HANDLE, PD);
	add_handle(UVERBS_ATTR_CREATE_WQ_CQ_HANDLE, CQ);
	add_input(UVERBS_ATTR_UHW_IN, WQ_RING);
	add_output(UVERBS_ATTR_CREATE_WQ_RESP_MAX_WR, 4);
	add_output(UVERBS_ATTR_CREATE_WQ_RESP_MAX_SGE, 4);
	add_output(UVERBS_ATTR_CREATE_WQ_RESP_WQ_NUM, 4);
	seed_end("queue-methods", true);
}

/* With one spec. */
static void add_flow(uint32_t type, uint16_t size, uint32_t first_word)
{
	const struct ib_uverbs_create_flow flow = {
		0, NAME(QP), { .size = size, .num_of_specs = 1, .port = 1 }
	};
	const uint32_t spec[32] = { type, size, first_word };
	/* A count of lists of points, and one list's address and length. */
	const uint64_t driver[] = { type == IBV_FLOW_SPEC_ACTION_COUNT, RING(7),
				    1 };
	uint8_t request[sizeof(flow) + sizeof(spec)];

	memcpy(mempcpy(request, &flow, sizeof(flow)), spec, sizeof(spec));
	add_command(EX(CREATE_FLOW), KEY, 1, request, sizeof(flow) + size,
		    driver, sizeof(driver));
}

#define SPEC(type, name)                                                       \
	{                                                                      \
		IBV_FLOW_SPEC_##type,                                          \
			sizeof(struct ib_uverbs_flow_spec_##name)              \
	}

static void seed_flows(void)
{
	static const uint16_t specs[][2] = {
		SPEC(ETH, eth),
		SPEC(IPV4, ipv4),
		SPEC(IPV6, ipv6),
		SPEC(TCP, tcp_udp),
		SPEC(VXLAN_TUNNEL, tunnel),
		SPEC(GRE, gre),
		SPEC(MPLS, mpls),
		SPEC(ACTION_TAG, action_tag),
		SPEC(ACTION_DROP, action_drop),
	};
	const uint32_t table[] = { 0, 1, NAME(WQ), NAME(WQ) };

	for (size_t i = 0; i < ARRAY_SIZE(specs); i++) {
		begin(1);
		add_qp(IBV_QPT_RAW_PACKET, false);
		add_move(IBV_QPS_INIT, IBV_QP_PORT);
		add_flow(specs[i][0], specs[i][1], 0);
		PLAIN(EX(DESTROY_FLOW), destroy_flow, 0, NAME(KEY));
		seed_end("flow", true);
	}
	begin(1);
	add_command(EX(CREATE_WQ), WQ, 2,
		    CORE(ex_create_wq, .pd_handle = NAME(PD), NAME(CQ)),
		    WQ_RING);
	PLAIN(EX(MODIFY_WQ), ex_modify_wq, IBV_WQ_ATTR_STATE, NAME(WQ),
	      IBV_WQS_RDY);
	add_command(EX(CREATE_RWQ_IND_TBL), TABLE, 2, table, sizeof(table),
		    NO_DRIVER);
	add_command(EX(CREATE_QP), QP, 0,
		    CORE(ex_create_qp, .pd_handle = NAME(PD),
			 .qp_type = IBV_QPT_RAW_PACKET,
			 .comp_mask = IB_UVERBS_CREATE_QP_MASK_IND_TABLE,
			 .rwq_ind_tbl_handle = NAME(TABLE)),
		    DRIVER(create_qp_rss, 3, MLX5_RX_HASH_FUNC_TOEPLITZ, 40));
	METHOD(COUNTERS, UVERBS_METHOD_COUNTERS_CREATE, 1, OTHER);
	add_handle(UVERBS_ATTR_CREATE_COUNTERS_HANDLE, UNUSED);
	add_flow(IBV_FLOW_SPEC_ACTION_COUNT,
		 sizeof(struct ib_uverbs_flow_spec_action_count), NAME(OTHER));
	METHOD(COUNTERS, UVERBS_METHOD_COUNTERS_READ, 2, UNUSED);
	add_handle(UVERBS_ATTR_READ_COUNTERS_HANDLE, OTHER);
	add_output(UVERBS_ATTR_READ_COUNTERS_BUFF, 16);
	PLAIN(EX(DESTROY_FLOW), destroy_flow, 0, NAME(KEY));
	METHOD(COUNTERS, UVERBS_METHOD_COUNTERS_DESTROY, 1, UNUSED);
	add_handle(UVERBS_ATTR_DESTROY_COUNTERS_HANDLE, OTHER);
	PLAIN(CMD(DESTROY_QP), destroy_qp, .qp_handle = NAME(QP));
	PLAIN(EX(DESTROY_RWQ_IND_TBL), ex_destroy_rwq_ind_table, 0,
	      NAME(TABLE));
	PLAIN(EX(DESTROY_WQ), ex_destroy_wq, 0, NAME(WQ));
	seed_end("rss", true);
}

static void make_seeds(void)
{
	seed_queries(0);
	seed_queries(1);
	seed_memory();
	seed_qps();
	seed_queue_methods();
	seed_flows();
}

const struct part verbs_part = { open_device, step, make_seeds };
