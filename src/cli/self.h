/* softhca's own files, and starting its daemon. Errors print why. */
#pragma once

#include <limits.h>

#include "cli/blueprint.h"

#define LIBRARY_NAME "libsofthca.so"

/* The absolute paths of this command, and of the library that belongs to it. */
int self_executable_path(char path[PATH_MAX]);
int self_library_path(char path[PATH_MAX]);

/* A pidfd, by which the daemon learns of this process's end; or -errno. */
int self_open_pidfd(void);

/*
 * Return once a daemon listens in `directory`, or has done so. The caller is
 * left with no child, and with its signals and descriptors as they were.
 */
int self_start_daemon(const char *directory, const struct blueprint *blueprint);
