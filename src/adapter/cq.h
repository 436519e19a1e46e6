/* Completion queues: the chip's side of the provider's ring. */
#pragma once

#include <infiniband/mlx5dv.h>

#include "adapter/events.h"

/* The provider's memory. */
struct cq_ring {
	uint8_t *entries;
	/* A power of two. */
	uint32_t count;
	/* 64 or 128. */
	uint32_t entry_size;
};

enum cq_arm {
	CQ_UNARMED,
	CQ_ARMED_SOLICITED,
	CQ_ARMED,
};

struct cq {
	struct cq_ring ring;
	/* The doorbell record: the consumer's index, then the arm word. */
	__be32 *doorbell;
	uint32_t produced;
	/* `produced` just after the last solicited or failed entry. */
	uint32_t solicited;
	/* `produced` at the last completion event. */
	uint32_t announced;
	uint32_t number;
	enum cq_arm arm;
	bool timestamps;
	bool ignores_overrun;
	bool overrun;
	/* Since when the program has stood at that index with work waiting. */
	uint32_t behind_at;
	uint64_t behind_since;
	/* An event waits for this many entries, or this many microseconds. */
	uint16_t moderation_count;
	uint16_t moderation_period;
	uint64_t event_due;
	struct list_node moderated_node;
	/* For `--check`: what `produced` will come to, and how it is read. */
	uint32_t promised;
	bool polled_through_verbs;
	struct event_source completion_events;
	struct event_source async_events;
};

/* Why a request failed, as a CQE says it: a syndrome and a vendor code. */
enum work_error {
	WORK_OK,
#define WORK_ERROR(syndrome, vendor)                                           \
	(MLX5_CQE_SYNDROME_##syndrome##_ERR << 8 | (vendor))
	/* The vendor codes are those seen on hardware; 0 where none was. */
	WORK_LOCAL_LENGTH = WORK_ERROR(LOCAL_LENGTH, 0),
	WORK_MALFORMED = WORK_ERROR(LOCAL_QP_OP, 0),
	WORK_UNKNOWN_LKEY = WORK_ERROR(LOCAL_PROT, 0x52),
	WORK_PAST_REGION = WORK_ERROR(LOCAL_PROT, 0x53),
	WORK_NO_LOCAL_WRITE = WORK_ERROR(LOCAL_PROT, 0x33),
	WORK_RECEIVE_LKEY = WORK_ERROR(LOCAL_PROT, 0x32),
	WORK_FLUSHED = WORK_ERROR(WR_FLUSH, 0xf9),
	WORK_FLUSHED_ON_REQUEST = WORK_ERROR(WR_FLUSH, 0xf5),
	WORK_BIND = WORK_ERROR(MW_BIND, 0x78),
	WORK_BAD_RESPONSE = WORK_ERROR(BAD_RESP, 0),
	WORK_REMOTE_INVALID = WORK_ERROR(REMOTE_INVAL_REQ, 0x8a),
	WORK_REMOTE_ACCESS = WORK_ERROR(REMOTE_ACCESS, 0x88),
	WORK_REMOTE_OPERATION = WORK_ERROR(REMOTE_OP, 0x89),
	WORK_RETRIES = WORK_ERROR(TRANSPORT_RETRY_EXC, 0x81),
	WORK_RNR_RETRIES = WORK_ERROR(RNR_RETRY_EXC, 0x87),
#undef WORK_ERROR
};

static inline bool work_is_flushed(enum work_error error)
{
	return error >> 8 == MLX5_CQE_SYNDROME_WR_FLUSH_ERR;
}

/* The caller has filled in the ring, the doorbell, the flags and sources. */
int cq_create(struct cq *cq);
void cq_destroy(struct cq *cq);
/* Returns -EINVAL if the entries not yet polled would not fit. */
int cq_resize(struct cq *cq, const struct cq_ring *ring);

/* Raise its error event. The next pass fails its QPs. */
void cq_fail(struct cq *cq);

/* The next entry, cleared, or NULL once the CQ has overrun. */
struct mlx5_cqe64 *cq_open_entry(struct cq *cq);
/* Hand that entry to the program. */
void cq_close_entry(struct cq *cq, struct mlx5_cqe64 *entry, uint8_t opcode,
		    bool solicited);
void cq_close_failed_entry(struct cq *cq, struct mlx5_cqe64 *entry,
			   uint8_t opcode, enum work_error error);

/* Act on the arm word, if the program has written it. */
void cq_notice_arm(struct cq *cq);
/* Raise the events that have been held back long enough. */
void cq_end_moderation(uint64_t now);

/* Entries not yet polled. Needs no lock, and may then be out of date. */
static inline uint32_t cq_backlog(const struct cq *cq)
{
	return (load_acquire(&cq->produced) -
		be32toh(load_relaxed(&cq->doorbell[0]))) &
	       0xffffff;
}
