/*
 * A correct program: two processes SEND, WRITE and READ small and large
 * messages into memory that was never initialised, and check every byte.
 *
 * usage: traffic [FLAW], where FLAW is one that a tool must still find:
 * uninitialised, overflow or race.
 */
#include <pthread.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "link.h"

#define LARGEST ((size_t)512 * 1024)
#define AREAS 4

static const uint32_t sizes[] = { 8, 3000, LARGEST };
static int channel;

static uint8_t byte_at(size_t position)
{
	return position % 251 + 1;
}

static void fill(const struct end *end, size_t offset, size_t size)
{
	for (size_t i = offset; i < offset + size; i++)
		end->bytes[i] = byte_at(i);
}

/* A debugger breaks here. */
static __attribute__((noinline)) void verify(const struct end *end,
					     size_t offset, size_t size)
{
	for (size_t i = offset; i < offset + size; i++)
		require(end->bytes[i] == byte_at(i));
}

static void lead(const struct end *end, size_t at, uint32_t size)
{
	fill(end, at, size);
	fill(end, at + size, size);
	meet(channel);
	post(end, IBV_WR_SEND, IBV_SEND_SIGNALED, at, size);
	complete(end);
	post(end, IBV_WR_RDMA_WRITE, IBV_SEND_SIGNALED, at + size, size);
	complete(end);
	post(end, IBV_WR_RDMA_READ, IBV_SEND_SIGNALED, at + 2UL * size, size);
	complete(end);
	meet(channel);
	verify(end, at + 2UL * size, size);
}

/* It sleeps meanwhile, so another thread or process fills its memory. */
static void follow(const struct end *end, size_t at, uint32_t size)
{
	fill(end, at + 2UL * size, size);
	post_receive(end, at, size);
	meet(channel);
	meet(channel);
	complete(end);
	verify(end, at, 2UL * size);
	memset(end->bytes + at, 0, 3UL * size);
}

static volatile int contended;

static void *contend(void *unused)
{
	contended++;
	return unused;
}

static void commit(const char *flaw, const uint8_t *bytes, size_t size)
{
	pthread_t thread;

	if (!strcmp(flaw, "race")) {
		require(!pthread_create(&thread, NULL, contend, NULL));
		while (!contended)
			sched_yield();
		require(!pthread_join(thread, NULL));
	} else if (bytes[size - !strcmp(flaw, "uninitialised")] == 1) {
		puts("one");
	}
}

static void exchange(bool is_parent, const char *flaw)
{
	size_t size = 2 * AREAS * LARGEST, at = 0;
	struct ibv_pd *pd = open_device("mlx5_0");
	uint8_t *bytes = malloc(size);
	struct end end = { 0 };
	struct card card;

	end_open(&end, pd, bytes, size);
	card = card_of(&end);
	swap(channel, &card, sizeof(card));
	end_connect(&end, card, USUAL_TIMEOUT);
	for (size_t i = 0; i < 2 * sizeof(sizes) / sizeof(*sizes); i++) {
		(i % 2 == is_parent ? lead : follow)(&end, at, sizes[i / 2]);
		at += 3UL * sizes[i / 2];
	}
	if (flaw)
		commit(flaw, bytes, size);
	end_close(&end);
	close_device(pd);
	free(bytes);
}

__attribute__((visibility("default"))) int main(int argc, char **argv)
{
	int ends[2], status;
	pid_t child;

	require(!socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends));
	child = fork();
	require(child >= 0);
	channel = ends[!child];
	close(ends[!!child]);
	exchange(child, child && argc > 1 ? argv[1] : NULL);
	if (!child)
		exit(EXIT_SUCCESS);
	require(waitpid(child, &status, 0) == child && !status);
	puts("every byte arrived");
	return EXIT_SUCCESS;
}
