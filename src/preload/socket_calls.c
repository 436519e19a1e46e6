/*
 * Sending and receiving on RDMA netlink, whose other calls Linux serves, and
 * sending datagrams to simulated hosts.
 */

#include <pthread.h>

#include "kernel/netlink/socket.h"
#include "preload/datagram_calls.h"
#include "preload/descriptors.h"
#include "preload/interpose.h"

/* The RDMA netlink socket behind `fd` with a new reference, or NULL. */
static inline struct file *netlink_get(int fd)
{
	struct file *file = descriptor_get(fd);

	if (likely(!file) || netlink_owns(file))
		return file;
	descriptor_put(file);
	return NULL;
}

static void put_socket(void *file)
{
	descriptor_put(file);
}

/* These two drop the caller's reference, also when the thread is cancelled. */
static APART ssize_t send_message(struct file *file, int fd,
				  const struct msghdr *message, int flags)
{
	int saved_errno = errno;
	ssize_t result = netlink_send(file, fd, message, flags);

	descriptor_put(file);
	errno = saved_errno;
	return libc_result((int)result);
}

static APART ssize_t receive_message(struct file *file, int fd,
				     struct msghdr *message, int flags)
{
	int saved_errno = errno;
	ssize_t result;

	pthread_cleanup_push(put_socket, file);
	result = netlink_receive(file, fd, message, flags);
	pthread_cleanup_pop(true);
	errno = saved_errno;
	return libc_result((int)result);
}

static APART ssize_t receive_bytes(struct file *file, int fd, void *data,
				   size_t size, int flags, void *address,
				   socklen_t *address_size)
{
	struct iovec piece = { data, size };
	struct msghdr message = { .msg_iov = &piece, .msg_iovlen = 1 };
	ssize_t result;

	if (address && address_size) {
		message.msg_name = address;
		message.msg_namelen = *address_size;
	}
	result = receive_message(file, fd, &message, flags);
	if (address && address_size)
		*address_size = message.msg_namelen;
	return result;
}

WRAP(ssize_t, sendmsg, int fd, const struct msghdr *message, int flags)
{
	struct file *file = netlink_get(fd);
	struct sourced_message sourced;

	if (file)
		return send_message(file, fd, message, flags);
	if (datagram_add_source(fd, message, &sourced))
		message = &sourced.message;
	return NEXT(sendmsg)(fd, message, flags);
}

WRAP(ssize_t, sendto, int fd, const void *data, size_t size, int flags,
     const void *address, socklen_t address_size)
{
	struct iovec piece = { (void *)data, size };
	const struct msghdr message = { .msg_name = (void *)address,
					.msg_namelen = address_size,
					.msg_iov = &piece,
					.msg_iovlen = 1 };
	struct file *file = netlink_get(fd);
	struct sourced_message sourced;

	if (file)
		return send_message(file, fd, &message, flags);
	if (datagram_add_source(fd, &message, &sourced))
		return NEXT(sendmsg)(fd, &sourced.message, flags);
	return NEXT(sendto)(fd, data, size, flags, address, address_size);
}

WRAP(ssize_t, send, int fd, const void *data, size_t size, int flags)
{
	return descriptor_is_listed(fd)
		       ? wrap_sendto(fd, data, size, flags, NULL, 0)
		       : NEXT(send)(fd, data, size, flags);
}

WRAP(ssize_t, recvmsg, int fd, struct msghdr *message, int flags)
{
	struct file *file = netlink_get(fd);

	return file ? receive_message(file, fd, message, flags)
		    : NEXT(recvmsg)(fd, message, flags);
}

WRAP(ssize_t, recvfrom, int fd, void *data, size_t size, int flags,
     void *address, socklen_t *address_size)
{
	struct file *file = netlink_get(fd);

	return file ? receive_bytes(file, fd, data, size, flags, address,
				    address_size)
		    : NEXT(recvfrom)(fd, data, size, flags, address,
				     address_size);
}

WRAP(ssize_t, recv, int fd, void *data, size_t size, int flags)
{
	struct file *file = netlink_get(fd);

	return file ? receive_bytes(file, fd, data, size, flags, NULL, NULL)
		    : NEXT(recv)(fd, data, size, flags);
}

/* What _FORTIFY_SOURCE makes of those two. libc's own report an overflow. */
WRAP(ssize_t, __recvfrom_chk, int fd, void *data, size_t size, size_t room,
     int flags, void *address, socklen_t *address_size)
{
	if (size <= room && descriptor_is_listed(fd))
		return wrap_recvfrom(fd, data, size, flags, address,
				     address_size);
	return NEXT(__recvfrom_chk)(fd, data, size, room, flags, address,
				    address_size);
}

WRAP(ssize_t, __recv_chk, int fd, void *data, size_t size, size_t room,
     int flags)
{
	if (size <= room && descriptor_is_listed(fd))
		return wrap_recv(fd, data, size, flags);
	return NEXT(__recv_chk)(fd, data, size, room, flags);
}
