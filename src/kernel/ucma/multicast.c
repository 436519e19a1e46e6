/* Joining groups. librdmacm attaches the QP when the event comes. */
#include <errno.h>

#include "base/log.h"
#include "kernel/ucma/link.h"

/* ENOTSUPP, which Linux lets out here. */
#define KERNEL_UNSUPPORTED 524

/* RFC 4391's mapping, in which rdma_cm marks its own groups. */
static struct gid infiniband_group(const struct id *id,
				   const union socket_address *address)
{
	struct gid ip = socket_address_ip(address), group = ip;
	uint16_t pkey = id->path.pkey | PKEY_FULL_MEMBER;
	bool is_ipv4 = address->family == AF_INET;

	/*
	 * This asks the SA to choose, and gives GIDs with the next signature.
	 */
	if (ip_is_any(&ip))
		return (struct gid){ 0 };
	if (address->family == AF_IB ||
	    (!is_ipv4 && ip.raw[2] == 0xa0 && ip.raw[3] == 0x1b))
		return ip;
	memcpy(&group,
	       (uint8_t[]){ 0xff, 0x12, is_ipv4 ? 0x40 : 0x60,
			    id->space == RDMA_PS_UDP ? 0x01 : 0x1b, pkey >> 8,
			    pkey },
	       6);
	if (is_ipv4) {
		group.raw[10] = group.raw[11] = 0;
		group.raw[12] &= 0x0f;
	}
	return group;
}

static void announce(struct id *membership, const struct cm_path *path)
{
	struct rdma_ucm_event_resp event = {
		.event = EVENT_MULTICAST_JOIN,
		.param.ud = { QPN_MASK, id_qkey(membership->member),
			      address_handle_for(path) },
	};

	event_post(membership, &event);
}

void membership_take_answer(struct id *id, const struct cm_notice *notice)
{
	if (!notice->status) {
		announce(id, &notice->message.path);
		return;
	}
	explain("cannot join the group %s: the subnet administrator %s",
		socket_address_text(&id->dest).text,
		sa_failure(notice, "refused"));
	event_post_status(id, EVENT_MULTICAST_ERROR, notice->status);
}

static int join_on_infiniband(struct id *membership, bool sends_only)
{
	struct cm_command command = {
		CM_JOIN,
		.join_state = sends_only ? IB_JOIN_STATE_SEND_ONLY_FULL
					 : IB_JOIN_STATE_FULL,
		.message = { .qkey = id_qkey(membership->member),
			     .path = membership->path },
	};
	int err = id_check_manager(membership);

	command.message.path.dest_gid =
		infiniband_group(membership->member, &membership->dest);
	return err ? err : link_send(membership, &command);
}

static int join_on_ethernet(struct id *membership)
{
	struct cm_path *path = &membership->path;

	path->dest_gid = socket_address_ip(&membership->dest);
	if (membership->dest.family != AF_INET)
		return refuse(-KERNEL_UNSUPPORTED,
			      "on RoCEv2, rdma_cm joins only IPv4 groups");
	if (!gid_is_multicast(&path->dest_gid))
		return refuse(-EINVAL, "%s is no multicast address",
			      socket_address_text(&membership->dest).text);
	network_gid(path->port, &path->dest_gid, &path->source_gid);
	path->hop_limit = CM_ROCE_HOP_LIMIT;
	announce(membership, path);
	return 0;
}

static int join(struct call *call, uint64_t uid, const void *address,
		size_t room, bool sends_only)
{
	struct id *id = call->id, *membership;
	union socket_address group;
	uint32_t handle;
	int err;

	if (!socket_address_read(&group, address, room))
		return -EINVAL;
	if (id->qp_type != IBV_QPT_UD ||
	    (id->state != ID_BOUND && id->state != ID_ADDRESS_RESOLVED))
		return refuse(-EINVAL, "rdma_join_multicast needs a UD id that "
				       "neither listens nor has a route");
	membership = id_create(id->channel, 0);
	if (!membership)
		return -ENOMEM;
	membership->uid = uid;
	membership->dest = group;
	membership->path = id->path;
	membership->member = id;
	list_append(&id->memberships, &membership->member_node);
	handle = id_handle(membership);
	err = network_is_ethernet(id->path.port)
		      ? join_on_ethernet(membership)
		      : join_on_infiniband(membership, sends_only);
	if (err)
		id_destroy(membership);
	return err ? err : call_answer(call, &handle, sizeof(handle));
}

int ucma_join_ip_mcast(struct call *call)
{
	const struct rdma_ucm_join_ip_mcast *in = call->in;

	return join(call, in->uid, &in->addr, sizeof(in->addr), false);
}

int ucma_join_mcast(struct call *call)
{
	const struct rdma_ucm_join_mcast *in = call->in;

	if (in->join_flags >= RDMA_MC_JOIN_FLAG_RESERVED)
		return -EINVAL;
	return join(call, in->uid, &in->addr, in->addr_size,
		    in->join_flags == RDMA_MC_JOIN_FLAG_SENDONLY_FULLMEMBER);
}

int ucma_leave_mcast(struct call *call)
{
	const struct rdma_ucm_destroy_id *in = call->in;

	call->id = id_find(in->id);
	if (!call->id || !call->id->member)
		return -ENOENT;
	return call->id->channel == call->channel ? ucma_destroy_id(call)
						  : -EINVAL;
}
