/* `run --check`: turning a job's findings into an exit status. */
#pragma once

/*
 * Fork, and return 0 in the child, whose environment turns checking on. The
 * parent waits, and exits. `directory` is the fabric's. `ignored` lists kinds
 * of findings, or is NULL. Errors are -errno, and print why.
 */
int checked_run_start(const char *directory, const char *ignored);
