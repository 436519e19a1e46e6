#include "fabric/mad_channel.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/message.h"
#include "base/shared_memory.h"

static int copy(long call, int fd, void *data, size_t size)
{
	long done = syscall(call, fd, data, size, 0L);

	if (done < 0)
		return -errno;
	return (size_t)done == size ? 0 : -ENOMEM;
}

int mad_message_send(int socket, struct mad_message *message, const void *mad)
{
	size_t length = mad ? message->address.length : 0;
	struct message_fds fds = MESSAGE_NO_FDS;
	int err = 0;

	if (mad)
		memcpy(&message->mad, mad, MIN(length, MAD_SIZE));
	if (length > MAD_SIZE) {
		fds.fd[0] = shared_memory_create("softhca-mad", length);
		if (fds.fd[0] < 0)
			return fds.fd[0];
		err = copy(SYS_pwrite64, fds.fd[0], (void *)mad, length);
	}
	if (!err)
		err = message_send(socket, message, sizeof(*message), &fds);
	message_fds_close(&fds);
	return err;
}

static int load(int fd, size_t length, void **whole)
{
	void *mad;
	int err;

	if (length > MAD_MAX_LENGTH)
		return -EPROTO;
	mad = malloc(length);
	if (!mad)
		return -ENOMEM;
	err = copy(SYS_pread64, fd, mad, length);
	if (err)
		free(mad);
	else
		*whole = mad;
	return err;
}

int mad_message_receive(int socket, struct mad_message *message, void **whole)
{
	struct message_fds fds;
	int err = message_receive(socket, message, sizeof(*message), &fds);

	*whole = NULL;
	if (!err && message->address.length > MAD_SIZE)
		err = load(fds.fd[0], message->address.length, whole);
	message_fds_close(&fds);
	return err;
}
