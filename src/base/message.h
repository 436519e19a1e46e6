/*
 * Messages with descriptors, over SOCK_SEQPACKET. Never cancellation points.
 * A flag in a message is a uint8_t: not every byte is a valid bool.
 */
#pragma once

#include <stddef.h>

#define MESSAGE_MAX_FDS 3

/* Descriptors by position; -1 is a gap. */
struct message_fds {
	int fd[MESSAGE_MAX_FDS];
};

#define MESSAGE_NO_FDS ((struct message_fds){ { -1, -1, -1 } })

/* Returns 0 or -errno. The caller keeps `fds`, which may be NULL. */
int message_send(int socket, const void *data, size_t size,
		 const struct message_fds *fds);

/*
 * Receive exactly `size` bytes. Returns 0, -EPIPE when the other end has
 * gone, -EPROTO for another size, -EMFILE when the descriptors did not fit, or
 * another -errno. On success the caller owns `fds`, which are close-on-exec;
 * on failure all are -1.
 */
int message_receive(int socket, void *data, size_t size,
		    struct message_fds *fds);

void message_fds_close(struct message_fds *fds);
