/* `run --capture`: a file that is whole by the time that `run` ends. */
#pragma once

#include "cli/target.h"

/*
 * Fork, and return true in the child. The parent records until the child ends,
 * and exits. A child that exits without an exec leaves the file as it was.
 * Errors print why.
 */
bool captured_run_start(struct target *target, const char *path);
