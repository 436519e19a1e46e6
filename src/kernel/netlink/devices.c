/* `rdma dev`, `rdma link` and `rdma system`, and what libibverbs asks. */
#include <errno.h>
#include <rdma/ib_user_ioctl_verbs.h>
#include <rdma/ib_user_mad.h>
#include <rdma/mlx5-abi.h>
#include <rdma/rdma_user_cm.h>
#include <stdio.h>
#include <sys/sysmacros.h>

#include "fabric/identity.h"
#include "fabric/port.h"
#include "kernel/netlink/nldev.h"
#include "kernel/sysfs/tree.h"
#include "kernel/uverbs.h"

static bool is_ethernet(const struct nldev_call *call)
{
	return call->adapter->link_layer == LINK_ETHERNET;
}

int nldev_get_device(struct nldev_call *call)
{
	struct replies *replies = call->replies;
	char firmware[32];

	snprintf(firmware, sizeof(firmware), IDENTITY_FIRMWARE_FORMAT);
	nldev_begin(call);
	reply_put_u32(replies, NLDEV(PORT_INDEX), NLDEV_PORT);
	reply_put_u64(replies, NLDEV(CAP_FLAGS),
		      uverbs_device_flags(is_ethernet(call)));
	reply_put_text(replies, NLDEV(FW_VERSION), firmware);
	reply_put_u64(replies, NLDEV(NODE_GUID), call->adapter->guid);
	reply_put_u64(replies, NLDEV(SYS_IMAGE_GUID),
		      call->adapter->system_image_guid);
	reply_put_u8(replies, NLDEV(DEV_NODE_TYPE), NODE_ADAPTER);
	reply_put_u8(replies, NLDEV(DEV_DIM), false);
	reply_put_text(replies, NLDEV(DEV_PROTOCOL),
		       is_ethernet(call) ? "roce" : "ib");
	return 0;
}

int nldev_get_port(struct nldev_call *call)
{
	const struct fabric *fabric = call->attachment->fabric;
	const struct port *port = fabric_port(fabric, call->port);
	struct replies *replies = call->replies;
	struct gid_entry entry;

	nldev_begin(call);
	reply_put_u32(replies, NLDEV(PORT_INDEX), NLDEV_PORT);
	if (port_gid(fabric, port, ROCE_GID_INDEX, &entry)) {
		reply_put_u32(replies, NLDEV(NDEV_INDEX), entry.netdev_index);
		reply_put_text(replies, NLDEV(NDEV_NAME), entry.netdev);
	} else {
		reply_put_u64(replies, NLDEV(CAP_FLAGS),
			      port_capabilities(fabric, call->port));
		reply_put_u64(replies, NLDEV(SUBNET_PREFIX), port->gid_prefix);
		reply_put_u32(replies, NLDEV(LID), port->lid);
		reply_put_u32(replies, NLDEV(SM_LID), port->sm_lid);
		reply_put_u8(replies, NLDEV(LMC), port->lmc);
	}
	reply_put_u8(replies, NLDEV(PORT_STATE), port->state);
	reply_put_u8(replies, NLDEV(PORT_PHYS_STATE), port->physical_state);
	return 0;
}

/* What a request has to name to find one, and must not name more than. */
static const struct chardev {
	const char *type;
	uint64_t abi;
	bool of_device;
	bool of_port;
} chardevs[] = {
	{ "uverbs", MLX5_IB_UVERBS_ABI_VERSION, true, false },
	{ "umad", IB_USER_MAD_ABI_VERSION, true, true },
	{ "issm", IB_USER_MAD_ABI_VERSION, true, true },
	{ "rdma_cm", RDMA_USER_CM_ABI_VERSION, false, false },
};

static const struct chardev *find_chardev(const struct nlattr *type)
{
	const char *text = (const char *)(type + 1);
	size_t length = strnlen(text, type->nla_len - NLA_HDRLEN);

	for (size_t i = 0; i < ARRAY_SIZE(chardevs); i++)
		if (length == strlen(chardevs[i].type) &&
		    !memcmp(text, chardevs[i].type, length))
			return &chardevs[i];
	return NULL;
}

int nldev_get_chardev(struct nldev_call *call)
{
	const struct nlattr *type = call->attributes[NLDEV(CHARDEV_TYPE)];
	const struct chardev *chardev = type ? find_chardev(type) : NULL;
	struct replies *replies = call->replies;
	char path[SYSFS_PATH_SIZE];
	struct sysfs_node node;
	struct stat status;

	if (!type)
		return -EINVAL;
	if (!chardev)
		return -ENOENT;
	if (chardev->of_device != !!call->adapter)
		return -EOPNOTSUPP;
	if (chardev->of_port != call->names_port)
		return -EINVAL;
	snprintf(path, sizeof(path),
		 chardev->of_device ? "/dev/infiniband/%s%u"
				    : "/dev/infiniband/%s",
		 chardev->type, call->device);
	if (sysfs_find(path, &node))
		return -ENOENT;
	sysfs_stat(&node, &status);

	nldev_begin_bare(call);
	if (chardev->of_device && !chardev->of_port)
		reply_put_u32(replies, NLDEV(UVERBS_DRIVER_ID),
			      RDMA_DRIVER_MLX5);
	/* libc and Linux encode numbers of this size alike. */
	reply_put_u64(replies, NLDEV(CHARDEV), status.st_rdev);
	reply_put_u64(replies, NLDEV(CHARDEV_ABI), chardev->abi);
	reply_put_text(replies, NLDEV(CHARDEV_NAME), sysfs_name(&node));
	return 0;
}

int nldev_get_system(struct nldev_call *call)
{
	nldev_begin_bare(call);
	/* Devices are shared between network namespaces. */
	reply_put_u8(call->replies, RDMA_NLDEV_SYS_ATTR_NETNS_MODE, true);
	/* A region follows addresses, so a fork cannot take its pages away. */
	reply_put_u8(call->replies, RDMA_NLDEV_SYS_ATTR_COPY_ON_FORK, true);
	return 0;
}
