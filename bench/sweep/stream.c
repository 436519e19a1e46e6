#include "stream.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "cpu.h"
#include "device.h"
#include "processes.h"
#include "queues.h"

#define WARM_UP (4 * MILLISECOND)
#define DURATION (8 * MILLISECOND)
/* Threads that share a core need this long each, for all to have had turns. */
#define TURN (4 * MILLISECOND)
#define BATCH 16

/* One sending thread. */
struct lane {
	/* Its messages whose receives have been posted again. */
	OWN_LINE uint64_t received;
	OWN_LINE uint64_t start;
	uint64_t end, messages;
};

/* What the processes share. */
static struct board {
	/* Of the lanes with the receiver, and of the lanes alone. */
	pthread_barrier_t everybody, senders;
	struct card receiver;
	struct lane lanes[MAX_LANES];
	uint32_t sender_qpns[MAX_PAIRS], receiver_qpns[MAX_PAIRS];
} * board;

struct sender {
	pthread_t thread;
	struct side *side;
	uint32_t number;
	struct queues queues;
	uint64_t completed, received;
	/* For each QP. */
	uint32_t *under_way;
};

/* It ends when it is killed. */
static void run_receiver(const struct job *job)
{
	uint32_t count = job_lanes(job) * job->qps;
	uint32_t receives = count * job_depth(job) * RECEIVES_PER_REQUEST;
	struct ibv_wc completions[BATCH];
	struct side side = { 0 };
	struct queues queues;

	pin_to_cpu(job->receiver_cpu);
	side_open(&side, job);
	queues_create(&queues, &side, true, count, board->receiver_qpns);
	board->receiver = side.card;
	pthread_barrier_wait(&board->everybody);
	/* All the processes are on one host. */
	queues_connect(&queues, &side.card, board->sender_qpns);
	for (uint32_t i = 0; i < receives; i++)
		queues_post_receive(&queues, i % count);
	pthread_barrier_wait(&board->everybody);
	/* As perftest's target does. */
	while (!job_takes_receives(job))
		pause();
	for (;;) {
		int found = queues_poll(&queues, completions, BATCH, true);

		for (int i = 0; i < found; i++) {
			uint64_t *received =
				&board->lanes[completions[i].imm_data %
					      MAX_LANES]
					 .received;

			queues_post_receive(&queues, completions[i].wr_id);
			store_release(received, *received + 1);
		}
	}
}

static void reap(struct sender *sender, bool waits)
{
	struct ibv_wc completions[BATCH];
	int found = queues_poll(&sender->queues, completions, BATCH, waits);

	for (int i = 0; i < found; i++)
		sender->under_way[completions[i].wr_id]--;
	sender->completed += found;
}

/* Wait until at most `lead` messages have not been received. */
static void await_receiver(struct sender *sender, uint64_t lead)
{
	const struct lane *lane = &board->lanes[sender->number];

	while (job_takes_receives(sender->side->job) &&
	       sender->queues.posted - sender->received > lead) {
		reap(sender, false);
		sender->received = load_acquire(&lane->received);
	}
}

/* The QPs take turns, and each has at least one. */
static void send_for(struct sender *sender, uint64_t duration)
{
	const struct job *job = sender->side->job;
	struct lane *lane = &board->lanes[sender->number];
	struct queues *queues = &sender->queues;
	uint32_t depth = job_depth(job);
	uint64_t before = queues->posted;

	pthread_barrier_wait(&board->senders);
	lane->start = clock_now();
	do {
		for (uint32_t i = 0; i < depth * job->qps; i++) {
			while (sender->under_way[i % job->qps] == depth)
				reap(sender, true);
			await_receiver(sender,
				       (uint64_t)depth * job->qps *
					       (RECEIVES_PER_REQUEST - 1));
			sender->under_way[i % job->qps]++;
			queues_post_request(queues, i % job->qps,
					    sender->number);
		}
	} while (clock_now() - lane->start < duration);
	while (sender->completed < queues->posted)
		reap(sender, true);
	await_receiver(sender, 0);
	lane->end = clock_now();
	lane->messages = queues->posted - before;
}

static void *run_lane(void *data)
{
	struct sender *sender = data;
	const struct job *job = sender->side->job;
	uint32_t first = sender->number * job->qps;

	sender->under_way = made(calloc(job->qps, sizeof(uint32_t)), "memory");
	queues_create(&sender->queues, sender->side, false, job->qps,
		      &board->sender_qpns[first]);
	pthread_barrier_wait(&board->everybody);
	queues_connect(&sender->queues, &board->receiver,
		       &board->receiver_qpns[first]);
	pthread_barrier_wait(&board->everybody);
	send_for(sender, WARM_UP);
	send_for(sender, DURATION + job_lanes(job) * TURN);
	/* A process's exit is work for the others. */
	pthread_barrier_wait(&board->senders);
	return NULL;
}

static void run_sender(const struct job *job, uint32_t process)
{
	static struct sender senders[MAX_LANES];
	struct side side = { 0 };

	pin_to_cpu(job->sender_cpu);
	side_open(&side, job);
	for (uint32_t i = 0; i < job->threads; i++) {
		senders[i].side = &side;
		senders[i].number = process * job->threads + i;
		check(pthread_create(&senders[i].thread, NULL, run_lane,
				     &senders[i]),
		      "pthread_create");
	}
	for (uint32_t i = 0; i < job->threads; i++)
		pthread_join(senders[i].thread, NULL);
}

static void open_board(uint32_t lanes)
{
	board = map_board(sizeof(*board));
	init_barrier(&board->everybody, lanes + 1);
	init_barrier(&board->senders, lanes);
}

static double close_board(uint32_t lanes)
{
	uint64_t start = UINT64_MAX, end = 0, messages = 0;

	for (uint32_t i = 0; i < lanes; i++) {
		start = MIN(start, board->lanes[i].start);
		end = MAX(end, board->lanes[i].end);
		messages += board->lanes[i].messages;
	}
	munmap(board, sizeof(*board));
	return (double)(end - start) / (double)messages;
}

double stream_measure(const struct job *job)
{
	pid_t receiver;

	open_board(job_lanes(job));
	receiver = fork_child();
	if (!receiver)
		run_receiver(job);
	for (uint32_t i = 0; i < job->senders; i++) {
		if (!fork_child()) {
			run_sender(job, i);
			_exit(0);
		}
	}
	await_children(job->senders);
	kill(receiver, SIGKILL);
	waitpid(receiver, NULL, 0);
	return close_board(job_lanes(job));
}
