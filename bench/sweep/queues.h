/* The verbs objects of a job. Each function exits on failure. */
#pragma once

#include "job.h"

/* A QP has this many times as many receives as its peer has requests. */
#define RECEIVES_PER_REQUEST 4

/* What the other end must know of a process. */
struct card {
	uint64_t address;
	uint32_t rkey, srq_number;
	uint16_t lid;
};

/* What a process has one of. */
struct side {
	const struct job *job;
	struct card card;
	struct ibv_pd *pd;
	struct ibv_mr *mr;
	/* The buffer has `slots` places for a message, `stride` bytes apart. */
	uint64_t slots, stride;
};

/* What a thread has one of. */
struct queues {
	const struct side *side;
	struct ibv_cq *cq;
	struct ibv_srq *srq;
	struct ibv_ah *ah;
	uint32_t count;
	struct ibv_qp **qps;
	struct card peer;
	const uint32_t *peer_qpns;
	uint64_t posted;
};

void side_open(struct side *side, const struct job *job);
/* Their numbers go to `qpns`. */
void queues_create(struct queues *queues, struct side *side, bool receives,
		   uint32_t count, uint32_t *qpns);
void queues_connect(struct queues *queues, const struct card *peer,
		    const uint32_t *peer_qpns);

/* The completion's wr_id is `index`, which is that of the QP. */
void queues_post_request(struct queues *queues, uint32_t index,
			 uint32_t immediate);
void queues_post_receive(struct queues *queues, uint32_t index);
/* Returns how many there are. With events it waits for one if `waits`. */
int queues_poll(struct queues *queues, struct ibv_wc *completions, int room,
		bool waits);
