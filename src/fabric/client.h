/* Talking to a fabric's daemon. Errors are -errno. */
#pragma once

#include "base/message.h"
#include "fabric/protocol.h"

/* How `softhca run` tells the library what to do. */
#define ENV_FABRIC_DIRECTORY "SOFTHCA_FABRIC_DIR"
/* May hold "%r". Unset or empty means the default host. */
#define ENV_HOST "SOFTHCA_HOST"
/* These two are on when set to anything but "" or "0". */
#define ENV_NO_DIRECT "SOFTHCA_NO_DIRECT"
#define ENV_NO_INLINE "SOFTHCA_NO_INLINE"

bool environment_flag(const char *name);

/*
 * Connect to the fabric in `directory`, which must be this user's, with mode
 * 0700. Returns a blocking, close-on-exec socket. -ENOENT and -ECONNREFUSED
 * mean that no fabric runs there, and print nothing; others print why.
 */
int daemon_connect(const char *directory);

/*
 * Send `request`, filling in its layout, and wait for the reply. Returns
 * `reply->status`, or -EPIPE when the daemon has gone. The caller keeps `give`
 * and, on success, owns `take`. Either may be NULL. Not a cancellation point.
 */
int daemon_call(int socket, struct request *request,
		const struct message_fds *give, struct reply *reply,
		struct message_fds *take);

/* This process's view of its fabric. */
struct attachment {
	struct fabric *fabric;
	const struct host *host;
	uint32_t host_index;
	const char *directory;
};

/*
 * The fabric and host that the environment names, mapped on first use; or NULL
 * after one line that says why. It keeps no descriptor and starts no thread,
 * stays valid for good, also in a forked child, and any thread may call it.
 */
const struct attachment *fabric_attachment(void);
