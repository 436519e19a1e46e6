/* One point of a sweep: what is sent, how, and by how many. */
#pragma once

#include <infiniband/verbs.h>

#include "base/util.h"

/* Threads in all the sending processes together. */
#define MAX_LANES 256
#define MAX_PAIRS 65536
#define MAX_PIECES 30

struct job {
	/* An enum ibv_qp_type, and an enum ibv_wr_opcode. */
	uint32_t type, opcode;
	uint32_t size;
	/* Scatter entries in each request and receive. */
	uint32_t pieces;
	/* Bytes between a page's start and the buffer's. */
	uint32_t misalign;
	/* MiB that the messages take turns in, or 0 for one buffer. */
	uint32_t rotate;
	/* Processes, the threads of each, and the QPs of each thread. */
	uint32_t senders, threads, qps;
	/* Requests that a thread has under way, if each QP then has one. */
	uint32_t window;
	uint32_t srq, events;
	uint32_t sender_cpu, receiver_cpu;
};

static inline uint32_t job_lanes(const struct job *job)
{
	return job->senders * job->threads;
}

/* Requests under way on one QP. Large ones are fewer, to end soon. */
static inline uint32_t job_depth(const struct job *job)
{
	uint32_t window = MIN(job->window, MAX(8 * MIB / job->size, 2U));

	return MAX(window / job->qps, 1U);
}

static inline bool job_takes_receives(const struct job *job)
{
	return job->opcode == IBV_WR_SEND_WITH_IMM ||
	       job->opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
}
