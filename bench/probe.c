/*
 * What the machine can do with no softhca: the limits beside which it is
 * measured. Each probe runs in two processes, one on each CPU, and prints the
 * mean microseconds of one step.
 */
#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/util.h"
#include "cpu.h"
#include "processes.h"

#define TIMEOUT_SECONDS 30
#define CHUNK_COUNT 16
#define CHUNK_SIZE (32 * KIB)

struct shared {
	/* How far the leader and the follower have come. */
	OWN_LINE uint64_t led;
	OWN_LINE uint64_t followed;
	OWN_LINE char chunks[CHUNK_COUNT][CHUNK_SIZE];
};

struct probe {
	const char *name;
	/* Steps are numbered from 1. */
	void (*lead)(uint64_t step);
	void (*follow)(uint64_t step);
	/* 2 for a round trip, of which one way is reported. */
	unsigned int legs;
};

static struct shared *shared;
static pid_t peer;
/* Steps use these in rotation. */
static char *messages;
static size_t message_size, message_count;
static uint64_t chunks_done;
/* Private, and at the same address in both processes. */
static OWN_LINE uint64_t mailbox;

/* The alarm bounds this. */
static void await(const uint64_t *word, uint64_t least)
{
	while (load_acquire(word) < least)
		;
}

static void ping_shared(uint64_t step)
{
	store_release(&shared->led, step);
	await(&shared->followed, step);
}

static void pong_shared(uint64_t step)
{
	await(&shared->led, step);
	store_release(&shared->followed, step);
}

static void write_to_peer(uint64_t step)
{
	struct iovec from = { &step, sizeof(step) };
	struct iovec to = { &mailbox, sizeof(mailbox) };

	if (process_vm_writev(peer, &from, 1, &to, 1, 0) != sizeof(step))
		err(1, "process_vm_writev");
}

static void ping_written(uint64_t step)
{
	write_to_peer(step);
	await(&mailbox, step);
}

static void pong_written(uint64_t step)
{
	await(&mailbox, step);
	write_to_peer(step);
}

static char *message_of(uint64_t step)
{
	return messages + step % message_count * message_size;
}

static void copy_in(uint64_t step)
{
	const char *message = message_of(step);

	for (size_t at = 0; at < message_size; at += CHUNK_SIZE) {
		if (chunks_done >= CHUNK_COUNT)
			await(&shared->followed, chunks_done - CHUNK_COUNT + 1);
		memcpy(shared->chunks[chunks_done % CHUNK_COUNT], message + at,
		       MIN(CHUNK_SIZE, message_size - at));
		store_release(&shared->led, ++chunks_done);
	}
}

static void copy_out(uint64_t step)
{
	char *message = message_of(step);

	for (size_t at = 0; at < message_size; at += CHUNK_SIZE) {
		await(&shared->led, chunks_done + 1);
		memcpy(message + at, shared->chunks[chunks_done % CHUNK_COUNT],
		       MIN(CHUNK_SIZE, message_size - at));
		store_release(&shared->followed, ++chunks_done);
	}
}

static const struct probe probes[] = {
	{ "shared-pingpong", ping_shared, pong_shared, 2 },
	{ "writev-pingpong", ping_written, pong_written, 2 },
	{ "writev-call", write_to_peer, NULL, 1 },
	{ "copy", copy_in, copy_out, 1 },
};

static const struct probe *find_probe(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(probes); i++)
		if (!strcmp(probes[i].name, name))
			return &probes[i];
	errx(2, "no probe is named %s", name);
}

/* Prepare one of the two processes, whose peer is `other`. */
static void settle(const char *cpu, pid_t other)
{
	size_t size = message_size * message_count;

	alarm(TIMEOUT_SECONDS);
	peer = other;
	pin_to_cpu(strtoul(cpu, NULL, 10));
	messages = aligned_alloc(CHUNK_SIZE, ALIGN_UP(size, CHUNK_SIZE));
	if (!messages)
		err(1, "buffers of %zu bytes", size);
	memset(messages, 1, size);
}

static void run_steps(void (*function)(uint64_t), uint64_t from, uint64_t to)
{
	for (uint64_t step = from + 1; step <= to; step++)
		function(step);
}

int main(int argc, char **argv)
{
	const struct probe *probe;
	uint64_t steps, warm_up, start, took;
	pid_t follower;

	if (argc < 5 || argc > 7)
		errx(2, "usage: probe CPU CPU NAME STEPS [BYTES [BUFFERS]]");
	probe = find_probe(argv[3]);
	steps = strtoull(argv[4], NULL, 10);
	warm_up = steps / 10;
	message_size = argc > 5 ? strtoull(argv[5], NULL, 10) : 1;
	message_count = argc > 6 ? MAX(strtoull(argv[6], NULL, 10), 1) : 1;
	shared = map_board(sizeof(*shared));

	follower = fork_child();
	if (follower == 0) {
		settle(argv[2], getppid());
		if (probe->follow)
			run_steps(probe->follow, 0, warm_up + steps);
		pause();
		return 1;
	}

	/* Where Yama is on, it would keep the child from writing to us. */
	prctl(PR_SET_PTRACER, follower);
	settle(argv[1], follower);
	run_steps(probe->lead, 0, warm_up);
	start = clock_now();
	run_steps(probe->lead, warm_up, warm_up + steps);
	await(&shared->followed, chunks_done);
	took = clock_now() - start;

	kill(follower, SIGKILL);
	waitpid(follower, NULL, 0);
	printf("%f\n",
	       (double)took / MICROSECOND / (double)steps / probe->legs);
	return 0;
}
