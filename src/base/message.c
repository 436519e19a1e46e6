/*
 * A message is one word that says which descriptor positions are filled, then
 * the data. The calls are raw because libc's are cancellation points.
 */
#include "base/message.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/util.h"

union control {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(sizeof(struct message_fds))];
};

static long transfer(long call, int socket, struct msghdr *message, int flags)
{
	long length;

	do
		length = syscall(call, socket, message, flags);
	while (length < 0 && errno == EINTR);
	if (length < 0)
		return errno == ECONNRESET ? -EPIPE : -errno;
	return length;
}

int message_send(int socket, const void *data, size_t size,
		 const struct message_fds *fds)
{
	uint32_t filled = 0;
	struct iovec parts[] = { { &filled, sizeof(filled) },
				 { (void *)data, size } };
	struct msghdr message = { .msg_iov = parts,
				  .msg_iovlen = ARRAY_SIZE(parts) };
	union control control = { .bytes = { 0 } };
	int *packed = (int *)CMSG_DATA(&control.header);
	size_t count = 0;
	long length;

	for (int i = 0; fds && i < MESSAGE_MAX_FDS; i++) {
		if (fds->fd[i] < 0)
			continue;
		filled |= 1U << i;
		packed[count++] = fds->fd[i];
	}
	if (count) {
		control.header.cmsg_level = SOL_SOCKET;
		control.header.cmsg_type = SCM_RIGHTS;
		control.header.cmsg_len = CMSG_LEN(count * sizeof(int));
		message.msg_control = &control;
		message.msg_controllen = CMSG_SPACE(count * sizeof(int));
	}
	length = transfer(SYS_sendmsg, socket, &message, MSG_NOSIGNAL);
	return length < 0 ? (int)length : 0;
}

/*
 * Put each descriptor at its position, and close those that have none.
 * Returns whether the descriptors were the ones that `filled` announced.
 */
static bool unpack_fds(struct msghdr *message, uint32_t filled,
		       struct message_fds *fds)
{
	struct cmsghdr *header = CMSG_FIRSTHDR(message);
	size_t count, used = 0;
	const int *packed;

	if (!header || header->cmsg_type != SCM_RIGHTS)
		return !filled;
	packed = (int *)CMSG_DATA(header);
	count = (header->cmsg_len - CMSG_LEN(0)) / sizeof(int);
	for (int i = 0; i < MESSAGE_MAX_FDS && used < count; i++) {
		if (!(filled & 1U << i))
			continue;
		filled &= ~(1U << i);
		fds->fd[i] = packed[used++];
	}
	for (size_t i = used; i < count; i++)
		syscall(SYS_close, packed[i]);
	return !filled && used == count;
}

int message_receive(int socket, void *data, size_t size,
		    struct message_fds *fds)
{
	uint32_t filled = 0;
	struct iovec parts[] = { { &filled, sizeof(filled) }, { data, size } };
	union control control = { .bytes = { 0 } };
	struct msghdr message = { .msg_iov = parts,
				  .msg_iovlen = ARRAY_SIZE(parts),
				  .msg_control = &control,
				  .msg_controllen = sizeof(control) };
	long length = transfer(SYS_recvmsg, socket, &message,
			       MSG_CMSG_CLOEXEC | MSG_TRUNC);
	bool as_announced;

	*fds = MESSAGE_NO_FDS;
	if (length < 0)
		return (int)length;
	as_announced = unpack_fds(&message, filled, fds);
	if (as_announced && (size_t)length == sizeof(filled) + size)
		return 0;
	message_fds_close(fds);
	if (!length)
		return -EPIPE;
	return message.msg_flags & MSG_CTRUNC ? -EMFILE : -EPROTO;
}

void message_fds_close(struct message_fds *fds)
{
	for (int i = 0; i < MESSAGE_MAX_FDS; i++)
		if (fds->fd[i] >= 0)
			syscall(SYS_close, fds->fd[i]);
	*fds = MESSAGE_NO_FDS;
}
