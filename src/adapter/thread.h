/* The background thread: serves peers while the program computes or sleeps. */
#pragma once

/* Call both without the engine's lock. */
int thread_start(void);
void thread_stop(void);
