#include "daemon/roce/socket.h"

#include <errno.h>
#include <netinet/udp.h>
#include <unistd.h>

#include "base/log.h"

/* A fabric that has just ended may hold the port a moment longer. */
#define BIND_ATTEMPTS 50
#define BIND_PAUSE_US 10000
/* Programs send with the adapter's lock held. */
#define SEND_PATIENCE_US 20000

static const struct socket_option {
	/* AF_UNSPEC for both. */
	int family;
	int level;
	int name;
	int value;
} socket_options[] = {
	/* The system cuts these two to its own limits. */
	{ AF_UNSPEC, SOL_SOCKET, SO_RCVBUF, 4 * MIB },
	{ AF_UNSPEC, SOL_SOCKET, SO_SNDBUF, 512 * KIB },
	{ AF_UNSPEC, SOL_UDP, UDP_GRO, 1 },
	/* On an unconnected socket this makes the IP ID predictable. */
	{ AF_INET, SOL_IP, IP_MTU_DISCOVER, IP_PMTUDISC_PROBE },
	{ AF_INET, SOL_IP, IP_RECVTOS, 1 },
	{ AF_INET, SOL_IP, IP_RECVTTL, 1 },
	{ AF_INET6, SOL_IPV6, IPV6_V6ONLY, 1 },
	{ AF_INET6, SOL_IPV6, IPV6_DONTFRAG, 1 },
	{ AF_INET6, SOL_IPV6, IPV6_RECVTCLASS, 1 },
	{ AF_INET6, SOL_IPV6, IPV6_RECVHOPLIMIT, 1 },
	/* Adapters and rxe send no UDP checksum. */
	{ AF_INET6, SOL_UDP, UDP_NO_CHECK6_RX, 1 },
};

static bool configure(int fd, int family)
{
	const struct timeval sending = { .tv_usec = SEND_PATIENCE_US };
	const struct timeval receiving = { .tv_sec = 1 };

	for (size_t i = 0; i < ARRAY_SIZE(socket_options); i++) {
		const struct socket_option *option = &socket_options[i];

		if ((option->family == AF_UNSPEC || option->family == family) &&
		    setsockopt(fd, option->level, option->name, &option->value,
			       sizeof(option->value)))
			return false;
	}
	return !setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &sending,
			   sizeof(sending)) &&
	       !setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &receiving,
			   sizeof(receiving));
}

static bool bind_patiently(int fd, const union ip_address *address,
			   socklen_t size)
{
	for (int i = 1; bind(fd, &address->any, size); i++) {
		if (errno != EADDRINUSE || i == BIND_ATTEMPTS)
			return false;
		usleep(BIND_PAUSE_US);
	}
	return true;
}

int roce_socket_open(const struct roce_settings *settings)
{
	struct ip_address_text name = ip_address_format(&settings->address);
	union ip_address address;
	socklen_t size =
		ip_address_from_gid(&settings->address, ROCE_UDP_PORT,
				    settings->interface_index, &address);
	int fd = socket(address.any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	int err;

	if (fd >= 0 && configure(fd, address.any.sa_family) &&
	    bind_patiently(fd, &address, size))
		return fd;
	err = errno;
	if (fd >= 0)
		close(fd);
	if (err == EADDRINUSE)
		return refuse(-EBUSY,
			      "UDP port %d on %s is in use, perhaps by another "
			      "fabric or by the rdma_rxe module",
			      ROCE_UDP_PORT, name.text);
	return refuse(-err, "cannot open UDP port %d on %s: %s", ROCE_UDP_PORT,
		      name.text, strerror(err));
}

static void read_control(const struct cmsghdr *header,
			 struct datagram *datagram)
{
	int level = header->cmsg_level, type = header->cmsg_type;
	int value = *CMSG_DATA(header);

	if (header->cmsg_len == CMSG_LEN(sizeof(value)))
		memcpy(&value, CMSG_DATA(header), sizeof(value));
	if (level == SOL_UDP)
		datagram->packet_size = value;
	else if (type == (level == SOL_IP ? IP_TOS : IPV6_TCLASS))
		datagram->fields.traffic_class = value;
	else
		datagram->fields.hop_limit = value;
}

unsigned int roce_socket_receive(int fd, struct inbox *inbox, bool waits)
{
	int count;

	for (int i = 0; i < INBOX_DATAGRAMS; i++) {
		struct inbox_slot *slot = &inbox->slots[i];

		slot->piece =
			(struct iovec){ slot->bytes, sizeof(slot->bytes) };
		inbox->messages[i].msg_hdr = (struct msghdr){
			.msg_name = &slot->sender,
			.msg_namelen = sizeof(slot->sender),
			.msg_iov = &slot->piece,
			.msg_iovlen = 1,
			.msg_control = slot->control,
			.msg_controllen = sizeof(slot->control),
		};
	}
	count = recvmmsg(fd, inbox->messages, INBOX_DATAGRAMS,
			 waits ? MSG_WAITFORONE : MSG_DONTWAIT, NULL);
	for (int i = 0; i < count; i++) {
		struct msghdr *message = &inbox->messages[i].msg_hdr;
		const struct inbox_slot *slot = &inbox->slots[i];

		inbox->datagrams[i] = (struct datagram){
			.fields = { .source = ip_address_gid(&slot->sender.any),
				    .type = GID_TYPE_ROCE_V2 },
			.source_port = ip_address_port(&slot->sender),
			.packet_size = inbox->messages[i].msg_len,
			.size = inbox->messages[i].msg_len,
			.bytes = slot->bytes,
		};
		for (struct cmsghdr *header = CMSG_FIRSTHDR(message); header;
		     header = CMSG_NXTHDR(message, header))
			read_control(header, &inbox->datagrams[i]);
	}
	return MAX(count, 0);
}
