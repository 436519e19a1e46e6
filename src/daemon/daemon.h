/*
 * A fabric's daemon, from start to end. These take over the whole process.
 *
 * daemon_start() builds the fabric, and sets the server's `fabric` and
 * `model_fd` before it calls server_init(). Unknown hosts go to
 * operator_admit_host().
 */
#pragma once

#include <stdbool.h>

/*
 * Claim `directory` and make the fabric. Unless `permanent`, it ends when it is
 * no longer used. Returns 0; -EADDRINUSE when a fabric runs there; or another
 * -errno after a line that says why.
 */
int daemon_start(const char *directory, bool permanent);

/* Serve the fabric until it ends, and remove its directory. */
void daemon_serve(void);
