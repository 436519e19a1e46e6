/* Processes that work together. Each function exits on failure. */
#pragma once

#include <err.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* Zeroed memory that children will share. */
static inline void *map_board(size_t size)
{
	void *board = mmap(NULL, size, PROT_READ | PROT_WRITE,
			   MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (board == MAP_FAILED)
		err(1, "mmap");
	return board;
}

/* For a barrier on such a board. */
static inline void init_barrier(pthread_barrier_t *barrier, unsigned int count)
{
	pthread_barrierattr_t shared;

	pthread_barrierattr_init(&shared);
	pthread_barrierattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
	if (pthread_barrier_init(barrier, &shared, count))
		errx(1, "cannot make a barrier for %u", count);
}

/* The child ends with its parent. */
static inline pid_t fork_child(void)
{
	pid_t child = fork();

	if (child < 0)
		err(1, "fork");
	if (!child)
		prctl(PR_SET_PDEATHSIG, SIGKILL);
	return child;
}

static inline void await_children(unsigned int count)
{
	int status;

	while (count--)
		if (wait(&status) < 0 || status)
			errx(1, "a process has failed");
}
