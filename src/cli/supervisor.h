/* A parent that `run` keeps when it has work to do after the command. */
#pragma once

#include <sys/types.h>

/*
 * As fork(), but errors are -errno, and print why. The child dies with the
 * parent, in which signals stay blocked.
 */
pid_t supervisor_fork(void);
/*
 * Close all but standard error and the `count` descriptors in `kept`. Otherwise
 * a pipe that the command closes would stay open.
 */
void supervisor_close_others(const int *kept, size_t count);
/* Pass signals on until the child ends. Returns its wait status. */
int supervisor_wait(pid_t child);
/* Die of the signal that the child died of, or else give its exit status. */
int supervisor_status(int wait_status);
