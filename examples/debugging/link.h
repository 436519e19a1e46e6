/* Connected queue pairs, on libibverbs and nothing else. */
#pragma once

#include <infiniband/verbs.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ALL_ACCESS                                                             \
	(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE |                    \
	 IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC)
#define DEPTH 16
/* 67 ms. */
#define USUAL_TIMEOUT 14

#define require(condition)                                                     \
	((condition) ? (void)0 : give_up(__FILE__, __LINE__, #condition))
_Noreturn void give_up(const char *file, int line, const char *condition);

/* What one end tells the other. It has no padding. */
struct card {
	uint32_t lid;
	uint32_t qpn;
	uint64_t rkey;
	uint64_t address;
};

struct end {
	struct ibv_pd *pd;
	struct ibv_cq *cq;
	struct ibv_qp *qp;
	struct ibv_mr *mr;
	uint8_t *bytes;
	struct card remote;
	/* Its max_dest_rd_atomic, unless 0. */
	uint8_t served_reads;
};

struct ibv_pd *open_device(const char *name);
void close_device(struct ibv_pd *pd);

/* An RC queue pair with DEPTH requests each way, for the caller to adjust. */
struct ibv_qp_init_attr_ex qp_plan(struct ibv_pd *pd, struct ibv_cq *cq);
/* Register `bytes`, and make whichever of the CQ and the QP is NULL. */
void end_open(struct end *end, struct ibv_pd *pd, void *bytes, size_t size);
/* Destroy whichever of its objects is not NULL. */
void end_close(struct end *end);
/* Exchange `data` with the process at a socket's other end; or just wait. */
void swap(int channel, void *data, size_t size);
void meet(int channel);
struct card card_of(const struct end *end);
/* Take the QP to RTS, on InfiniBand. */
void end_connect(struct end *end, struct card remote, uint8_t timeout);

/* For the same range of both ends' memory. */
void post(const struct end *end, enum ibv_wr_opcode opcode, unsigned int flags,
	  size_t offset, uint32_t length);
void post_receive(const struct end *end, size_t offset, uint32_t length);
struct ibv_wc next_completion(const struct end *end);
/* The next one, which must be a success. */
void complete(const struct end *end);
