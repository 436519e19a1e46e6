#include "adapter/receive.h"

/* Without this, being descheduled once would cost a stream its messages. */
#define BEHIND_COMPLETIONS 32
#define BEHIND_PATIENCE (250 * MILLISECOND)

struct mlx5_cqe64 *receive_open_entry(struct qp *qp)
{
	struct mlx5_cqe64 *entry = cq_open_entry(qp->receive_cq);

	qp->responder.has_receive = false;
	if (unlikely(!entry))
		return NULL;
	entry->srqn_uidx = htobe32(qp->user_index);
	entry->sop_drop_qpn = htobe32(qp->number);
	entry->wqe_counter = htobe16(qp->responder.receive_index);
	return entry;
}

void receive_complete(struct qp *qp, const struct segment *last,
		      uint32_t length, const struct receive_source *source)
{
	struct mlx5_cqe64 *entry = receive_open_entry(qp);
	uint8_t opcode = MLX5_CQE_RESP_SEND;

	if (unlikely(!entry))
		return;
	if (last->flags & SEGMENT_IMMEDIATE) {
		opcode = last->operation == OP_WRITE ? MLX5_CQE_RESP_WR_IMM
						     : MLX5_CQE_RESP_SEND_IMM;
		entry->imm_inval_pkey = last->immediate;
	} else if (unlikely(last->flags & SEGMENT_INVALIDATE)) {
		opcode = MLX5_CQE_RESP_SEND_INV;
		entry->imm_inval_pkey = last->immediate;
	}
	entry->byte_cnt = htobe32(length);
	entry->slid = htobe16(source->lid);
	entry->ml_path = source->path_bits;
	entry->flags_rqpn =
		htobe32(source->has_grh << 28 |
			(source->service_level & 0xf) << 24 | last->source_qpn);
	cq_close_entry(qp->receive_cq, entry, opcode,
		       last->flags & SEGMENT_SOLICITED);
}

static void complete_with_error(struct qp *qp, enum work_error error)
{
	struct mlx5_cqe64 *entry = receive_open_entry(qp);

	qp_count(qp, COUNTER_RESP_CQE_ERROR);
	if (work_is_flushed(error))
		qp_count(qp, COUNTER_RESP_CQE_FLUSH_ERROR);
	if (error == WORK_LOCAL_LENGTH)
		qp_count(qp, COUNTER_RESP_LOCAL_LENGTH_ERROR);
	if (entry)
		cq_close_failed_entry(qp->receive_cq, entry, MLX5_CQE_RESP_ERR,
				      error);
}

APART void receive_fail(struct qp *qp, enum work_error error)
{
	complete_with_error(qp, error);
	qp_fail(qp);
}

void receive_flush(struct qp *qp, enum work_error error)
{
	while (qp->responder.has_receive ||
	       (!qp->receives->shared && receive_take(qp)))
		complete_with_error(qp, error);
}

APART bool receive_is_behind(struct qp *qp)
{
	struct cq *cq = qp->receive_cq;
	uint32_t backlog = cq_backlog(cq);
	uint64_t now;

	if (backlog < BEHIND_COMPLETIONS)
		return false;
	/* One wait covers the whole stretch in which nothing is polled. */
	now = clock_now();
	if (!cq->behind_since || cq->behind_at != cq->produced - backlog) {
		cq->behind_at = cq->produced - backlog;
		cq->behind_since = now;
	}
	return now - cq->behind_since < BEHIND_PATIENCE;
}
