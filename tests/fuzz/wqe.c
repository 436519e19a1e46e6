/*
 * Work requests, written straight into a send queue, and the records of a ring,
 * sent by a second member of the fabric.
 */
#include <infiniband/mlx5dv.h>

#include "../ethernet/packet.h"
#include "ends.h"
#include "link/inbound.h"
#include "link/outbound.h"
#include "link/pump.h"

enum step_kind {
	/* The piece is a WQE, whose index and QP number are XORed in. */
	POST,
	RECEIVE,
	/* The piece is a struct forgery, and the start of its payload. */
	FORGE,
	/* The piece is the start of a ring. */
	SCAN,
	STEP_KINDS,
};

/* The right ports and QP numbers are XORed into the segment. */
struct forgery {
	struct segment segment;
	uint32_t to;
};

static struct pump pump;
static uint16_t posted;

static void start(void)
{
	require(pump_start(&pump));
}

static void post(struct input *piece)
{
	struct ibv_qp *qp = ends.qps[REQUESTER];
	struct mlx5dv_qp queue = { 0 };
	struct mlx5dv_obj object = { .qp = { qp, &queue } };
	struct ibv_send_wr *bad;

	require(!mlx5dv_init_obj(&object, MLX5DV_OBJ_QP));
	for (bool first = true; piece->size && posted < 4 * queue.sq.wqe_cnt;
	     first = false) {
		struct mlx5_wqe_ctrl_seg *block =
			(void *)((char *)queue.sq.buf +
				 (size_t)posted % queue.sq.wqe_cnt *
					 MLX5_SEND_WQE_BB);

		take_bytes(piece, block, MLX5_SEND_WQE_BB);
		names_fill_in(block, MLX5_SEND_WQE_BB);
		if (first) {
			block->opmod_idx_opcode ^= htobe32(posted << 8);
			block->qpn_ds ^= htobe32(qp->qp_num << 8);
		}
		posted++;
	}
	store_release(&queue.dbrec[MLX5_SND_DBR], htobe32(posted));
	ibv_post_send(qp, NULL, &bad);
}

static void forge(struct input *piece)
{
	static uint8_t bytes[CHUNK_SIZE];
	struct forgery forgery = take(piece, struct forgery);
	struct segment *segment = &forgery.segment;
	const struct node *node = fabric_node(
		endpoint.fabric, fabric_host(endpoint.fabric, 0)
					 ->adapters[ends.choice.ethernet]);
	struct buffer payload;

	names_fill_in(segment, sizeof(*segment));
	segment->dest_qpn ^= names[forgery.to % 2];
	segment->source_qpn ^= names[!(forgery.to % 2)];
	segment->source_port ^= node->first_port;
	segment->dest_port ^= node->first_port;
	segment_set_srq(segment, segment_srq(segment) ^ names[NAME_SRQ]);
	segment->length %= sizeof(bytes);
	take_bytes(piece, bytes, segment->length);
	buffer_set(&payload, bytes, segment->length, 0);
	pump_pass(&pump);
	outbound_send(peer_connect(qpn_owner(names[REQUESTER]).member), segment,
		      &payload, 0, 0);
}

static bool lies_in(const struct arrival *arrival, const uint8_t *start,
		    size_t size)
{
	return arrival->payload >= start &&
	       arrival->payload + arrival->segment.length <= start + size;
}

/* The consumer finds no payload outside the ring and the pool. */
static void scan(struct input *piece)
{
	static struct ring ring;
	struct peer peer = { .in.ring = &ring,
			     .member = endpoint.member,
			     .home = endpoint.home };
	struct arrival arrival;

	take_bytes(piece, ring.records, RING_SIZE);
	while (inbound_peek(&peer, &arrival)) {
		require(!arrival.payload ||
			lies_in(&arrival, ring.records, RING_SIZE) ||
			lies_in(&arrival, peer.home->pool,
				sizeof(peer.home->pool)));
		inbound_answer(&arrival, RECEIPT_ACKNOWLEDGED);
	}
}

static bool run(struct input *input)
{
	static void (*const steps[STEP_KINDS])(
		struct input *) = { post, ends_post_receive, forge, scan };

	ends_connect(input, NULL);
	posted = 0;
	for (int i = 0; input->size && i < 64; i++) {
		uint8_t kind = take(input, uint8_t) % STEP_KINDS;
		struct input piece = take_piece(input);

		steps[kind](&piece);
		ends_settle();
	}
	return ends_finish();
}

static struct {
	uint8_t bytes[512];
	size_t size;
} request;

static void add_part(const void *bytes, size_t size)
{
	memcpy(request.bytes + request.size, bytes, size);
	request.size += size;
}

#define PART(name, ...)                                                        \
	add_part(&(struct mlx5_wqe_##name){ __VA_ARGS__ },                     \
		 sizeof(struct mlx5_wqe_##name))
#define BE_NAME(name) htobe32(NAME(name))

static void begin_request(uint8_t opcode, __be32 immediate)
{
	memset(&request, 0, sizeof(request));
	PART(ctrl_seg, htobe32(opcode), .fm_ce_se = MLX5_WQE_CTRL_CQ_UPDATE,
	     .imm = immediate);
}

static void end_request(void)
{
	((struct mlx5_wqe_ctrl_seg *)request.bytes)->qpn_ds =
		htobe32(howmany(request.size, 16));
	seed_put(uint8_t, POST);
	seed_add_piece(request.bytes, request.size);
}

static void add_data(uint32_t length)
{
	PART(data_seg, htobe32(length), BE_NAME(NAME_WRITABLE),
	     htobe64(REGION_IOVA));
}

static void add_receive(void)
{
	seed_put(uint8_t, RECEIVE);
	seed_add_receive();
}

static void add_request(enum ends_kind kind, uint8_t opcode, uint32_t length,
			uint32_t key)
{
	bool atomic = opcode == MLX5_OPCODE_ATOMIC_CS ||
		      opcode == MLX5_OPCODE_ATOMIC_FA;

	begin_request(opcode, BE_NAME(NAME_BOUND));
	if (kind == ENDS_XRC)
		add_part((__be32[4]){ BE_NAME(NAME_SRQ) }, 16);
	if (opcode != MLX5_OPCODE_SEND && opcode != MLX5_OPCODE_SEND_IMM &&
	    opcode != MLX5_OPCODE_SEND_INVAL)
		PART(raddr_seg, htobe64(REGION_IOVA), BE_NAME(key));
	if (atomic)
		PART(atomic_seg, 1, 2);
	add_data(atomic ? ATOMIC_SIZE : length);
	if (opcode == MLX5_OPCODE_SEND)
		PART(inl_data_seg, htobe32(MLX5_INLINE_SEG | 9));
	end_request();
}

static void seed_connected(enum ends_kind kind, uint32_t length)
{
	static const uint8_t opcodes[] = {
		MLX5_OPCODE_SEND,	    MLX5_OPCODE_SEND_IMM,
		MLX5_OPCODE_RDMA_WRITE_IMM, MLX5_OPCODE_RDMA_WRITE,
		MLX5_OPCODE_RDMA_READ,	    MLX5_OPCODE_ATOMIC_CS,
		MLX5_OPCODE_ATOMIC_FA,
	};

	for (size_t i = 0; i < (kind == ENDS_UC ? 4 : ARRAY_SIZE(opcodes));
	     i++) {
		seed_put(struct ends_choice, kind, i % 2, i, false,
			 i < 3 ? 2 : 1);
		add_receive();
		add_request(kind, opcodes[i], length, NAME_WRITABLE);
		seed_end("connected", true);
	}
}

static void add_window_change(bool frees)
{
	begin_request(MLX5_OPCODE_UMR,
		      BE_NAME(frees ? NAME_BOUND : NAME_WINDOW));
	PART(umr_ctrl_seg, MLX5_WQE_UMR_CTRL_FLAG_CHECK_QPN);
	PART(mkey_context_seg, frees ? MLX5_WQE_MKEY_CONTEXT_FREE : 0,
	     .access_flags = MLX5_WQE_MKEY_CONTEXT_ACCESS_FLAGS_REMOTE_READ,
	     .qpn_mkey = htobe32(1), .start_addr = htobe64(REGION_IOVA),
	     .len = htobe64(KIB));
	PART(umr_klm_seg, htobe32(KIB), BE_NAME(NAME_READ_ONLY),
	     htobe64(REGION_IOVA));
	end_request();
}

/* Requests of three blocks each, so that one wraps round the ring. */
static void seed_window(void)
{
	const uint8_t changes = 13;

	seed_put(struct ends_choice, ENDS_RC, .successes = changes);
	for (int i = 0; i < changes; i++)
		add_window_change(i % 2);
	add_receive();
	add_request(ENDS_RC, MLX5_OPCODE_SEND_INVAL, 8, 0);
	seed_end("window", true);
}

static void seed_datagram(bool ethernet, bool multicast)
{
	struct mlx5_wqe_av vector = {
		.key.qkey.qkey = htobe32(ENDS_QKEY),
		.dqp_dct = htobe32(multicast ? QPN_MULTICAST
					     : NAME(NAME_RESPONDER)),
		.grh_gid_fl = htobe32(ethernet ? ROCE_GID_INDEX << 20 : 0),
	};

	ends_connect(&(struct input){ (uint8_t[]){ ENDS_UD, ethernet }, 2 },
		     NULL);
	ends_finish();
	vector.rlid = htobe16(ends.path.dlid);
	memcpy(vector.rgid, multicast ? &ENDS_GROUP : &ends.path.grh.dgid,
	       sizeof(vector.rgid));
	seed_put(struct ends_choice, ENDS_UD, ethernet, .successes = 2);
	add_receive();
	begin_request(MLX5_OPCODE_SEND, 0);
	add_part(&vector, sizeof(vector));
	add_data(200);
	end_request();
	seed_end("datagram", true);
}

static void seed_frame(uint8_t opcode)
{
	struct test_frame frame = FRAME(.outer.protocol = IPPROTO_TCP);
	const struct mlx5_wqe_eth_seg ethernet = {
		.cs_flags = MLX5_ETH_WQE_L3_CSUM | MLX5_ETH_WQE_L4_CSUM,
		.mss = htobe16(100),
		.inline_hdr_sz = htobe16(frame.payload),
	};

	seed_put(struct ends_choice, ENDS_RAW, .successes = 2);
	add_receive();
	begin_request(opcode, 0);
	add_part(&ethernet,
		 offsetof(struct mlx5_wqe_eth_seg, inline_hdr_start));
	add_part(frame.bytes, frame.payload);
	request.size = ALIGN_UP(request.size, 16);
	add_data(250);
	end_request();
	seed_end("frame", true);
}

#define add_forgery(target, ...)                                               \
	(seed_put(uint8_t, FORGE),                                             \
	 seed_add_piece(                                                       \
		 &(struct forgery){                                            \
			 { .pkey = 0xffff, .mtu_shift = 8, __VA_ARGS__ },      \
			 target },                                             \
		 sizeof(struct forgery)))
#define WHOLE (SEGMENT_FIRST | SEGMENT_LAST)
#define REMOTE(length) .remote = { REGION_IOVA, NAME(NAME_WRITABLE), length }

static void seed_forgeries(void)
{
	for (int kind = ENDS_RC; kind <= ENDS_UC; kind++) {
		uint8_t service = kind == ENDS_UC ? SERVICE_UC : SERVICE_RC;
		uint8_t xrc = kind == ENDS_XRC ? SEGMENT_XRC : 0;

		seed_put(struct ends_choice, kind, .successes = 1);
		add_receive();
		add_forgery(RESPONDER, .operation = OP_WRITE, service,
			    SEGMENT_FIRST | xrc, .length = 512, REMOTE(600));
		add_forgery(RESPONDER, .operation = OP_WRITE, service,
			    SEGMENT_LAST | SEGMENT_IMMEDIATE | xrc, .psn = 2,
			    .length = 88);
		add_forgery(RESPONDER, .operation = OP_READ, service,
			    WHOLE | xrc, .psn = 3, REMOTE(256));
		add_forgery(RESPONDER, .operation = OP_FETCH_ADD, service,
			    WHOLE | xrc, .psn = 4, .length = 16, REMOTE(8));
		seed_end("requests", true);
	}
	for (int kind = ENDS_UD; kind <= ENDS_RAW; kind++) {
		seed_put(struct ends_choice, kind, .successes = 1);
		add_receive();
		add_forgery(RESPONDER,
			    .service =
				    kind == ENDS_UD ? SERVICE_UD : SERVICE_RAW,
			    WHOLE, .length = 100, .datagram.qkey = ENDS_QKEY);
		seed_end("arrival", true);
	}
	seed_put(struct ends_choice, ENDS_RC, .deaf = true, .successes = 3);
	add_request(ENDS_RC, MLX5_OPCODE_RDMA_READ, 300, NAME_WRITABLE);
	add_request(ENDS_RC, MLX5_OPCODE_ATOMIC_FA, 8, NAME_WRITABLE);
	add_request(ENDS_RC, MLX5_OPCODE_SEND, 8, 0);
	add_forgery(REQUESTER, .operation = OP_READ_RESPONSE, SERVICE_RC, WHOLE,
		    .length = 300);
	add_forgery(REQUESTER, .operation = OP_ATOMIC_RESPONSE, SERVICE_RC,
		    WHOLE, .psn = 2, .length = 8);
	add_forgery(REQUESTER, .operation = OP_ACKNOWLEDGE, SERVICE_RC, WHOLE,
		    .psn = 3, .syndrome = SYNDROME_ACK);
	seed_end("responses", true);
}

static void make_seeds(void)
{
	for (int kind = ENDS_RC; kind <= ENDS_UC; kind++)
		seed_connected(kind, 600);
	seed_connected(ENDS_RC, 40000);
	seed_window();
	seed_datagram(false, false);
	seed_datagram(true, false);
	seed_datagram(true, true);
	seed_frame(MLX5_OPCODE_SEND);
	seed_frame(MLX5_OPCODE_TSO);
	seed_forgeries();
	seed_put(struct ends_choice, ENDS_RC);
	seed_put(uint8_t, SCAN);
	seed_add_piece(
		&(struct record){ 1, RECORD_POOLED, CACHE_LINE,
				  .segment = { .mtu_shift = 8, .length = 8 } },
		sizeof(struct record));
	seed_end("ring", true);
}

const struct target wqe_target = { "wqe", start, run, make_seeds };
