#include "base/guest_thread.h"

#include <signal.h>

#include "base/clock.h"
#include "base/lock.h"

/* A fork handler may need the thread, so neither side waits for ever. */
#define PATIENCE (100 * MILLISECOND)

/* Counts of threads. Each side raises its own, and then reads the other's. */
static int working, forking;

static void await_zero(const int *count)
{
	uint64_t deadline = clock_now() + PATIENCE;

	for (unsigned int attempt = 0;
	     load_acquire(count) && clock_now() < deadline; attempt++)
		back_off(attempt);
}

static void before_fork(void)
{
	add_fenced(&forking, 1);
	await_zero(&working);
}

static void after_fork(void)
{
	add_fenced(&forking, -1);
}

static void forget_in_child(void)
{
	working = forking = 0;
}

static void watch_forks(void)
{
	pthread_atfork(before_fork, after_fork, forget_in_child);
}

void guest_thread_rest(void)
{
	add_fenced(&working, -1);
}

void guest_thread_work(void)
{
	add_fenced(&working, 1);
	if (likely(!load_acquire(&forking)))
		return;
	guest_thread_rest();
	await_zero(&forking);
	add_fenced(&working, 1);
}

static void *begin(void *run)
{
	((void (*)(void))run)();
	guest_thread_rest();
	return NULL;
}

int guest_thread_start(pthread_t *thread, void (*run)(void))
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	sigset_t all, before;
	int err;

	pthread_once(&once, watch_forks);
	guest_thread_work();
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	err = pthread_create(thread, NULL, begin, (void *)run);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (err)
		guest_thread_rest();
	return -err;
}

void guest_thread_join(pthread_t thread)
{
	int cancellation;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
	pthread_join(thread, NULL);
	pthread_setcancelstate(cancellation, NULL);
}
