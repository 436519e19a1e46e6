/*
 * Fabric directories: where they are, who owns one, and clearing up.
 *
 * A daemon holds a flock on its fabric's directory for life, so one that can be
 * locked is stale. Whoever claims or clears one first locks the runtime
 * directory above it, and keeps that until the new socket listens.
 * Errors are -errno, and print why.
 */
#pragma once

#include <limits.h>
#include <stdbool.h>

#define ENV_RUNTIME_DIRECTORY "SOFTHCA_RUNTIME_DIR"

/* The absolute path of the fabric `name`; of a new private one for NULL. */
int directory_path(const char *name, char path[PATH_MAX]);
bool directory_is_private(const char *path);

/*
 * Make `path` this process's until it ends, clearing what a dead daemon left
 * there and in private directories beside it. Returns a listening socket, or,
 * printing nothing, -EADDRINUSE when a fabric runs there. Uses SIGALRM.
 */
int directory_claim(const char *path);

/* Remove a claimed directory and all that is in it. */
void directory_remove(const char *path);
