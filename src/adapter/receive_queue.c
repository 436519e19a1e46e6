#include "adapter/receive_queue.h"

#include "adapter/explain.h"

static const void *entry_at(const struct receive_queue *queue, uint16_t index)
{
	return queue->entries +
	       ((size_t)(index & (queue->count - 1)) << queue->entry_shift);
}

static uint32_t entry_units(const struct receive_queue *queue)
{
	return (1U << queue->entry_shift) / sizeof(struct mlx5_wqe_data_seg);
}

int receive_queue_take(struct receive_queue *queue)
{
	uint16_t depth = receive_queue_depth(queue);
	const struct mlx5_wqe_srq_next_seg *header;
	uint16_t index;

	if (unlikely(!depth))
		return -1;
	if (!queue->shared)
		return queue->taken++;
	queue->taken++;
	index = queue->next;
	header = entry_at(queue, index);
	queue->next = be16toh(header->next_wqe_index) & (queue->count - 1);
	if (unlikely(depth - 1 < queue->limit)) {
		queue->limit = 0;
		event_raise(&queue->events, IBV_EVENT_SRQ_LIMIT_REACHED);
	}
	return index;
}

static APART void explain_shortage(const struct qp *qp, uint32_t needed,
				   uint32_t room)
{
	char place[PLACE_SIZE];

	if (qp->service == SERVICE_UD)
		explain_qp(
			qp,
			"a datagram of %u bytes needs a receive of %u, since "
			"its data starts at offset %u; this one has %u",
			needed - GRH_SIZE, needed, GRH_SIZE, room);
	else if (qp->service == SERVICE_RAW)
		explain_qp(qp, "a frame of %u bytes meets a receive of %u",
			   needed, room);
	else
		explain_qp(qp,
			   "a SEND of %u bytes or more from QP %#x on %s meets "
			   "a receive of %u",
			   needed, qp->attributes.dest_qpn,
			   explain_port(qp->path->dest, place), room);
}

/* What writing up to `length` bytes to a scatter entry asks of its key. */
static void read_use(const struct receive_queue *queue,
		     const struct mlx5_wqe_data_seg *scatter, uint32_t length,
		     struct key_use *use)
{
	*use = (struct key_use){
		.key = be32toh(scatter->lkey),
		.pd = queue->pd,
		.access = IBV_ACCESS_LOCAL_WRITE,
		.length = MIN(be32toh(scatter->byte_count), length),
		.iova = be64toh(scatter->addr),
	};
}

uint8_t *receive_queue_resolve_first(const struct receive_queue *queue,
				     uint16_t index, uint32_t length)
{
	const struct mlx5_wqe_data_seg *list = entry_at(queue, index);
	struct key_use use;

	if (unlikely(queue->has_header == entry_units(queue)))
		return NULL;
	read_use(queue, &list[queue->has_header], length, &use);
	return use.length == length && use.key != MLX5_INVALID_LKEY
		       ? key_resolve_whole(&use)
		       : NULL;
}

enum work_error receive_queue_resolve(const struct receive_queue *queue,
				      uint16_t index, uint32_t length,
				      const struct qp *qp,
				      struct buffer *buffer)
{
	const struct mlx5_wqe_data_seg *list = entry_at(queue, index);
	uint32_t count = entry_units(queue);

	buffer_clear(buffer);
	for (uint32_t i = queue->has_header; buffer->length < length; i++) {
		struct key_use use;
		struct piece piece;

		if (unlikely(i == count ||
			     list[i].lkey == htobe32(MLX5_INVALID_LKEY))) {
			if (qp)
				explain_shortage(qp, length, buffer->length);
			return WORK_LOCAL_LENGTH;
		}
		read_use(queue, &list[i], length - buffer->length, &use);
		if (unlikely(key_resolve(&use, &piece))) {
			if (qp)
				explain_key(qp, "a receive", &use);
			return WORK_RECEIVE_LKEY;
		}
		buffer_append(buffer, piece.start, piece.length, piece.key);
	}
	return WORK_OK;
}
