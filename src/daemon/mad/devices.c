#include "daemon/mad/devices.h"

#include <errno.h>
#include <fcntl.h>

#include "daemon/mad/cm_link.h"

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
	if (fcntl(fds->fd[FD_CHANNEL], F_SETFL, O_NONBLOCK))
		return -EBADF;
	return openers[kind](plane, port, fds);
}
