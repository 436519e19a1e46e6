/* A port's attributes and its GID table. */
#include "kernel/uverbs/handlers.h"

static uint8_t width_code(const struct port *port)
{
	static const uint8_t codes[] = {
		[1] = 1, [2] = 16, [4] = 2, [8] = 4, [12] = 8
	};

	return codes[port->lanes % ARRAY_SIZE(codes)];
}

int command_query_port(struct call *call)
{
	const struct ib_uverbs_query_port *request = call->request;
	struct ib_uverbs_query_port_resp *response = call->response;
	const struct hca *hca = &call->context->hca;
	const struct port *port = call->context->hca.entry;
	const struct fabric *fabric = endpoint.fabric;

	if (request->port_num != 1)
		return refuse(-EINVAL, "%s has only port 1, and no port %u",
			      call->context->node->device, request->port_num);
	*response = (struct ib_uverbs_query_port_resp){
		.port_cap_flags = port_capabilities(fabric, hca->port),
		.max_msg_sz = MAX_MESSAGE_SIZE,
		.bad_pkey_cntr = counter_read(fabric, hca->port,
					      COUNTER_PKEY_VIOLATIONS),
		.qkey_viol_cntr = counter_read(fabric, hca->port,
					       COUNTER_QKEY_VIOLATIONS),
		.gid_tbl_len = port_gid_table_size(fabric, port),
		.pkey_tbl_len = hca->ethernet ? 1 : PORT_PKEYS,
		.lid = port->lid,
		.sm_lid = port->sm_lid,
		.state = port->state,
		.max_mtu = IBV_MTU_4096,
		.active_mtu = port->mtu,
		.lmc = port->lmc,
		.max_vl_num = hca->ethernet ? 0 : VLS_0_TO_3,
		.sm_sl = port->sm_sl,
		.subnet_timeout = port->subnet_timeout,
		.active_width = width_code(port),
		.active_speed = port_speed(port)->verbs_code,
		.phys_state = port->physical_state,
		.link_layer = call->context->node->link_layer,
	};
	if (hca->ethernet) {
		response->port_cap_flags |= IB_UVERBS_PCF_IP_BASED_GIDS;
		response->flags = IB_UVERBS_QPF_GRH_REQUIRED;
	}
	return 0;
}

static bool describe_gid(const struct context *context, uint32_t index,
			 struct ib_uverbs_gid_entry *out)
{
	struct gid_entry entry;

	if (!port_gid(endpoint.fabric, context->hca.entry, index, &entry))
		return false;
	*out = (struct ib_uverbs_gid_entry){
		.gid_index = index,
		.port_num = 1,
		.gid_type = entry.type,
		.netdev_ifindex =
			context->hca.ethernet ? entry.netdev_index : 0,
	};
	memcpy(out->gid, &entry.gid, sizeof(out->gid));
	return true;
}

static bool has_flags(const struct call *call, uint16_t id)
{
	uint64_t flags;

	return !call_read_number(call, id, &flags) && flags;
}

int method_query_gid_entry(struct call *call)
{
	struct ib_uverbs_gid_entry entry;
	uint64_t port, index;

	if (call_read_number(call, UVERBS_ATTR_QUERY_GID_ENTRY_PORT, &port) ||
	    call_read_number(call, UVERBS_ATTR_QUERY_GID_ENTRY_GID_INDEX,
			     &index) ||
	    has_flags(call, UVERBS_ATTR_QUERY_GID_ENTRY_FLAGS) || port != 1 ||
	    index >= port_gid_table_size(endpoint.fabric,
					 call->context->hca.entry))
		return -EINVAL;
	if (!describe_gid(call->context, index, &entry))
		return -ENODATA;
	return call_write(call, UVERBS_ATTR_QUERY_GID_ENTRY_RESP_ENTRY, &entry,
			  sizeof(entry));
}

int method_query_gid_table(struct call *call)
{
	struct ib_uverbs_attr *entries =
		call_attribute(call, UVERBS_ATTR_QUERY_GID_TABLE_RESP_ENTRIES);
	struct ib_uverbs_gid_entry entry;
	uint64_t size, count = 0;

	if (call_read_number(call, UVERBS_ATTR_QUERY_GID_TABLE_ENTRY_SIZE,
			     &size) ||
	    has_flags(call, UVERBS_ATTR_QUERY_GID_TABLE_FLAGS) || !size ||
	    !entries || entries->len % size ||
	    call_write(call, entries->attr_id, "", 0))
		return -EINVAL;
	for (; describe_gid(call->context, count, &entry); count++) {
		if (count == entries->len / size)
			return -EINVAL;
		memcpy(to_pointer(entries->data + count * size), &entry,
		       MIN(size, sizeof(entry)));
	}
	return call_write(call, UVERBS_ATTR_QUERY_GID_TABLE_RESP_NUM_ENTRIES,
			  &count, sizeof(count));
}
