/* Talking to a fabric's daemon. Errors are -errno. */
#pragma once

#include <sys/types.h>
#include <sys/un.h>

#include "base/environment.h"
#include "base/message.h"
#include "fabric/names.h"
#include "fabric/protocol.h"

/* How `softhca run` tells the library what to do. */
#define ENV_FABRIC_DIRECTORY "SOFTHCA_FABRIC_DIR"
/* May hold "%r". Unset or empty means the default host. */
#define ENV_HOST "SOFTHCA_HOST"
/* These are on when set to anything but "" or "0". */
#define ENV_NO_DIRECT "SOFTHCA_NO_DIRECT"
#define ENV_NO_INLINE "SOFTHCA_NO_INLINE"
#define ENV_PCI_LINKS "SOFTHCA_PCI_LINKS"

/*
 * Open, with O_PATH or O_RDONLY, a directory that must be this user's, with
 * mode 0700, and not a link. Errors other than -ENOENT print why.
 */
int private_directory_open(const char *path, int flags);

/* The socket's address, or -errno and a line. Keep `fd` open while in use. */
int daemon_address(const char *directory, int fd, struct sockaddr_un *address);
/* Who is at the other end of `socket`. -EACCES when it is another user. */
int socket_peer(int socket, pid_t *pid);

/*
 * Connect to the fabric in `directory`, which must be this user's, with mode
 * 0700. Returns a blocking, close-on-exec socket. -ENOENT and -ECONNREFUSED
 * mean that no fabric runs there, and print nothing; others print why.
 */
int daemon_connect(const char *directory);
/* The same, but this and each later call give -ETIMEDOUT after `seconds`. */
int daemon_connect_within(const char *directory, int seconds);

/*
 * Send `request`, filling in its layout, and wait for the reply. Returns
 * `reply->status`, or -EPIPE when the daemon has gone. The caller keeps `give`
 * and, on success, owns `take`. Either may be NULL. Not a cancellation point.
 */
int daemon_call(int socket, struct request *request,
		const struct message_fds *give, struct reply *reply,
		struct message_fds *take);

/*
 * Map the model for good, and find or plug in `host`, as REQUEST_ATTACH does.
 * `fabric` may be NULL. Errors other than -EPIPE print why.
 */
int daemon_attach(int socket, const char *host, struct fabric **fabric,
		  uint32_t *host_index);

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
