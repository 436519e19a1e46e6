/*
 * softhca's threads inside a program, which must not notice them. They get no
 * signals. And fork() waits until they rest, because some allocators, such as
 * ASan's, stay locked in the child if another thread was using them.
 */
#pragma once

#include <pthread.h>

/* The thread starts out working. Returns 0 or -errno. */
int guest_thread_start(pthread_t *thread, void (*run)(void));
/* Wait for run() to return. The caller cannot be cancelled meanwhile. */
void guest_thread_join(pthread_t thread);

/* It allocates only while it works, and rests at least each millisecond. */
void guest_thread_rest(void);
void guest_thread_work(void);
