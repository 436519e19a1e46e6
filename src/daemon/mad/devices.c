#include "daemon/mad/devices.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>

#include "daemon/mad/cm_link.h"

/* Any other descriptor could be readable for ever, and never at its end. */
static bool adopt_socket(int fd)
{
	socklen_t size = sizeof(int);
	int type;

	return !getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &size) &&
	       type == SOCK_SEQPACKET && !fcntl(fd, F_SETFL, O_NONBLOCK);
}

int mad_file_open(struct mad_plane *plane, uint32_t kind, uint32_t port,
		  struct message_fds *fds)
{
	static int (*const openers[])(struct mad_plane *, uint32_t,
				      struct message_fds *) = {
		[MAD_FILE_UMAD] = channel_open,
		[MAD_FILE_ISSM] = issm_open,
		[MAD_FILE_DESCRIPTION] = description_open,
		[MAD_FILE_CM] = cm_link_open,
	};

	if (kind >= ARRAY_SIZE(openers) || !fabric_port(plane->fabric, port) ||
	    port_with_lid(plane->fabric, port) != port)
		return -EINVAL;
	if (!adopt_socket(fds->fd[FD_CHANNEL]) ||
	    (kind == MAD_FILE_CM && !adopt_socket(fds->fd[FD_ARRIVALS])))
		return -EBADF;
	return openers[kind](plane, port, fds);
}
