/*
 * An RDMA netlink socket, used without a library.
 *
 * cases: listed
 * fabric: private
 * variants: default sanitize
 */
#include <linux/netlink.h>
#include <rdma/rdma_netlink.h>
#include <sys/socket.h>

#include "../verbs/harness.h"

#define COMMAND(name) RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, RDMA_NLDEV_CMD_##name)
#define ATTRIBUTES 4

struct message {
	struct nlmsghdr header;
	struct {
		struct nlattr header;
		uint32_t value;
	} attributes[ATTRIBUTES];
};

static union {
	struct {
		struct nlmsghdr header;
		int error;
	};
	uint8_t bytes[4096];
} reply;

static int open_socket(void)
{
	int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_NONBLOCK, NETLINK_RDMA);

	assert_true(fd >= 0);
	return fd;
}

static struct message message_of(uint16_t type, uint16_t flags)
{
	return (struct message){ { NLMSG_HDRLEN, type, NLM_F_REQUEST | flags,
				   7 } };
}

static void add(struct message *message, uint16_t type, uint32_t value)
{
	size_t size = sizeof(message->attributes[0]);
	size_t index = (message->header.nlmsg_len - NLMSG_HDRLEN) / size;

	message->attributes[index].header = (struct nlattr){ size, type };
	message->attributes[index].value = value;
	message->header.nlmsg_len += size;
}

static void ask(int fd, struct message message)
{
	assert_int_equal(write(fd, &message, message.header.nlmsg_len),
			 message.header.nlmsg_len);
}

static uint16_t next_reply(int fd)
{
	ssize_t length = read(fd, &reply, sizeof(reply));

	assert_int_equal(length, reply.header.nlmsg_len);
	assert_int_equal(reply.header.nlmsg_seq, 7);
	return reply.header.nlmsg_type;
}

static void expect_error(int fd, struct message message, int error)
{
	ask(fd, message);
	assert_int_equal(next_reply(fd), NLMSG_ERROR);
	assert_int_equal(reply.error, -error);
}

static void readable_while_replies_wait(void)
{
	int before = count_descriptors(), fd = open_socket();

	assert_false(readable_within(fd, 0));
	ask(fd, message_of(COMMAND(GET), NLM_F_DUMP));
	assert_true(recv(fd, NULL, 0, MSG_PEEK | MSG_TRUNC) > NLMSG_HDRLEN);
	for (int device = 0; device < 2; device++) {
		assert_int_equal(next_reply(fd), COMMAND(GET));
		assert_true(readable_within(fd, 0));
	}
	assert_int_equal(next_reply(fd), NLMSG_DONE);
	assert_false(readable_within(fd, 0));
	assert_int_equal(recv(fd, &reply, sizeof(reply), 0), -1);
	assert_int_equal(errno, EAGAIN);
	close(fd);
	assert_int_equal(count_descriptors(), before);
}

static void errors_are_those_of_linux(void)
{
	struct message message = message_of(COMMAND(GET), 0);
	int fd = open_socket();

	expect_error(fd, message, EINVAL);
	add(&message, RDMA_NLDEV_ATTR_DEV_INDEX, 2);
	expect_error(fd, message, EINVAL);
	expect_error(fd, message_of(COMMAND(DELLINK), 0), EPERM);
	expect_error(fd, message_of(RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, 999), 0),
		     EINVAL);
	message = message_of(COMMAND(RES_PD_GET), 0);
	add(&message, RDMA_NLDEV_ATTR_DEV_INDEX, 0);
	add(&message, RDMA_NLDEV_ATTR_RES_PDN, 12345);
	expect_error(fd, message, ENOENT);
}

static void unread_replies_are_bounded(void)
{
	struct message message = message_of(COMMAND(GET), NLM_F_DUMP);
	int fd = open_socket(), sent = 0;

	while (send(fd, &message, NLMSG_HDRLEN, 0) > 0)
		assert_true(++sent < 10000);
	assert_int_equal(errno, ENOBUFS);
	while (recv(fd, &reply, sizeof(reply), 0) > 0)
		sent -= reply.header.nlmsg_type == NLMSG_DONE;
	assert_int_equal(sent, 0);
}

/* Each ends in an acknowledgement, an error or the end of a dump. */
static void any_request_is_answered(void)
{
	static const uint16_t types[] = {
		RDMA_NLDEV_ATTR_PORT_INDEX,   RDMA_NLDEV_ATTR_RES_LQPN,
		RDMA_NLDEV_ATTR_RES_PDN,      RDMA_NLDEV_ATTR_RES_CM_IDN,
		RDMA_NLDEV_ATTR_CHARDEV_TYPE, RDMA_NLDEV_ATTR_STAT_RES,
		RDMA_NLDEV_ATTR_STAT_MODE,    UINT16_MAX,
	};
	int fd = open_socket();
	uint64_t seed = 1;

	end_create();
	for (int i = 0; i < 3000; i++) {
		struct message message = message_of(
			COMMAND(GET) +
				next_random(&seed) % (RDMA_NLDEV_NUM_OPS + 1),
			NLM_F_ACK | (i % 2 ? NLM_F_DUMP : 0));

		add(&message, RDMA_NLDEV_ATTR_DEV_INDEX,
		    next_random(&seed) % 3);
		for (uint64_t n = next_random(&seed) % ATTRIBUTES; n; n--)
			add(&message,
			    types[next_random(&seed) % ARRAY_SIZE(types)],
			    next_random(&seed) % 3);
		if (i % 3 == 0)
			message.attributes[next_random(&seed) % ATTRIBUTES]
				.header.nla_len = next_random(&seed) % 40;
		ask(fd, message);
		while (next_reply(fd) >= NLMSG_MIN_TYPE)
			;
		assert_false(readable_within(fd, 0));
	}
}

const struct test_case cases[] = {
	CASE(readable_while_replies_wait, IB_ONLY),
	CASE(errors_are_those_of_linux, IB_ONLY),
	CASE(unread_replies_are_bounded, IB_ONLY),
	CASE(any_request_is_answered, RC | IB_ONLY),
	END_OF_CASES,
};
