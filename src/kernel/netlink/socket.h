/* NETLINK_RDMA sockets. Errors are -errno, and any thread may call these. */
#pragma once

#include <sys/socket.h>

#include "kernel/file.h"

/* `type` is as for socket(2). Returns a descriptor that is in `table`. */
int netlink_open(int type, const struct file_table *table);
bool netlink_owns(const struct file *file);

/* `fd` is a descriptor of `file`. Receiving may block, and be cancelled. */
ssize_t netlink_send(struct file *file, int fd, const struct msghdr *message,
		     int flags);
ssize_t netlink_receive(struct file *file, int fd, struct msghdr *message,
			int flags);
