/* A worker's connection to another, from its making to its end. */
#pragma once

#include "board.h"

#define DEPTH 8
#define SLOT (96 * KIB)
#define GRH 40

/* The one region of a session. */
struct memory {
	uint64_t counter;
	/*
	 * For the peer: to read, to write and read back, to write and announce.
	 */
	uint8_t constant[SLOT];
	uint8_t scratch[SLOT];
	uint8_t announced[DEPTH + 2][SLOT];
	uint8_t receives[DEPTH][GRH + SLOT];
	uint8_t sends[DEPTH][SLOT];
};

/* What a request's completion has to find in its slot. */
struct expectation {
	enum ibv_wr_opcode opcode;
	uint32_t offset, length;
	uint64_t value;
};

struct session {
	/* It also chooses the device and the kind of QP. 0 for none. */
	uint64_t id;
	unsigned int peer;
	struct terms remote;
	uint32_t flaps;
	bool is_connected;
	struct ibv_pd *pd;
	struct ibv_cq *cq;
	struct ibv_srq *srq;
	struct ibv_qp *qp;
	struct ibv_ah *ah;
	struct ibv_mr *mr;
	struct memory *memory;
	/* When the region went, under the peer's traffic; else 0. */
	uint64_t revoked_at;
	uint64_t last_progress;

	uint64_t posted, completed, messages_sent, messages_taken, increments;
	/* The last WRITE to the peer's `scratch`. */
	struct expectation written;
	struct expectation expected[DEPTH];
};

extern struct board *board;
extern struct desk *desk;
extern struct ibv_context *contexts[2];
extern uint64_t seed;

static inline uint64_t choose(uint64_t count)
{
	return random_next(&seed) % count;
}

/* A verb may fail only because the daemon was killed. That ends the worker. */
void verb_failed(const char *call);
#define must(call) ((call) ? (void)0 : verb_failed(#call))

/* Take one step: connect, move traffic, or close. Returns whether it worked. */
bool session_step(struct session *session);
void session_close(struct session *session);

/* traffic.c */
void traffic_start(struct session *session);
void traffic_post(struct session *session);
/* Check a successful completion, and all its bytes. */
void traffic_take(struct session *session, const struct ibv_wc *completion);
