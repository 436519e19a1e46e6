/* The fabric that a command addresses. Errors are -errno, and print why. */
#pragma once

#include <limits.h>

#include "cli/blueprint.h"
#include "fabric/client.h"

struct target {
	char directory[PATH_MAX];
	/* Points into `directory`. */
	const char *name;
	/* Once connected. It is close-on-exec, and calls on it time out. */
	int socket;
};

/* From --fabric or --private; else the enclosing run's; else "default". */
int target_choose(struct target *target, const struct arguments *arguments);

/* Connect. Returns -ESRCH, printing nothing, when the fabric is not running. */
int target_try_connect(struct target *target);
/* Choose a fabric, which must be running, and connect. */
int target_connect(struct target *target, const struct arguments *arguments);
/*
 * Connect, starting the fabric if need be, and ask for HOLD or PERSIST. A
 * fabric that differs from `blueprint` is an error, unless it only lingers.
 */
int target_start(struct target *target, const struct blueprint *blueprint,
		 enum request_type keep, const struct message_fds *give);

/* It waits for the end for up to `patience` nanoseconds, or until a signal. */
bool target_has_ended(const struct target *target, uint64_t patience);
/* Wait this long for each later reply. */
void target_allow_seconds(const struct target *target, int seconds);
/* Explain an error of daemon_call() that it has not. Returns `err`. */
int target_report(const struct target *target, int err);
/* Make a request whose reply is only a status. */
int target_call(struct target *target, struct request *request);
/* Make a request that may end the fabric. Returns whether it has ended. */
bool target_end(const struct target *target, struct request *request);
/* Find or plug in the host that `pattern` names. `fabric` may be NULL. */
int target_attach(struct target *target, const char *pattern,
		  struct fabric **fabric);
/*
 * Map the model, and find or plug in the host that the environment names. A
 * topology's hosts also go by the descriptions and GUIDs of their adapters.
 */
int target_attach_current(struct target *target, struct fabric **fabric,
			  uint32_t *host);
