/*
 * The real descriptor is a NETLINK_ROUTE socket, so that bind(), port ids,
 * options, timeouts and poll() are Linux's own. Requests never reach it.
 * Replies wait in memory, and meanwhile one token makes the descriptor
 * readable: Linux's acknowledgement of a message that does nothing.
 */
#include "kernel/netlink/socket.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "kernel/netlink/nldev.h"

/* What Linux's default buffers allow. */
#define REQUEST_MAX (208 * KIB)
#define UNREAD_MAX (208 * KIB)

struct netlink_socket {
	struct file file;
	const struct file_table *table;
	/* Covers the rest. Never held while waiting for a reply. */
	pthread_mutex_t lock;
	/* The descriptor seen last, for read() and write(). */
	int fd;
	uint32_t port_id;
	bool has_token;
	struct replies replies;
	/* How many of their bytes have been received. */
	size_t taken;
};

static const struct sockaddr_nl kernel_address = { .nl_family = AF_NETLINK };

static struct netlink_socket *socket_of(struct file *file)
{
	return container_of(file, struct netlink_socket, file);
}

/* As on Linux, the first request binds a socket that is not bound. */
static int learn_port_id(struct netlink_socket *socket)
{
	struct sockaddr_nl own = { 0 };
	socklen_t size = sizeof(own);

	if (socket->port_id)
		return 0;
	if (getsockname(socket->fd, (struct sockaddr *)&own, &size))
		return -errno;
	if (!own.nl_pid &&
	    (bind(socket->fd, (const struct sockaddr *)&kernel_address, size) ||
	     getsockname(socket->fd, (struct sockaddr *)&own, &size)))
		return -errno;
	socket->port_id = own.nl_pid;
	return 0;
}

static void place_token(struct netlink_socket *socket)
{
	const struct nlmsghdr nothing = { NLMSG_HDRLEN, NLMSG_NOOP,
					  NLM_F_REQUEST | NLM_F_ACK };

	if (socket->replies.length && !socket->has_token)
		socket->has_token =
			syscall(SYS_sendto, socket->fd, &nothing,
				sizeof(nothing), MSG_DONTWAIT, &kernel_address,
				sizeof(kernel_address)) > 0;
}

/* Also takes a routing event, should the program have joined a group. */
static void remove_token(struct netlink_socket *socket)
{
	syscall(SYS_recvfrom, socket->fd, NULL, 0, MSG_DONTWAIT, NULL, NULL);
	socket->has_token = false;
}

static int check_destination(const struct msghdr *message)
{
	const struct sockaddr_nl *address = message->msg_name;

	if (!address || !message->msg_namelen)
		return 0;
	if (message->msg_namelen < sizeof(*address) ||
	    address->nl_family != AF_NETLINK)
		return -EINVAL;
	return address->nl_pid || address->nl_groups ? -EPERM : 0;
}

static int check_pieces(const struct msghdr *message)
{
	if (!message || (message->msg_iovlen && !message->msg_iov))
		return -EFAULT;
	if (message->msg_iovlen > UIO_MAXIOV)
		return -EMSGSIZE;
	for (size_t i = 0; i < message->msg_iovlen; i++)
		if (message->msg_iov[i].iov_len &&
		    !message->msg_iov[i].iov_base)
			return -EFAULT;
	return 0;
}

/* Returns the length, and in `bytes` a copy for the caller to free. */
static ssize_t gather(const struct msghdr *message, uint8_t **bytes)
{
	const struct iovec *pieces = message->msg_iov;
	size_t length = 0;
	uint8_t *end;

	for (size_t i = 0; i < message->msg_iovlen; i++)
		length += MIN(pieces[i].iov_len, REQUEST_MAX + 1);
	if (!length)
		return -ENODATA;
	if (length > REQUEST_MAX)
		return -EMSGSIZE;
	end = *bytes = malloc(length);
	if (!end)
		return -ENOMEM;
	for (size_t i = 0; i < message->msg_iovlen; i++)
		if (pieces[i].iov_len)
			end = mempcpy(end, pieces[i].iov_base,
				      pieces[i].iov_len);
	return (ssize_t)length;
}

static int serve(struct netlink_socket *socket, const uint8_t *bytes,
		 size_t length)
{
	int err = learn_port_id(socket);

	for (size_t at = 0; !err && at + NLMSG_HDRLEN <= length;) {
		const struct nlmsghdr *request = (const void *)(bytes + at);

		if (request->nlmsg_len < NLMSG_HDRLEN ||
		    request->nlmsg_len > length - at)
			break;
		if (socket->replies.length - socket->taken > UNREAD_MAX)
			err = -ENOBUFS;
		else
			err = nldev_serve(request, socket->port_id,
					  &socket->replies);
		at += NLMSG_ALIGN(request->nlmsg_len);
	}
	place_token(socket);
	return err;
}

ssize_t netlink_send(struct file *file, int fd, const struct msghdr *message,
		     int flags)
{
	struct netlink_socket *socket = socket_of(file);
	int err = flags & MSG_OOB ? -EOPNOTSUPP : check_pieces(message);
	int cancellation;
	uint8_t *bytes = NULL;
	ssize_t length;

	if (!err)
		err = check_destination(message);
	length = err ? err : gather(message, &bytes);
	if (length < 0)
		return length;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
	pthread_mutex_lock(&socket->lock);
	store_relaxed(&socket->fd, fd);
	err = serve(socket, bytes, length);
	pthread_mutex_unlock(&socket->lock);
	pthread_setcancelstate(cancellation, NULL);
	free(bytes);
	return err ? err : length;
}

/* Each message is a datagram. */
static ssize_t deliver(struct netlink_socket *socket, struct msghdr *message,
		       int flags)
{
	const uint8_t *bytes = socket->replies.bytes + socket->taken;
	size_t length = ((const struct nlmsghdr *)bytes)->nlmsg_len;
	size_t copied = 0;

	for (size_t i = 0; i < message->msg_iovlen; i++) {
		const struct iovec *piece = &message->msg_iov[i];
		size_t size = MIN(piece->iov_len, length - copied);

		if (size)
			memcpy(piece->iov_base, bytes + copied, size);
		copied += size;
	}
	if (message->msg_name) {
		memcpy(message->msg_name, &kernel_address,
		       MIN(message->msg_namelen, sizeof(kernel_address)));
		message->msg_namelen = sizeof(kernel_address);
	}
	message->msg_controllen = 0;
	message->msg_flags = copied < length ? MSG_TRUNC : 0;
	if (!(flags & MSG_PEEK))
		socket->taken += length;
	return (ssize_t)(flags & MSG_TRUNC ? length : copied);
}

/* Returns -EAGAIN when no reply waits. */
static ssize_t take(struct netlink_socket *socket, int fd,
		    struct msghdr *message, int flags)
{
	ssize_t result = -EAGAIN;

	pthread_mutex_lock(&socket->lock);
	store_relaxed(&socket->fd, fd);
	if (socket->taken < socket->replies.length)
		result = deliver(socket, message, flags);
	if (socket->taken == socket->replies.length) {
		socket->taken = socket->replies.length = 0;
		remove_token(socket);
	}
	pthread_mutex_unlock(&socket->lock);
	return result;
}

ssize_t netlink_receive(struct file *file, int fd, struct msghdr *message,
			int flags)
{
	ssize_t result = flags & MSG_OOB ? -EOPNOTSUPP : check_pieces(message);
	char byte;
	struct mmsghdr token = { .msg_hdr = {
					 .msg_iov = &(struct iovec){ &byte, 1 },
					 .msg_iovlen = 1,
				 } };

	if (result)
		return result;
	/* No wrapper hides recvmmsg(), and it is a cancellation point. */
	while ((result = take(socket_of(file), fd, message, flags)) == -EAGAIN)
		if (recvmmsg(fd, &token, 1, MSG_PEEK | (flags & MSG_DONTWAIT),
			     NULL) < 0)
			return -errno;
	return result;
}

/* The descriptor seen last, if it still stands for `file`. */
static int find_descriptor(struct file *file)
{
	int fd = load_relaxed(&socket_of(file)->fd);
	struct file *found = socket_of(file)->table->get(fd);

	if (found)
		file_put(found);
	return found == file ? fd : -ENOTCONN;
}

static ssize_t socket_read(struct file *file, void *data, size_t size)
{
	struct msghdr message = { .msg_iov = &(struct iovec){ data, size },
				  .msg_iovlen = 1 };
	int fd = find_descriptor(file);

	return fd < 0 ? fd : netlink_receive(file, fd, &message, 0);
}

static ssize_t socket_write(struct file *file, const void *data, size_t size)
{
	struct msghdr message = {
		.msg_iov = &(struct iovec){ (void *)data, size },
		.msg_iovlen = 1,
	};
	int fd = find_descriptor(file);

	return fd < 0 ? fd : netlink_send(file, fd, &message, 0);
}

static void socket_release(struct file *file)
{
	free(socket_of(file)->replies.bytes);
	free(socket_of(file));
}

static const struct file_ops socket_ops = {
	.read = socket_read,
	.write = socket_write,
	.release = socket_release,
};

bool netlink_owns(const struct file *file)
{
	return file->ops == &socket_ops;
}

int netlink_open(int type, const struct file_table *table)
{
	struct netlink_socket *socket;
	int fd, err;

	if (!fabric_attachment())
		return -EPROTONOSUPPORT;
	socket = malloc(sizeof(*socket));
	if (!socket)
		return -ENOMEM;
	fd = (int)syscall(SYS_socket, AF_NETLINK, type, NETLINK_ROUTE);
	*socket = (struct netlink_socket){
		.file = { .ops = &socket_ops, .references = 1 },
		.table = table,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.fd = fd,
	};
	err = fd < 0 ? -errno : table->install(fd, &socket->file);
	if (err && fd >= 0)
		syscall(SYS_close, fd);
	file_put(&socket->file);
	return err ? err : fd;
}
