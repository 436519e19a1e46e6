/* RDMA netlink. Each piece is a datagram. */
#include <linux/netlink.h>
#include <rdma/rdma_netlink.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "command.h"

static int open_socket(unsigned int unit)
{
	int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_NONBLOCK, NETLINK_RDMA);
	socklen_t size = sizeof(int);
	int protocol;

	/* The socket that stands in for softhca's is of another protocol. */
	require(!syscall(SYS_getsockopt, fd, SOL_SOCKET, SO_PROTOCOL, &protocol,
			 &size) &&
		protocol != NETLINK_RDMA);
	return fd;
}

static bool step(int fd, struct input *input)
{
	struct input piece = take_piece(input);
	void *bytes = input_copy(&piece);
	bool accepted = write(fd, bytes, piece.size) > 0;
	struct {
		struct nlmsghdr header;
		int error;
	} reply;

	free(bytes);
	while (read(fd, &reply, sizeof(reply)) > 0)
		accepted &=
			reply.header.nlmsg_type != NLMSG_ERROR || !reply.error;
	return accepted;
}

static void seed_request(uint16_t command, uint16_t flags)
{
	const struct {
		struct nlmsghdr header;
		struct {
			struct nlattr header;
			uint32_t value;
		} numbers[2];
		struct nlattr type_header;
		char type[8];
	} request = {
		{ sizeof(request), RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command),
		  NLM_F_REQUEST | NLM_F_ACK | flags },
		{ { { 8, RDMA_NLDEV_ATTR_DEV_INDEX }, 0 },
		  { { 8, command == RDMA_NLDEV_CMD_GET_CHARDEV
				 ? RDMA_NLDEV_ATTR_UNSPEC
				 : RDMA_NLDEV_ATTR_PORT_INDEX },
		    1 } },
		{ 12, RDMA_NLDEV_ATTR_CHARDEV_TYPE },
		"uverbs",
	};

	seed_begin(PART_NETLINK, 0);
	seed_add_piece(&request, sizeof(request));
	seed_end("netlink", true);
}

static void make_seeds(void)
{
	static const uint16_t gets[] = {
		RDMA_NLDEV_CMD_GET,
		RDMA_NLDEV_CMD_PORT_GET,
		RDMA_NLDEV_CMD_GET_CHARDEV,
		RDMA_NLDEV_CMD_SYS_GET,
		RDMA_NLDEV_CMD_RES_GET,
		RDMA_NLDEV_CMD_STAT_GET,
		RDMA_NLDEV_CMD_STAT_GET_STATUS,
	};
	static const uint16_t dumps[] = {
		RDMA_NLDEV_CMD_GET,	   RDMA_NLDEV_CMD_PORT_GET,
		RDMA_NLDEV_CMD_RES_QP_GET, RDMA_NLDEV_CMD_RES_CTX_GET,
		RDMA_NLDEV_CMD_RES_CQ_GET, RDMA_NLDEV_CMD_RES_MR_GET,
		RDMA_NLDEV_CMD_RES_PD_GET, RDMA_NLDEV_CMD_RES_SRQ_GET,
	};

	for (size_t i = 0; i < ARRAY_SIZE(gets); i++)
		seed_request(gets[i], 0);
	for (size_t i = 0; i < ARRAY_SIZE(dumps); i++)
		seed_request(dumps[i], NLM_F_DUMP);
}

const struct part netlink_part = { open_socket, step, make_seeds };
