/*
 * The memory that softhca takes in each of 64 processes, each on its own host,
 * once all have sent messages of every kind to all. It prints lines of
 * "NAME VALUE". The caller bounds its time.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/util.h"
#include "device.h"
#include "footprint.h"
#include "processes.h"

#define PROCESSES 64
#define DEPTH 32
#define LARGEST (128 * KIB)

/* Enough to fill each ring and the pool, and then to be lent. */
static const struct burst {
	uint32_t size, count;
} bursts[] = { { KIB, DEPTH }, { 15 * KIB, DEPTH }, { LARGEST, 4 } };

static struct board {
	pthread_barrier_t barrier;
	struct address addresses[PROCESSES][PROCESSES];
	int64_t share[PROCESSES], resident[PROCESSES];
} * board;

static struct ibv_qp *qps[PROCESSES];
static struct ibv_cq *cq;
static struct ibv_mr *mr;
/* What is sent, and then where everything is received. */
static char memory[2][LARGEST];

static void connect_all(int self)
{
	uint16_t lid;
	struct ibv_pd *pd = open_device(&lid);

	cq = made(ibv_create_cq(pd->context, 2 * PROCESSES * DEPTH - 1, NULL,
				NULL, 0),
		  "ibv_create_cq");
	mr = made(
		ibv_reg_mr(pd, memory, sizeof(memory), IBV_ACCESS_LOCAL_WRITE),
		"ibv_reg_mr");
	for (int peer = 0; peer < PROCESSES; peer++) {
		qps[peer] = create_qp(pd, cq, DEPTH);
		board->addresses[self][peer] =
			(struct address){ lid, qps[peer]->qp_num };
	}
	pthread_barrier_wait(&board->barrier);
	for (int peer = 0; peer < PROCESSES; peer++)
		make_ready(qps[peer], board->addresses[peer][self]);
}

static void exchange_burst(const struct burst *burst)
{
	struct ibv_sge from = { (uintptr_t)memory[0], burst->size, mr->lkey };
	struct ibv_sge to = { (uintptr_t)memory[1], burst->size, mr->lkey };
	struct ibv_recv_wr receive = { .sg_list = &to, .num_sge = 1 };
	struct ibv_send_wr send = { .sg_list = &from,
				    .num_sge = 1,
				    .opcode = IBV_WR_SEND,
				    .send_flags = IBV_SEND_SIGNALED };
	uint32_t messages = PROCESSES * burst->count;
	struct ibv_recv_wr *bad_receive;
	struct ibv_send_wr *bad_send;
	struct ibv_wc completion;

	for (uint32_t i = 0; i < messages; i++)
		check(ibv_post_recv(qps[i % PROCESSES], &receive, &bad_receive),
		      "ibv_post_recv");
	pthread_barrier_wait(&board->barrier);
	for (uint32_t i = 0; i < messages; i++)
		check(ibv_post_send(qps[i % PROCESSES], &send, &bad_send),
		      "ibv_post_send");
	for (uint32_t done = 0; done < 2 * messages;)
		done += take_completions(cq, &completion, 1);
}

/* All growth is charged to softhca, the provider's queues included. */
static void take_part(int self)
{
	char host[16];
	int64_t share, resident;

	snprintf(host, sizeof(host), "node%d", self);
	setenv("SOFTHCA_HOST", host, true);
	memset(memory, 1, sizeof(memory));
	pthread_barrier_wait(&board->barrier);
	share = own_share_bytes();
	resident = resident_bytes(getpid());

	connect_all(self);
	for (size_t i = 0; i < ARRAY_SIZE(bursts); i++)
		exchange_burst(&bursts[i]);
	pthread_barrier_wait(&board->barrier);
	board->share[self] = own_share_bytes() - share;
	board->resident[self] = resident_bytes(getpid()) - resident;
	pthread_barrier_wait(&board->barrier);
}

static void report(const char *name, const int64_t *bytes)
{
	int64_t largest = 0, sum = 0;

	for (int i = 0; i < PROCESSES; i++) {
		largest = MAX(largest, bytes[i]);
		sum += bytes[i];
	}
	printf("mean_%s %f\n", name, (double)sum / PROCESSES / 1e6);
	printf("largest_%s %f\n", name, (double)largest / 1e6);
}

int main(void)
{
	board = map_board(sizeof(*board));
	init_barrier(&board->barrier, PROCESSES);
	for (int self = 0; self < PROCESSES; self++) {
		if (!fork_child()) {
			take_part(self);
			return 0;
		}
	}
	await_children(PROCESSES);
	report("share_mb", board->share);
	report("resident_mb", board->resident);
	return 0;
}
