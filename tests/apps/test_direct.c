/*
 * A program that writes mlx5 WQEs, rings doorbells and reads CQEs by itself.
 * Once its queues are made, it calls nothing that softhca could notice.
 *
 * cases: listed
 * fabric: private
 * variants: default sanitize rdma-core
 */
#include "../verbs/harness.h"

#include <infiniband/mlx5dv.h>

#define UNIT 16
#define LENGTH 3000
#define INLINE_LENGTH 150
#define QUEUE_DEPTH 4
#define IMMEDIATE 0x01020304
#define INDEX_MASK 0xffffff

struct direct_cq {
	struct mlx5dv_cq view;
	uint32_t consumed;
};

struct direct {
	struct end *end;
	struct mlx5dv_qp qp;
	struct direct_cq send_cq, recv_cq;
	/* In basic blocks, and in receives. */
	uint16_t sent, received;
};

/* A send WQE, before it is copied to the ring. */
struct wqe {
	struct mlx5_wqe_ctrl_seg control;
	uint8_t rest[15 * UNIT];
	size_t size;
};

static struct direct a, b;

static void take_over(struct direct *direct, struct end *end)
{
	struct mlx5dv_obj view = {
		.qp = { end->qp, &direct->qp },
		.cq = { end->send_cq, &direct->send_cq.view },
	};

	direct->end = end;
	assert_ok(mlx5dv_init_obj(&view, MLX5DV_OBJ_QP | MLX5DV_OBJ_CQ));
	view.cq.in = end->recv_cq;
	view.cq.out = &direct->recv_cq.view;
	assert_ok(mlx5dv_init_obj(&view, MLX5DV_OBJ_CQ));
}

static void set_up(void)
{
	struct end *first, *second;

	options.cap.max_send_wr = options.cap.max_recv_wr = QUEUE_DEPTH;
	options.cap.max_inline_data = INLINE_LENGTH;
	create_pair(&first, &second);
	take_over(&a, first);
	take_over(&b, second);
}

static void *append(struct wqe *wqe, size_t size)
{
	wqe->size += roundup(size, UNIT);
	return wqe->rest + wqe->size - roundup(size, UNIT);
}

static void append_data(struct wqe *wqe, size_t length)
{
	mlx5dv_set_data_seg(append(wqe, sizeof(struct mlx5_wqe_data_seg)),
			    length, a.end->buffer->mr->lkey,
			    (uintptr_t)a.end->bytes);
}

static void append_inline(struct wqe *wqe, size_t length)
{
	__be32 *count = append(wqe, sizeof(*count) + length);

	*count = htobe32(length | MLX5_INLINE_SEG);
	memcpy(count + 1, a.end->bytes, length);
}

static void append_remote(struct wqe *wqe, uint32_t rkey)
{
	struct mlx5_wqe_raddr_seg *remote = append(wqe, sizeof(*remote));

	remote->raddr = htobe64(a.end->remote.memory);
	remote->rkey = htobe32(rkey);
}

/* Only a UD request has an address. */
static void append_address(struct wqe *wqe)
{
	struct mlx5dv_ah ah = { 0 };
	struct mlx5dv_obj view = { .ah = { a.end->ah, &ah } };
	struct mlx5_wqe_av *address;

	if (form.type != IBV_QPT_UD)
		return;
	assert_ok(mlx5dv_init_obj(&view, MLX5DV_OBJ_AH));
	address = append(wqe, sizeof(*address));
	*address = *ah.av;
	address->key.qkey.qkey = htobe32(QKEY);
	address->dqp_dct = htobe32(a.end->remote.qpn | MLX5_EXTENDED_UD_AV);
}

/* Returns the index that its completion is to name. */
static uint16_t ring(struct wqe *wqe, uint8_t opcode, uint8_t flags)
{
	size_t size = sizeof(wqe->control) + wqe->size;
	uint16_t index = a.sent;
	uint64_t doorbell;

	mlx5dv_set_ctrl_seg(&wqe->control, index, opcode, 0, a.end->qp->qp_num,
			    MLX5_WQE_CTRL_CQ_UPDATE | flags, size / UNIT, 0,
			    htobe32(IMMEDIATE));
	for (size_t at = 0; at < size; at += MLX5_SEND_WQE_BB)
		memcpy((uint8_t *)a.qp.sq.buf +
			       (size_t)(a.sent++ % a.qp.sq.wqe_cnt) *
				       MLX5_SEND_WQE_BB,
		       (uint8_t *)wqe + at, MLX5_SEND_WQE_BB);
	__atomic_store_n(&a.qp.dbrec[MLX5_SND_DBR], htobe32(a.sent),
			 __ATOMIC_RELEASE);
	memcpy(&doorbell, &wqe->control, sizeof(doorbell));
	__atomic_store_n((uint64_t *)a.qp.bf.reg, doorbell, __ATOMIC_RELEASE);
	return index;
}

/* Returns where the payload is to land. */
static uint8_t *offer_receive(void)
{
	struct mlx5_wqe_data_seg *scatter =
		(void *)((uint8_t *)b.qp.rq.buf +
			 (size_t)(b.received++ % b.qp.rq.wqe_cnt) *
				 b.qp.rq.stride);

	wipe(b.end->bytes, GRH_SIZE + LENGTH);
	mlx5dv_set_data_seg(scatter, GRH_SIZE + LENGTH, b.end->buffer->mr->lkey,
			    (uintptr_t)b.end->bytes);
	if (b.qp.rq.stride > sizeof(*scatter))
		mlx5dv_set_data_seg(scatter + 1, 0, MLX5_INVALID_LKEY, 0);
	__atomic_store_n(&b.qp.dbrec[MLX5_RCV_DBR], htobe32(b.received),
			 __ATOMIC_RELEASE);
	return b.end->bytes + (form.type == IBV_QPT_UD ? GRH_SIZE : 0);
}

static bool is_ours(const struct direct_cq *cq, const struct mlx5_cqe64 *entry)
{
	uint8_t bits = __atomic_load_n(&entry->op_own, __ATOMIC_ACQUIRE);

	return bits >> 4 != MLX5_CQE_INVALID &&
	       (bits & MLX5_CQE_OWNER_MASK) ==
		       !!(cq->consumed & cq->view.cqe_cnt);
}

static struct mlx5_cqe64 take_entry(struct direct_cq *cq, uint8_t opcode,
				    uint16_t index)
{
	size_t slot = cq->consumed % cq->view.cqe_cnt;
	const struct mlx5_cqe64 *next =
		(struct mlx5_cqe64 *)((uint8_t *)cq->view.buf +
				      (slot + 1) * cq->view.cqe_size) -
		1;
	struct mlx5_cqe64 entry;

	WAIT_UNTIL(is_ours(cq, next));
	entry = *next;
	__atomic_store_n(cq->view.dbrec, htobe32(++cq->consumed & INDEX_MASK),
			 __ATOMIC_RELEASE);
	assert_int_equal(mlx5dv_get_cqe_opcode(&entry), opcode);
	assert_int_equal(be16toh(entry.wqe_counter), index);
	return entry;
}

static void complete(struct wqe *wqe, uint8_t opcode)
{
	struct mlx5_cqe64 entry =
		take_entry(&a.send_cq, MLX5_CQE_REQ, ring(wqe, opcode, 0));

	assert_int_equal(be32toh(entry.sop_drop_qpn),
			 (uint32_t)opcode << 24 | a.end->qp->qp_num);
}

static void send_message(void (*append_payload)(struct wqe *, size_t),
			 size_t length, uint64_t seed)
{
	uint8_t *landing = offer_receive();
	struct mlx5_cqe64 entry;
	struct wqe wqe = { 0 };

	fill(a.end->bytes, length, seed);
	append_address(&wqe);
	append_payload(&wqe, length);
	complete(&wqe, MLX5_OPCODE_SEND_IMM);
	entry = take_entry(&b.recv_cq, MLX5_CQE_RESP_SEND_IMM, b.received - 1);
	assert_int_equal(be32toh(entry.imm_inval_pkey), IMMEDIATE);
	assert_int_equal(be32toh(entry.byte_cnt),
			 landing - b.end->bytes + length);
	expect_filled(landing, length, seed);
}

/* WQEs of one to four blocks, until every ring has wrapped. */
static void sends(void)
{
	uint32_t count;

	set_up();
	count = MAX(a.qp.sq.wqe_cnt, b.recv_cq.view.cqe_cnt) + 1;
	for (uint32_t i = 0; i < count; i++) {
		note("message %u", i);
		if (i % 2)
			send_message(append_inline, 1 + i * 37 % INLINE_LENGTH,
				     i);
		else
			send_message(append_data, MIN(LENGTH, port_mtu()), i);
	}
}

static void write_read_and_add(void)
{
	struct wqe write = { 0 }, read, add = { 0 };
	struct mlx5_wqe_atomic_seg *atomic;
	uint64_t *word, *found;

	set_up();
	fill(a.end->bytes, LENGTH, 1);
	append_remote(&write, a.end->remote.rkey);
	append_data(&write, LENGTH);
	read = write;
	complete(&write, MLX5_OPCODE_RDMA_WRITE);
	expect_payload(b.end->bytes, LENGTH, 1);

	fill(b.end->bytes, LENGTH, 2);
	complete(&read, MLX5_OPCODE_RDMA_READ);
	expect_payload(a.end->bytes, LENGTH, 2);

	word = (uint64_t *)b.end->bytes;
	found = (uint64_t *)a.end->bytes;
	*word = 40;
	append_remote(&add, a.end->remote.rkey);
	atomic = append(&add, sizeof(*atomic));
	atomic->swap_add = htobe64(2);
	append_data(&add, sizeof(*word));
	complete(&add, MLX5_OPCODE_ATOMIC_FA);
	assert_int_equal(*found, 40);
	assert_int_equal(*word, 42);
}

static void expect_syndrome(uint16_t index, uint8_t syndrome)
{
	struct mlx5_cqe64 entry =
		take_entry(&a.send_cq, MLX5_CQE_REQ_ERR, index);
	struct mlx5_err_cqe failed;

	memcpy(&failed, &entry, sizeof(failed));
	assert_int_equal(failed.syndrome, syndrome);
}

static void a_bad_rkey_fails_and_flushes(void)
{
	struct wqe wqe = { 0 };

	set_up();
	append_remote(&wqe, a.end->remote.rkey ^ 1);
	append_data(&wqe, LENGTH);
	expect_syndrome(ring(&wqe, MLX5_OPCODE_RDMA_WRITE, 0),
			MLX5_CQE_SYNDROME_REMOTE_ACCESS_ERR);
	expect_syndrome(ring(&wqe, MLX5_OPCODE_RDMA_WRITE, 0),
			MLX5_CQE_SYNDROME_WR_FLUSH_ERR);
	expect_blank(b.end->bytes, LENGTH);
}

static void an_opcode_of_another_transport_fails(void)
{
	struct wqe wqe = { 0 };

	set_up();
	append_data(&wqe, sizeof(uint64_t));
	expect_syndrome(ring(&wqe, MLX5_OPCODE_TSO, 0),
			MLX5_CQE_SYNDROME_LOCAL_QP_OP_ERR);
}

static void arming_by_doorbell(void)
{
	struct wqe wqe = { 0 };
	struct ibv_cq *cq;
	void *context;

	options.channel = ibv_create_comp_channel(device()->context);
	assert_non_null(options.channel);
	set_up();
	__atomic_store_n(&b.recv_cq.view.dbrec[1],
			 htobe32(MLX5_CQ_DB_REQ_NOT_SOL), __ATOMIC_RELEASE);
	send_message(append_data, 1, 1);
	assert_false(readable_within(options.channel->fd, QUIET_MS));

	offer_receive();
	append_data(&wqe, 1);
	ring(&wqe, MLX5_OPCODE_SEND, MLX5_WQE_CTRL_SOLICITED);
	assert_true(readable_within(options.channel->fd, PATIENCE_MS));
	assert_ok(ibv_get_cq_event(options.channel, &cq, &context));
	assert_ptr_equal(cq, b.end->recv_cq);
	ibv_ack_cq_events(cq, 1);
}

const struct test_case cases[] = {
	CASE(sends, ANY_TRANSPORT),
	CASE(write_read_and_add, RC),
	CASE(a_bad_rkey_fails_and_flushes, RC),
	CASE(an_opcode_of_another_transport_fails, RC),
	CASE(arming_by_doorbell, RC),
	END_OF_CASES,
};
