/* Destinations: address vectors, address handles and multicast groups. */
#include "adapter/multicast.h"
#include "kernel/uverbs/handlers.h"

int address_check(const struct context *context,
		  const struct ib_uverbs_qp_dest *dest)
{
	const struct gid *gid = (const struct gid *)dest->dgid;
	const char *device = context->node->device;
	struct gid_entry source;

	if (dest->port_num != 1)
		return refuse(-EINVAL, "%s has no port %u", device,
			      dest->port_num);
	if (!dest->is_global && context->hca.ethernet)
		return refuse(-EINVAL,
			      "%s is a RoCE port: an address needs is_global = "
			      "1 and a GID",
			      device);
	if (!dest->is_global)
		return 0;
	if (!port_gid(endpoint.fabric, context->hca.entry, dest->sgid_index,
		      &source))
		return refuse(dest->sgid_index < port_gid_table_size(
							 endpoint.fabric,
							 context->hca.entry)
				      ? -ENODATA
				      : -EINVAL,
			      "%s has no GID at index %u", device,
			      dest->sgid_index);
	if (context->hca.ethernet && !gid_is_multicast(gid) &&
	    gid_is_ipv4(gid) != gid_is_ipv4(&source.gid))
		return refuse(-EINVAL,
			      "GID %u of %s and the destination are not both "
			      "IPv4 or both IPv6; RoCEv2 over IPv4 is index %u",
			      dest->sgid_index, device, ROCE_GID_INDEX);
	return 0;
}

struct address address_from_dest(const struct context *context,
				 const struct ib_uverbs_qp_dest *dest)
{
	struct address address = { .lid = context->hca.ethernet ? 0
								: dest->dlid };

	if (dest->is_global) {
		address.global = true;
		address.source_gid_index = dest->sgid_index;
		memcpy(&address.gid, dest->dgid, sizeof(address.gid));
	}
	return address;
}

/* The provider sends this on Ethernet only, to learn the MAC address. */
int command_create_ah(struct call *call)
{
	const struct ib_uverbs_create_ah *request = call->request;
	struct ib_uverbs_create_ah_resp *response = call->response;
	struct mlx5_ib_create_ah_resp *driver = call->driver_response;
	struct context *context = call->context;
	struct object *pd = object_find(context, OBJECT_PD, request->pd_handle);
	struct ib_uverbs_qp_dest dest = {
		.sgid_index = request->attr.grh.sgid_index,
		.is_global = request->attr.is_global,
		.port_num = request->attr.port_num,
	};
	const struct gid *gid = (const struct gid *)request->attr.grh.dgid;
	const struct port *neighbour;
	struct object *ah;
	int err;

	memcpy(dest.dgid, gid, sizeof(dest.dgid));
	err = pd ? address_check(context, &dest) : -EINVAL;
	if (err)
		return err;
	ah = object_create(context, OBJECT_AH, sizeof(*ah));
	if (!ah)
		return -ENOMEM;
	object_use(ah, 0, pd);
	neighbour = fabric_port(
		endpoint.fabric,
		route_find_neighbour(endpoint.fabric, context->hca.port, gid));
	if (neighbour)
		memcpy(driver->dmac, neighbour->mac, MAC_SIZE);
	else
		gid_to_mac(gid, driver->dmac);
	response->ah_handle = ah->handle;
	driver->response_length = offsetof(typeof(*driver), reserved);
	return 0;
}

int command_destroy_ah(struct call *call)
{
	const struct ib_uverbs_destroy_ah *request = call->request;

	return object_destroy_handle(call->context, OBJECT_AH,
				     request->ah_handle, NULL);
}

/* Attaching and detaching have the same request. */
static int change_group(struct call *call,
			int (*change)(struct qp *qp, const struct gid *gid,
				      uint16_t lid))
{
	const struct ib_uverbs_attach_mcast *request = call->request;
	const struct gid *gid = (const struct gid *)request->gid;
	struct user_qp *user =
		object_find(call->context, OBJECT_QP, request->qp_handle);
	bool ethernet = call->context->hca.ethernet;
	struct address group = { .lid = ethernet ? 0 : request->mlid };

	if (!user)
		return -EINVAL;
	if (user->qp.service != SERVICE_UD)
		return refuse(
			-EINVAL,
			"QP %#x cannot be in a multicast group: it is not UD",
			user->qp.number);
	if (!gid_is_multicast(gid) ||
	    (!ethernet && !address_is_multicast(&group)))
		return refuse(-EINVAL, "a group needs a multicast GID and, on "
				       "InfiniBand, a LID in 0xc000..0xfffe");
	return change(&user->qp, gid, group.lid);
}

int command_attach_mcast(struct call *call)
{
	return change_group(call, multicast_attach);
}

int command_detach_mcast(struct call *call)
{
	return change_group(call, multicast_detach);
}
