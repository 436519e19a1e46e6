/*
 * The source of UDP datagrams between simulated hosts. Linux would choose
 * 127.0.0.1, which to every host means itself. Datagram rsockets give rdma_cm
 * both ends' UDP addresses, so those must be the hosts' own.
 */
#include "preload/datagram_calls.h"

#include <string.h>

#include "kernel/ucma/network.h"
#include "preload/host_calls.h"
#include "preload/interpose.h"

/*
 * If `fd` is a UDP socket with no address yet, and `dest` a simulated host,
 * give the socket's port number and the address that it should have.
 */
static bool choose_source(int fd, const void *dest, socklen_t dest_size,
			  struct sockaddr_in *source)
{
	socklen_t size = sizeof(*source), protocol_size = sizeof(int);
	struct address_owner owner;
	struct sockaddr_in to;
	uint32_t port;
	struct gid ip;
	int protocol;

	if (!dest || dest_size < sizeof(to))
		return false;
	memcpy(&to, dest, sizeof(to));
	if (to.sin_family != AF_INET || !find_owner(&to.sin_addr, &owner) ||
	    getsockname(fd, (struct sockaddr *)source, &size) ||
	    source->sin_family != AF_INET || source->sin_addr.s_addr ||
	    getsockopt(fd, SOL_SOCKET, SO_PROTOCOL, &protocol,
		       &protocol_size) ||
	    protocol != IPPROTO_UDP)
		return false;
	ip = gid_from_ipv4(ntohl(to.sin_addr.s_addr));
	port = network_find(&ip);
	if (port != FABRIC_NONE)
		port = network_port_towards(port);
	if (port == FABRIC_NONE)
		return false;
	ip = network_address(port, &ip);
	source->sin_addr.s_addr = htonl(gid_ipv4(&ip));
	return true;
}

bool datagram_add_source(int fd, const struct msghdr *message,
			 struct sourced_message *sourced)
{
	struct in_pktinfo info = { 0 };
	struct sockaddr_in source = { 0 };
	struct cmsghdr *header;

	if (!message || message->msg_controllen ||
	    !choose_source(fd, message->msg_name, message->msg_namelen,
			   &source))
		return false;
	info.ipi_spec_dst = source.sin_addr;
	*sourced = (struct sourced_message){ .message = *message };
	sourced->message.msg_control = sourced->control;
	sourced->message.msg_controllen = sizeof(sourced->control);
	header = (struct cmsghdr *)sourced->control;
	header->cmsg_level = IPPROTO_IP;
	header->cmsg_type = IP_PKTINFO;
	header->cmsg_len = CMSG_LEN(sizeof(info));
	memcpy(CMSG_DATA(header), &info, sizeof(info));
	return true;
}

WRAP(int, connect, int fd, const void *address, socklen_t size)
{
	struct sockaddr_in source = { 0 };

	/* A socket that has a port number cannot be bound again. */
	if (choose_source(fd, address, size, &source) && !source.sin_port &&
	    bind(fd, (struct sockaddr *)&source, sizeof(source)))
		return -1;
	return NEXT(connect)(fd, address, size);
}
