/* What a process uses. Each function exits on failure. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

/* Nanoseconds of processor time, of all its threads. */
uint64_t cpu_time(pid_t pid);
/* Its whole resident set, shared libraries and shared memory included. */
int64_t resident_bytes(pid_t pid);
/* This process's page tables, and its part of each page that it maps (PSS). */
int64_t own_share_bytes(void);

/*
 * Between these two calls, on one thread: the bytes by which this process
 * grew, less what rdma-core's libraries allocated for themselves.
 * growth_prepare() comes first in main().
 */
void growth_prepare(void);
void growth_start(void);
int64_t growth_stop(void);
