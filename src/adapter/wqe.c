#include "adapter/wqe.h"

#include "adapter/qp.h"

#define UNIT 16
/* The provider counts a full-size WQE as 64 units. */
#define UNIT_COUNT_MASK 0x7f

#define RC (1 << SERVICE_RC)
#define CONNECTED (RC | 1 << SERVICE_UC)
#define RAW (1 << SERVICE_RAW)
#define ANY (CONNECTED | 1 << SERVICE_UD | RAW)

struct opcode_info {
	/* Bit n: service n has it. */
	uint8_t services;
	uint8_t operation;
	uint8_t ending;
	bool local;
};

static const struct opcode_info opcodes[UINT8_MAX + 1] = {
	[MLX5_OPCODE_NOP] = { ANY, .local = true },
	[MLX5_OPCODE_SEND] = { ANY, OP_SEND },
	[MLX5_OPCODE_SEND_IMM] = { ANY & ~RAW, OP_SEND, SEGMENT_IMMEDIATE },
	[MLX5_OPCODE_SEND_INVAL] = { RC, OP_SEND, SEGMENT_INVALIDATE },
	[MLX5_OPCODE_UMR] = { CONNECTED, .local = true },
	[MLX5_OPCODE_TSO] = { RAW, OP_SEND },
	[MLX5_OPCODE_RDMA_WRITE] = { CONNECTED, OP_WRITE },
	[MLX5_OPCODE_RDMA_WRITE_IMM] = { CONNECTED, OP_WRITE,
					 SEGMENT_IMMEDIATE },
	[MLX5_OPCODE_RDMA_READ] = { RC, OP_READ },
	[MLX5_OPCODE_ATOMIC_CS] = { RC, OP_COMPARE_SWAP },
	[MLX5_OPCODE_ATOMIC_FA] = { RC, OP_FETCH_ADD },
};

static APART const uint8_t *unwrap(const struct send_queue *queue,
				   struct wqe *wqe)
{
	uint32_t first = wqe->index & (queue->count - 1);
	size_t before = (size_t)(queue->count - first) * MLX5_SEND_WQE_BB;
	size_t size = (size_t)wqe->blocks * MLX5_SEND_WQE_BB;

	memcpy(wqe->unwrapped, queue->blocks + (size_t)first * MLX5_SEND_WQE_BB,
	       before);
	memcpy(wqe->unwrapped + before, queue->blocks, size - before);
	return wqe->unwrapped;
}

/* One entry of the data list, which is a scatter entry or inline bytes. */
struct data_entry {
	bool is_inline;
	uint32_t length;
	/* Of the entry itself. */
	size_t size;
};

static struct data_entry data_entry_at(const uint8_t *at)
{
	uint32_t count = be32toh(*(const __be32 *)at);
	uint32_t length = count & ~MLX5_INLINE_SEG;

	if (count & MLX5_INLINE_SEG)
		return (struct data_entry){
			true, length, ALIGN_UP(sizeof(count) + length, UNIT)
		};
	/* To the chip, a count of zero means 2 GiB. */
	return (struct data_entry){ false, length ? length : 1U << 31, UNIT };
}

/* The bytes of a frame that are in its Ethernet segment. */
static uint32_t inline_headers(const struct wqe *wqe)
{
	return wqe->ethernet ? be16toh(wqe->ethernet->inline_hdr_sz) : 0;
}

static bool fits_service(const struct qp *qp, const struct wqe *wqe,
			 uint64_t length)
{
	uint32_t headers = inline_headers(wqe);
	uint32_t mss;

	if (service_is_connected(qp->service))
		return wqe->atomic ? length == ATOMIC_SIZE
				   : length <= MAX_MESSAGE_SIZE;
	if (!wqe->ethernet)
		return length <= 1U << qp->attributes.mtu_shift;
	if (likely(wqe->opcode != MLX5_OPCODE_TSO))
		return length >= FRAME_MIN && length <= MAX_MESSAGE_SIZE;
	mss = be16toh(wqe->ethernet->mss);
	return headers >= FRAME_MIN && length - headers <= MAX_TSO_SIZE &&
	       mss && headers + MIN(mss, length - headers) <= FRAME_MAX;
}

static enum work_error measure(const struct qp *qp, struct wqe *wqe)
{
	uint64_t length = inline_headers(wqe);

	for (const uint8_t *at = wqe->data; at < wqe->end;) {
		struct data_entry entry = data_entry_at(at);

		if (unlikely(entry.size > (size_t)(wqe->end - at)))
			return WORK_LOCAL_LENGTH;
		if (unlikely(entry.is_inline && wqe_fetches(wqe)))
			return WORK_MALFORMED;
		length += entry.length;
		at += entry.size;
	}
	wqe->length = MIN(length, UINT32_MAX);
	return likely(fits_service(qp, wqe, length)) ? WORK_OK
						     : WORK_LOCAL_LENGTH;
}

static const void *take(const uint8_t **at, bool present, size_t size)
{
	if (!present)
		return NULL;
	*at += size;
	return *at - size;
}

static const struct mlx5_wqe_ctrl_seg *block_at(const struct send_queue *queue,
						uint16_t index)
{
	return (const void *)(queue->blocks +
			      (size_t)(index & (queue->count - 1)) *
				      MLX5_SEND_WQE_BB);
}

static uint32_t size_of(const struct mlx5_wqe_ctrl_seg *control)
{
	return (be32toh(control->qpn_ds) & UNIT_COUNT_MASK) * UNIT;
}

void wqe_skim(const struct qp *qp, uint16_t index, struct wqe *wqe)
{
	const struct mlx5_wqe_ctrl_seg *control =
		block_at(&qp->send_queue, index);

	wqe->index = index;
	wqe->blocks = howmany(size_of(control), MLX5_SEND_WQE_BB);
	wqe->opcode = be32toh(control->opmod_idx_opcode) & 0xff;
	wqe->control = control->fm_ce_se;
	wqe->operation = opcodes[wqe->opcode].operation;
	wqe->length = 0;
}

/* Check the control segment of a skimmed request, and take the rest of it. */
static bool read_control(const struct qp *qp, struct wqe *wqe)
{
	const struct send_queue *queue = &qp->send_queue;
	const struct mlx5_wqe_ctrl_seg *control = block_at(queue, wqe->index);
	const struct opcode_info *info = &opcodes[wqe->opcode];
	uint32_t size = size_of(control);
	uint16_t posted = send_queue_posted(queue) - wqe->index;

	if (unlikely(!size || size > MAX_SEND_WQE_SIZE ||
		     wqe->blocks > posted || posted > queue->count)) {
		wqe->blocks = 1;
		return false;
	}
	if (unlikely(!(info->services & 1 << qp->service) ||
		     be32toh(control->qpn_ds) >> 8 != qp->number ||
		     (uint16_t)(be32toh(control->opmod_idx_opcode) >> 8) !=
			     wqe->index))
		return false;

	wqe->local = info->local;
	wqe->immediate = control->imm;
	wqe->ending = SEGMENT_LAST | info->ending;
	if (wqe->control & MLX5_WQE_CTRL_SOLICITED)
		wqe->ending |= SEGMENT_SOLICITED;
	return true;
}

static bool wraps(const struct send_queue *queue, const struct wqe *wqe)
{
	return (wqe->index & (queue->count - 1)) + wqe->blocks > queue->count;
}

enum work_error wqe_parse(const struct qp *qp, uint16_t index, struct wqe *wqe)
{
	const struct send_queue *queue = &qp->send_queue;
	const struct mlx5_wqe_ctrl_seg *control = block_at(queue, index);
	const uint8_t *at = (const uint8_t *)control;
	uint32_t size = size_of(control);

	wqe_skim(qp, index, wqe);
	if (unlikely(!read_control(qp, wqe)))
		return WORK_MALFORMED;
	if (unlikely(wraps(queue, wqe)))
		at = unwrap(queue, wqe);
	wqe->end = at + size;
	at += sizeof(*control);
	if (unlikely(wqe->local)) {
		wqe->data = at;
		return WORK_OK;
	}
	wqe->srq = take(&at, qp->xrc, UNIT);
	wqe->address =
		take(&at, qp->service == SERVICE_UD, sizeof(*wqe->address));
	wqe->ethernet = qp->service == SERVICE_RAW ? (const void *)at : NULL;
	if (wqe->ethernet && at == wqe->end)
		return WORK_MALFORMED;
	if (wqe->ethernet)
		at += ALIGN_UP(
			offsetof(struct mlx5_wqe_eth_seg, inline_hdr_start) +
				inline_headers(wqe),
			UNIT);
	wqe->remote =
		take(&at, wqe->operation != OP_SEND, sizeof(*wqe->remote));
	wqe->atomic = take(&at, wqe->operation > OP_READ, sizeof(*wqe->atomic));
	wqe->data = at;
	return likely(at <= wqe->end) ? measure(qp, wqe) : WORK_MALFORMED;
}

/*
 * What the scatter entry at `at` asks of its key. Returning it would copy it,
 * with wide loads that wait for these narrow stores.
 */
static void read_use(const struct qp *qp, const struct wqe *wqe,
		     const uint8_t *at, uint32_t length, struct key_use *use)
{
	const struct mlx5_wqe_data_seg *scatter = (const void *)at;

	*use = (struct key_use){
		.key = be32toh(scatter->lkey),
		.pd = qp->pd,
		.access = wqe_fetches(wqe) ? IBV_ACCESS_LOCAL_WRITE : 0,
		.length = length,
		.iova = be64toh(scatter->addr),
	};
}

const uint8_t *wqe_parse_plain(const struct qp *qp, struct wqe *wqe)
{
	const struct send_queue *queue = &qp->send_queue;
	const struct mlx5_wqe_ctrl_seg *control = block_at(queue, wqe->index);
	const uint8_t *end = (const uint8_t *)control + size_of(control);
	const uint8_t *at = (const uint8_t *)(control + 1);
	struct data_entry entry;
	struct key_use use;

	if (unlikely(wraps(queue, wqe) || !read_control(qp, wqe) || wqe->local))
		return NULL;
	wqe->srq = NULL;
	wqe->atomic = NULL;
	wqe->remote =
		take(&at, wqe->operation == OP_WRITE, sizeof(*wqe->remote));
	entry = data_entry_at(at);
	if (unlikely(entry.size != (size_t)(end - at)))
		return NULL;
	wqe->length = entry.length;
	if (entry.is_inline)
		return at + sizeof(__be32);
	read_use(qp, wqe, at, entry.length, &use);
	return key_resolve_whole(&use);
}

enum work_error wqe_resolve(const struct qp *qp, const struct wqe *wqe,
			    struct buffer *buffer, struct key_use *culprit)
{
	static const enum work_error errors[] = {
		[KEY_UNKNOWN] = WORK_UNKNOWN_LKEY,
		[KEY_OTHER_PD] = WORK_UNKNOWN_LKEY,
		[KEY_OTHER_QP] = WORK_UNKNOWN_LKEY,
		[KEY_NO_RIGHT] = WORK_NO_LOCAL_WRITE,
		[KEY_OUT_OF_RANGE] = WORK_PAST_REGION,
	};
	struct data_entry entry;

	if (wqe->ethernet)
		buffer_append(buffer,
			      (uint8_t *)wqe->ethernet->inline_hdr_start,
			      inline_headers(wqe), 0);
	for (const uint8_t *at = wqe->data; at < wqe->end; at += entry.size) {
		enum key_fault fault;
		struct piece piece;

		entry = data_entry_at(at);
		if (entry.is_inline) {
			buffer_append(buffer, (uint8_t *)at + sizeof(__be32),
				      entry.length, 0);
			continue;
		}
		read_use(qp, wqe, at, entry.length, culprit);
		fault = key_resolve(culprit, &piece);
		buffer_append(buffer, piece.start, piece.length, piece.key);
		if (unlikely(fault))
			return errors[fault];
	}
	return WORK_OK;
}

void wqe_prefetch_next_frame(const struct qp *qp, const struct wqe *wqe)
{
	uint16_t next = wqe->index + wqe->blocks;
	const void *block = block_at(&qp->send_queue, next);
	const struct mlx5_wqe_data_seg *units = block;

	/* A guess, after the control and Ethernet units. A wrong one is
	 * harmless. */
	if (next != send_queue_posted(&qp->send_queue))
		__builtin_prefetch(to_pointer(be64toh(units[2].addr)));
}
