/* The framing of requests, and the table of commands. */
#include "kernel/netlink/nldev.h"

#include <errno.h>
#include <stdio.h>

enum command_flag {
	DUMPS = 1 << 0,
	NEEDS_DEVICE = 1 << 1,
	/* Unless it is a dump. */
	NEEDS_PORT = 1 << 2,
	/* A dump takes the devices in turn. */
	DUMPS_DEVICES = 1 << 3,
};

/* Linux wants CAP_NET_ADMIN for these. */
static int refuse_unprivileged(struct nldev_call *call)
{
	return -EPERM;
}

#define COMMAND(name, ...) [RDMA_NLDEV_CMD_##name] = { __VA_ARGS__ }
#define RESOURCE(name)                                                         \
	COMMAND(RES_##name##_GET, nldev_get_resources, DUMPS | NEEDS_DEVICE)
#define PRIVILEGED(name) COMMAND(name, refuse_unprivileged, DUMPS)

static const struct command {
	int (*handle)(struct nldev_call *call);
	unsigned int flags;
} commands[RDMA_NLDEV_NUM_OPS] = {
	COMMAND(GET, nldev_get_device, DUMPS | DUMPS_DEVICES | NEEDS_DEVICE),
	COMMAND(PORT_GET, nldev_get_port, DUMPS | NEEDS_DEVICE | NEEDS_PORT),
	COMMAND(GET_CHARDEV, nldev_get_chardev, 0),
	COMMAND(SYS_GET, nldev_get_system, 0),
	COMMAND(RES_GET, nldev_count_resources,
		DUMPS | DUMPS_DEVICES | NEEDS_DEVICE),
	COMMAND(STAT_GET, nldev_get_statistics, DUMPS | NEEDS_DEVICE),
	COMMAND(STAT_GET_STATUS, nldev_get_counter_names,
		NEEDS_DEVICE | NEEDS_PORT),
	RESOURCE(CM_ID),
	RESOURCE(CQ),
	RESOURCE(CTX),
	RESOURCE(MR),
	RESOURCE(PD),
	RESOURCE(QP),
	RESOURCE(SRQ),
	PRIVILEGED(SET),
	PRIVILEGED(NEWLINK),
	PRIVILEGED(DELLINK),
	PRIVILEGED(SYS_SET),
	PRIVILEGED(STAT_SET),
	PRIVILEGED(STAT_DEL),
	PRIVILEGED(RES_CQ_GET_RAW),
	PRIVILEGED(RES_MR_GET_RAW),
	PRIVILEGED(RES_QP_GET_RAW),
};

bool nldev_get_u32(const struct nldev_call *call, uint16_t type,
		   uint32_t *value)
{
	const struct nlattr *attribute = call->attributes[type];

	if (!attribute || attribute->nla_len < NLA_HDRLEN + sizeof(*value))
		return false;
	memcpy(value, attribute + 1, sizeof(*value));
	return true;
}

static void begin(const struct nldev_call *call, uint16_t type, uint16_t flags)
{
	reply_begin(call->replies,
		    (struct nlmsghdr){ .nlmsg_type = type,
				       .nlmsg_flags = flags,
				       .nlmsg_seq = call->request->nlmsg_seq,
				       .nlmsg_pid = call->port_id });
}

void nldev_begin_bare(const struct nldev_call *call)
{
	begin(call, call->request->nlmsg_type, call->dump ? NLM_F_MULTI : 0);
}

void nldev_begin(const struct nldev_call *call)
{
	char name[DEVICE_NAME_SIZE + 1];

	snprintf(name, sizeof(name), "%.*s", DEVICE_NAME_SIZE,
		 call->adapter->device);
	nldev_begin_bare(call);
	reply_put_u32(call->replies, NLDEV(DEV_INDEX), call->device);
	reply_put_text(call->replies, NLDEV(DEV_NAME), name);
}

/* Like Linux, it passes over unknown attributes and a broken tail. */
static void find_attributes(struct nldev_call *call)
{
	const uint8_t *bytes = (const uint8_t *)call->request;
	size_t length = call->request->nlmsg_len;

	for (size_t at = NLMSG_HDRLEN; at + NLA_HDRLEN <= length;) {
		const struct nlattr *attribute = (const void *)(bytes + at);
		uint16_t type = attribute->nla_type & NLA_TYPE_MASK;

		if (attribute->nla_len < NLA_HDRLEN ||
		    attribute->nla_len > length - at)
			return;
		if (type < RDMA_NLDEV_ATTR_MAX)
			call->attributes[type] = attribute;
		at += NLA_ALIGN(attribute->nla_len);
	}
}

static bool select_device(struct nldev_call *call, uint32_t index)
{
	const struct fabric *fabric = call->attachment->fabric;
	const struct host *host = call->attachment->host;

	call->device = index;
	call->adapter = fabric_host_device(fabric, host, index);
	if (!call->adapter)
		return false;
	call->port = node_port(call->adapter, NLDEV_PORT);
	return fabric_port(fabric, call->port);
}

static int run(struct nldev_call *call, const struct command *command)
{
	uint32_t index, port;
	int err = 0;

	if (call->dump && (command->flags & DUMPS_DEVICES)) {
		for (index = 0; !err && select_device(call, index); index++)
			err = command->handle(call);
		return err;
	}
	if (call->attributes[NLDEV(DEV_INDEX)] &&
	    (!nldev_get_u32(call, NLDEV(DEV_INDEX), &index) ||
	     !select_device(call, index)))
		return -EINVAL;
	call->names_port = call->attributes[NLDEV(PORT_INDEX)];
	if (call->names_port &&
	    (!nldev_get_u32(call, NLDEV(PORT_INDEX), &port) ||
	     port != NLDEV_PORT || !call->adapter))
		return -EINVAL;
	if (((command->flags & NEEDS_DEVICE) && !call->adapter) ||
	    ((command->flags & NEEDS_PORT) && !call->dump && !call->names_port))
		return -EINVAL;
	return command->handle(call);
}

static int dispatch(struct nldev_call *call)
{
	const struct nlmsghdr *request = call->request;
	unsigned int operation = RDMA_NL_GET_OP(request->nlmsg_type);
	bool dump = request->nlmsg_flags & NLM_F_DUMP;
	const struct command *command;

	if (!(request->nlmsg_flags & NLM_F_REQUEST) ||
	    request->nlmsg_type < NLMSG_MIN_TYPE)
		return 0;
	if (RDMA_NL_GET_CLIENT(request->nlmsg_type) != RDMA_NL_NLDEV ||
	    operation >= ARRAY_SIZE(commands))
		return -EINVAL;
	command = &commands[operation];
	if (!command->handle || (dump && !(command->flags & DUMPS)))
		return -EINVAL;
	call->dump = dump;
	find_attributes(call);
	return run(call, command);
}

int nldev_serve(const struct nlmsghdr *request, uint32_t port_id,
		struct replies *replies)
{
	struct nldev_call call = { .request = request,
				   .attachment = fabric_attachment(),
				   .port_id = port_id,
				   .replies = replies };
	size_t start = replies->length;
	struct nlmsgerr outcome = { dispatch(&call), *request };

	if (outcome.error)
		replies->length = start;
	if (call.dump && !outcome.error) {
		begin(&call, NLMSG_DONE, NLM_F_MULTI);
		reply_append(replies, &outcome.error, sizeof(outcome.error));
	} else if (outcome.error || (request->nlmsg_flags & NLM_F_ACK)) {
		begin(&call, NLMSG_ERROR, NLM_F_CAPPED);
		reply_append(replies, &outcome, sizeof(outcome));
	}
	if (!replies->failed)
		return 0;
	replies->failed = false;
	replies->length = start;
	return -ENOMEM;
}
