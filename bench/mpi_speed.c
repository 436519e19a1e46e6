/* Print the mean microseconds of an MPI operation, whose result it checks. */
#include <err.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"

static int rank, ranks, words;
static long *outgoing, *incoming;

static void ping_pong(long step)
{
	outgoing[0] = step;
	if (!rank)
		MPI_Send(outgoing, words, MPI_LONG, 1, 0, MPI_COMM_WORLD);
	MPI_Recv(incoming, words, MPI_LONG, !rank, 0, MPI_COMM_WORLD,
		 MPI_STATUS_IGNORE);
	if (rank)
		MPI_Send(outgoing, words, MPI_LONG, 0, 0, MPI_COMM_WORLD);
	if (incoming[0] != step)
		errx(1, "a message has the wrong number");
}

static void allreduce(long step)
{
	outgoing[words - 1] = step;
	MPI_Allreduce(outgoing, incoming, words, MPI_LONG, MPI_SUM,
		      MPI_COMM_WORLD);
	if (incoming[words - 1] != step * ranks)
		errx(1, "a sum is wrong");
}

static const struct operation {
	const char *name;
	void (*step)(long step);
	/* 2 for a round trip, of which one way is reported. */
	int legs;
} operations[] = {
	{ "ping-pong", ping_pong, 2 },
	{ "allreduce", allreduce, 1 },
};

static double time_steps(const struct operation *operation, long steps)
{
	double start;

	MPI_Barrier(MPI_COMM_WORLD);
	start = MPI_Wtime();
	for (long step = 1; step <= steps; step++)
		operation->step(step);
	return (MPI_Wtime() - start) * 1e6 / (double)steps / operation->legs;
}

int main(int argc, char **argv)
{
	const struct operation *operation = NULL;
	double microseconds;
	long steps;

	for (size_t i = 0; argc == 4 && i < ARRAY_SIZE(operations); i++)
		if (!strcmp(operations[i].name, argv[1]))
			operation = &operations[i];
	if (!operation)
		errx(2, "usage: mpi_speed ping-pong|allreduce BYTES STEPS");
	words = MAX((int)(strtoul(argv[2], NULL, 10) / sizeof(long)), 1);
	steps = strtol(argv[3], NULL, 10);
	outgoing = calloc(words, sizeof(long));
	incoming = calloc(words, sizeof(long));
	if (!outgoing || !incoming)
		err(1, "calloc");

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	time_steps(operation, steps / 5 + 1);
	microseconds = time_steps(operation, steps);
	if (!rank)
		printf("%f\n", microseconds);
	MPI_Finalize();
	return 0;
}
