/*
 * An MPI program that checks every value that it moves. Its arguments name the
 * parts to run. Rank 0 prints "PART: ok" after each.
 */
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"

#define MAX_RANKS 16
#define MAX_WORDS (64 * 1024)
#define INCREMENTS 20

/* Inline, eager, in several fragments, and by rendezvous. */
static const int sizes[] = { 1, 100, 3000, MAX_WORDS };
static int rank, ranks, left, right;
static int64_t outgoing[MAX_RANKS * MAX_WORDS], incoming[MAX_RANKS * MAX_WORDS];

static void expect(const char *what, int index, int64_t found, int64_t wanted)
{
	if (found == wanted)
		return;
	fprintf(stderr, "rank %d: %s: word %d is %#jx, not %#jx\n", rank, what,
		index, (uintmax_t)found, (uintmax_t)wanted);
	MPI_Abort(MPI_COMM_WORLD, 1);
}

/* Differs for each sender, receiver, size and place. */
static int64_t word(int from, int to, int size, int index)
{
	return (int64_t)(from + 1) << 52 | (int64_t)to << 44 |
	       (int64_t)size << 22 | index;
}

static void fill(int64_t *words, int from, int to, int size)
{
	for (int i = 0; i < size; i++)
		words[i] = word(from, to, size, i);
}

/* Also clears them, so that they cannot pass a later check. */
static void verify(const char *what, int64_t *words, int from, int to, int size)
{
	for (int i = 0; i < size; i++)
		expect(what, i, words[i], word(from, to, size, i));
	memset(words, 0, size * sizeof(*words));
}

static int64_t *part_of(int64_t *words, int peer, int size)
{
	return words + (size_t)peer * size;
}

static void point_to_point(int size)
{
	MPI_Request requests[2 * MAX_RANKS];
	MPI_Status status;
	int count;

	for (int peer = 0; peer < ranks; peer++) {
		fill(part_of(outgoing, peer, size), rank, peer, size);
		MPI_Irecv(part_of(incoming, peer, size), size, MPI_INT64_T,
			  peer, 1, MPI_COMM_WORLD, &requests[peer]);
		MPI_Isend(part_of(outgoing, peer, size), size, MPI_INT64_T,
			  peer, 1, MPI_COMM_WORLD, &requests[ranks + peer]);
	}
	MPI_Waitall(2 * ranks, requests, MPI_STATUSES_IGNORE);
	for (int peer = 0; peer < ranks; peer++)
		verify("MPI_Irecv", part_of(incoming, peer, size), peer, rank,
		       size);

	/* This one arrives before its receive is posted. */
	MPI_Issend(part_of(outgoing, right, size), size, MPI_INT64_T, right, 2,
		   MPI_COMM_WORLD, requests);
	MPI_Probe(MPI_ANY_SOURCE, 2, MPI_COMM_WORLD, &status);
	MPI_Get_count(&status, MPI_INT64_T, &count);
	expect("MPI_Get_count", 0, count, size);
	MPI_Recv(incoming, size, MPI_INT64_T, status.MPI_SOURCE, 2,
		 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	verify("MPI_Recv", incoming, left, rank, size);
	MPI_Wait(requests, MPI_STATUS_IGNORE);
}

static void collectives(int size)
{
	int root = size % ranks;

	if (rank == root)
		fill(incoming, root, 0, size);
	MPI_Bcast(incoming, size, MPI_INT64_T, root, MPI_COMM_WORLD);
	verify("MPI_Bcast", incoming, root, 0, size);

	fill(outgoing, rank, 0, size);
	MPI_Allreduce(outgoing, incoming, size, MPI_INT64_T, MPI_SUM,
		      MPI_COMM_WORLD);
	for (int i = 0; i < size; i++) {
		int64_t sum = 0;

		for (int peer = 0; peer < ranks; peer++)
			sum += word(peer, 0, size, i);
		expect("MPI_Allreduce", i, incoming[i], sum);
	}

	MPI_Allgather(outgoing, size, MPI_INT64_T, incoming, size, MPI_INT64_T,
		      MPI_COMM_WORLD);
	for (int peer = 0; peer < ranks; peer++) {
		verify("MPI_Allgather", part_of(incoming, peer, size), peer, 0,
		       size);
		fill(part_of(outgoing, peer, size), rank, peer, size);
	}

	MPI_Alltoall(outgoing, size, MPI_INT64_T, incoming, size, MPI_INT64_T,
		     MPI_COMM_WORLD);
	for (int peer = 0; peer < ranks; peer++)
		verify("MPI_Alltoall", part_of(incoming, peer, size), peer,
		       rank, size);
}

/* Every rank draws tickets from rank 0: each must be drawn exactly once. */
static void draw_tickets(MPI_Win window, int64_t *counter)
{
	int64_t one = 1, times_drawn[MAX_RANKS * INCREMENTS] = { 0 }, ticket;
	int tickets = ranks * INCREMENTS;

	*counter = 0;
	MPI_Barrier(MPI_COMM_WORLD);
	MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window);
	for (int i = 0; i < INCREMENTS; i++) {
		MPI_Fetch_and_op(&one, &ticket, MPI_INT64_T, 0, 0, MPI_SUM,
				 window);
		MPI_Win_flush(0, window);
		expect("MPI_Fetch_and_op", i, ticket, ticket % tickets);
		times_drawn[ticket]++;
	}
	MPI_Win_unlock(0, window);
	MPI_Allreduce(MPI_IN_PLACE, times_drawn, tickets, MPI_INT64_T, MPI_SUM,
		      MPI_COMM_WORLD);
	for (int i = 0; i < tickets; i++)
		expect("times drawn", i, times_drawn[i], 1);
}

static void one_sided(int size)
{
	int64_t *exposed;
	MPI_Win window;

	MPI_Win_allocate((MPI_Aint)(size * sizeof(*exposed)), sizeof(*exposed),
			 MPI_INFO_NULL, MPI_COMM_WORLD, &exposed, &window);
	fill(outgoing, rank, right, size);
	MPI_Win_fence(0, window);
	MPI_Put(outgoing, size, MPI_INT64_T, right, 0, size, MPI_INT64_T,
		window);
	MPI_Win_fence(0, window);
	MPI_Get(incoming, size, MPI_INT64_T, right, 0, size, MPI_INT64_T,
		window);
	MPI_Win_fence(0, window);
	verify("MPI_Get", incoming, rank, right, size);
	verify("MPI_Put", exposed, left, rank, size);

	MPI_Win_fence(0, window);
	MPI_Accumulate(outgoing, size, MPI_INT64_T, right, 0, size, MPI_INT64_T,
		       MPI_SUM, window);
	MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
	verify("MPI_Accumulate", exposed, left, rank, size);
	if (size == 1)
		draw_tickets(window, exposed);
	MPI_Win_free(&window);
}

static const struct part {
	const char *name;
	void (*run)(int size);
} parts[] = {
	{ "point-to-point", point_to_point },
	{ "collectives", collectives },
	{ "one-sided", one_sided },
};

static void run_part(const char *name)
{
	const struct part *part = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		if (!strcmp(parts[i].name, name))
			part = &parts[i];
	if (!part) {
		fprintf(stderr, "no part is named %s\n", name);
		MPI_Abort(MPI_COMM_WORLD, 2);
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		part->run(sizes[i]);
	MPI_Barrier(MPI_COMM_WORLD);
	if (!rank)
		printf("%s: ok\n", name);
}

int main(int argc, char **argv)
{
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	if (ranks > MAX_RANKS) {
		fprintf(stderr, "this takes %d ranks at the most\n", MAX_RANKS);
		MPI_Abort(MPI_COMM_WORLD, 2);
	}
	left = (rank + ranks - 1) % ranks;
	right = (rank + 1) % ranks;
	for (int i = 1; i < argc; i++)
		run_part(argv[i]);
	MPI_Finalize();
	return 0;
}
