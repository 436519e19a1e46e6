/*
 * The program of docs/debugging.md: it ships numbered blocks to a second
 * process by RDMA WRITE. It has three bugs, of which the first FIXES are
 * mended.
 *
 * usage: ship FIXES
 */
#include <sys/socket.h>
#include <sys/wait.h>

#include "link.h"

#define BLOCKS 8
#define PAYLOAD 1000

struct block {
	uint8_t payload[PAYLOAD];
	uint64_t number;
};

static struct block blocks[BLOCKS];
static long fixes;

static void connect_over(int channel, struct end *end, size_t size)
{
	/* Bug 3: 0 does not mean "the default", but "never send again". */
	uint8_t timeout = fixes >= 3 ? USUAL_TIMEOUT : 0;
	struct card card;

	end_open(end, open_device("mlx5_0"), blocks, size);
	card = card_of(end);
	swap(channel, &card, sizeof(card));
	end_connect(end, card, timeout);
	meet(channel);
}

static void disconnect(struct end *end)
{
	struct ibv_pd *pd = end->pd;

	end_close(end);
	close_device(pd);
}

static void ship(const struct end *end, unsigned int number)
{
	struct block *block = &blocks[number];
	struct ibv_wc completion;

	block->number = number;
	memset(block->payload, 'a' + (int)number, PAYLOAD);
	post(end, IBV_WR_RDMA_WRITE, IBV_SEND_SIGNALED, number * sizeof(*block),
	     sizeof(*block));
	/* Bug 2: the adapter may not have read the block yet. */
	if (fixes < 2)
		memset(block, 0, sizeof(*block));
	completion = next_completion(end);
	if (completion.status) {
		fprintf(stderr, "block %u: status %d, vendor_err %#x\n", number,
			completion.status, completion.vendor_err);
		exit(EXIT_FAILURE);
	}
	memset(block, 0, sizeof(*block));
}

static void send_blocks(int channel)
{
	struct end end = { 0 };

	connect_over(channel, &end, sizeof(blocks));
	for (unsigned int number = 0; number < BLOCKS; number++)
		ship(&end, number);
	meet(channel);
	disconnect(&end);
}

static void receive_blocks(int channel)
{
	/* Bug 1: each block has a number too. */
	size_t size = fixes >= 1 ? sizeof(blocks) : (size_t)BLOCKS * PAYLOAD;
	struct end end = { 0 };
	unsigned int whole = 0;
	char done;

	connect_over(channel, &end, size);
	if (read(channel, &done, 1) == 1) {
		for (unsigned int i = 0; i < BLOCKS; i++)
			whole += blocks[i].number == i &&
				 blocks[i].payload[PAYLOAD - 1] == 'a' + i;
		printf("%u of %u blocks arrived\n", whole, BLOCKS);
		require(write(channel, &done, 1) == 1);
	}
	disconnect(&end);
}

int main(int argc, char **argv)
{
	int ends[2];
	pid_t child;

	require(argc == 2 && !socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends));
	fixes = strtol(argv[1], NULL, 10);
	child = fork();
	require(child >= 0);
	close(ends[!child]);
	if (!child) {
		receive_blocks(ends[0]);
		return EXIT_SUCCESS;
	}
	send_blocks(ends[1]);
	require(wait(NULL) == child);
	return EXIT_SUCCESS;
}
