#include "adapter/raw.h"

#include <netinet/in.h>

#include "adapter/explain.h"
#include "adapter/receive.h"
#include "link/transit.h"
#include "steering/rss.h"
#include "wire/offload.h"

/* A WQE's checksum flags have two bits for each layer: IP, then transport. */
#define OUTER_CHECKSUMS_SHIFT 6
#define INNER_CHECKSUMS_SHIFT 4
#define PREFETCH_WQES 2

/* What <infiniband/mlx5dv.h> leaves unnamed in a CQE. */
#define CQE_TUNNELLED_BYTE 0
#define CQE_HASH_BYTE 12
#define CQE_HASH_TYPE_BYTE 16
#define HASHED_IPV4 (1 << 2)
#define HASHED_IPV6 (2 << 2)
#define HASHED_TCP (1 << 6)
#define HASHED_UDP (2 << 6)
#define HEADER_VLAN_STRIPPED (1 << 0)
#define HEADER_L3_SHIFT 2
#define HEADER_TCP (1 << 4)
#define HEADER_UDP (2 << 4)
#define HEADER_FRAGMENT (1 << 7)

/* The inner ones first, because the outer ones cover them. */
static void fill_checksums(uint8_t *bytes, const struct frame *frame,
			   uint8_t flags)
{
	offload_fill(bytes, frame->length, &frame->fields, LAYER_INNER,
		     flags >> INNER_CHECKSUMS_SHIFT & CHECKSUM_ALL);
	offload_fill(bytes, frame->length, &frame->fields, LAYER_OUTER,
		     flags >> OUTER_CHECKSUMS_SHIFT);
}

static APART void send_copy(struct qp *qp, const struct wqe *wqe,
			    const struct buffer *payload)
{
	uint8_t bytes[FRAME_MAX];
	struct frame frame;

	if (payload->length > FRAME_MAX) {
		frames_count_drop(qp->hca->port, DROP_BAD_LENGTH);
		qp_count(qp, COUNTER_XMIT_DISCARDS);
		explain_qp(qp,
			   "a frame of %u bytes is above the port's %u, "
			   "and was dropped",
			   payload->length, FRAME_MAX);
		return;
	}
	buffer_gather(payload, 0, payload->length, bytes);
	frame_set(&frame, bytes, payload->length);
	fill_checksums(bytes, &frame, wqe->ethernet->cs_flags);
	frames_transmit(&qp->frames, &frame);
}

/* wqe_parse() has seen to it that each piece fits a frame. */
static APART void send_pieces(struct qp *qp, const struct wqe *wqe,
			      const struct buffer *payload)
{
	uint32_t headers = be16toh(wqe->ethernet->inline_hdr_sz);
	uint32_t total = payload->length - headers;
	uint32_t mss = be16toh(wqe->ethernet->mss);
	struct tcp_piece piece = { 0 };
	uint8_t bytes[FRAME_MAX];

	for (; !piece.last; piece.number++, piece.offset += mss) {
		uint32_t size = MIN(total - piece.offset, mss);
		struct frame frame;

		piece.last = piece.offset + size == total;
		buffer_gather(payload, 0, headers, bytes);
		buffer_gather(payload, headers + piece.offset, size,
			      bytes + headers);
		frame_set(&frame, bytes, headers + size);
		offload_cut_tcp(bytes, frame.length, &frame.fields, &piece);
		frames_transmit(&qp->frames, &frame);
	}
}

static void put_on_port(struct qp *qp, const struct wqe *wqe,
			const struct buffer *payload)
{
	struct frame frame;

	if (unlikely(wqe->opcode == MLX5_OPCODE_TSO)) {
		send_pieces(qp, wqe, payload);
	} else if (payload->count != 1 || wqe->ethernet->cs_flags ||
		   payload->length > FRAME_MAX) {
		send_copy(qp, wqe, payload);
	} else {
		frame_set(&frame, payload->pieces[0].start, payload->length);
		frames_transmit(&qp->frames, &frame);
	}
}

/*
 * Parsing waits for a frame's first bytes, so ask for a later one's now. This
 * guesses that its WQE is the plainest kind; a wrong prefetch does no harm.
 */
static void prefetch_frame(const struct send_queue *queue, uint32_t index)
{
	const struct plain_wqe {
		struct mlx5_wqe_ctrl_seg control;
		uint8_t ethernet[offsetof(struct mlx5_wqe_eth_seg, inline_hdr)];
		struct mlx5_wqe_data_seg data;
	} *wqe = (const void *)(queue->blocks + (index & (queue->count - 1)) *
							MLX5_SEND_WQE_BB);

	__builtin_prefetch(to_pointer(be64toh(load_relaxed(&wqe->data.addr))));
}

HOT bool raw_send(struct qp *qp, const struct wqe *wqe,
		  const struct buffer *payload)
{
	struct peer *full;

	if (unlikely(endpoint.intercepts) && !transit_admits(qp->number))
		return false;
	prefetch_frame(&qp->send_queue, wqe->index + PREFETCH_WQES);
	wqe_prefetch_next_frame(qp, wqe);
	/* With a backlog, this WQE's frames are already on their way. */
	if (likely(list_is_empty(&qp->frames.backlog)))
		put_on_port(qp, wqe, payload);
	if (likely(list_is_empty(&qp->frames.backlog)))
		return true;
	full = frames_flush(&qp->frames, true);
	if (!full) {
		qp_stop_waiting(qp);
		return true;
	}
	qp_wait_on(qp, full);
	return false;
}

static uint8_t hash_type(uint8_t fields)
{
	return (fields & RSS_IPV4 ? HASHED_IPV4 : 0) |
	       (fields & RSS_IPV6 ? HASHED_IPV6 : 0) |
	       (fields & RSS_TCP ? HASHED_TCP : 0) |
	       (fields & RSS_UDP ? HASHED_UDP : 0);
}

static uint8_t header_types(uint8_t has, uint8_t protocol)
{
	uint8_t types = has & HAS_FRAGMENT ? HEADER_FRAGMENT : 0;

	if (has & HAS_IPV4)
		types |= MLX5_CQE_L3_HDR_TYPE_IPV4 << HEADER_L3_SHIFT;
	if (has & HAS_IPV6)
		types |= MLX5_CQE_L3_HDR_TYPE_IPV6 << HEADER_L3_SHIFT;
	if (has & HAS_PORTS)
		types |= protocol == IPPROTO_TCP ? HEADER_TCP : HEADER_UDP;
	return types;
}

static void complete(struct qp *qp, const struct arrival *arrival,
		     uint32_t stripped)
{
	const struct segment *segment = &arrival->segment;
	struct mlx5_cqe64 *entry = receive_open_entry(qp);
	uint8_t *bytes = (uint8_t *)entry;
	__be32 hash = htobe32(segment->frame.hash);
	uint8_t right = segment->frame.checksums;

	if (unlikely(!entry))
		return;
	bytes[CQE_TUNNELLED_BYTE] = segment->frame.tunnelled;
	memcpy(&bytes[CQE_HASH_BYTE], &hash, sizeof(hash));
	bytes[CQE_HASH_TYPE_BYTE] = hash_type(segment->frame.hashed_fields);
	entry->hds_ip_ext = MLX5_CQE_L2_OK |
			    (right & CHECKSUM_IP ? MLX5_CQE_L3_OK : 0) |
			    (right & CHECKSUM_TRANSPORT ? MLX5_CQE_L4_OK : 0);
	entry->l4_hdr_type_etc =
		header_types(segment->frame.has, segment->frame.protocol);
	if (stripped) {
		entry->l4_hdr_type_etc |= HEADER_VLAN_STRIPPED;
		memcpy(&entry->vlan_info,
		       arrival->payload + VLAN_TAG_OFFSET + sizeof(__be16),
		       sizeof(entry->vlan_info));
	}
	entry->byte_cnt = htobe32(segment->length - stripped);
	entry->sop_drop_qpn = htobe32(segment->frame.tag & QPN_MASK);
	cq_close_entry(qp->receive_cq, entry, MLX5_CQE_RESP_SEND, false);
}

static void deliver(struct qp *qp, const struct arrival *arrival)
{
	uint32_t length = arrival->segment.length;
	uint32_t stripped = 0, before = 0;
	enum work_error error;
	struct buffer buffer;

	if (unlikely(!receive_take(qp))) {
		qp_count(qp, COUNTER_OUT_OF_BUFFER);
		frames_count_drop(qp->hca->port, DROP_NO_RECEIVE);
		return;
	}
	if (qp->strips_vlan && (arrival->segment.frame.has & HAS_VLAN) &&
	    length >= FRAME_MIN + VLAN_TAG_SIZE) {
		before = VLAN_TAG_OFFSET;
		stripped = VLAN_TAG_SIZE;
	}
	error = receive_resolve(qp, 0, length - stripped, &buffer);
	if (unlikely(error)) {
		receive_fail(qp, error);
		return;
	}
	inbound_scatter(arrival, 0, &buffer, 0, before);
	inbound_scatter(arrival, before + stripped, &buffer, before,
			length - stripped - before);
	census_count_arrival(qp->census, false, length);
	complete(qp, arrival, stripped);
}

HOT bool raw_take(struct arrival *arrival)
{
	const struct segment *segment = &arrival->segment;
	struct qp *qp = qp_find(segment->dest_qpn);

	if (unlikely(!qp || !qp_admits(qp, segment))) {
		if (endpoint.steering)
			frames_count_drop(segment->dest_port,
					  DROP_QUEUE_NOT_READY);
	} else if (unlikely(receive_is_due(qp))) {
		return false;
	} else {
		deliver(qp, arrival);
	}
	inbound_answer(arrival, RECEIPT_ACKNOWLEDGED);
	return true;
}
