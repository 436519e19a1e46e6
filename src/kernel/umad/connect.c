#include "kernel/umad/connect.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "fabric/mad_channel.h"

#define FLUSH_SECONDS 1

uint32_t adapter_port(unsigned int index)
{
	const struct attachment *attachment = fabric_attachment();
	const struct node *node =
		attachment ? fabric_host_device(attachment->fabric,
						attachment->host, index)
			   : NULL;

	return node && fabric_port(attachment->fabric, node_port(node, 1))
		       ? node_port(node, 1)
		       : FABRIC_NONE;
}

static int ask_daemon(struct request *request, const struct message_fds *fds,
		      int seconds)
{
	int socket =
		daemon_connect_within(fabric_attachment()->directory, seconds);
	struct reply reply;
	int err;

	if (socket < 0)
		return -ENXIO;
	err = daemon_call(socket, request, fds, &reply, NULL);
	syscall(SYS_close, socket);
	return err == -EPIPE ? -ENXIO : err;
}

int mad_file_connect(unsigned int index, enum mad_file file, int flags,
		     int arrivals)
{
	struct request request = { .type = REQUEST_OPEN_MAD,
				   .mad_file = { file, adapter_port(index) } };
	struct message_fds fds = MESSAGE_NO_FDS;
	int ends[2], err;

	if (request.mad_file.port == FABRIC_NONE)
		return -ENXIO;
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return -errno;
	fds.fd[FD_CHANNEL] = ends[1];
	fds.fd[FD_ARRIVALS] = arrivals;
	err = ask_daemon(&request, &fds, 0);
	syscall(SYS_close, ends[1]);
	if (err) {
		syscall(SYS_close, ends[0]);
		return err;
	}
	if (!(flags & O_CLOEXEC))
		fcntl(ends[0], F_SETFD, 0);
	return ends[0];
}

/* The daemon takes events in turn, and any request needs two turns. */
void mad_files_flush(void)
{
	struct request request = { .type = REQUEST_ATTACH };

	ask_daemon(&request, NULL, FLUSH_SECONDS);
}
