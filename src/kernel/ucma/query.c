/*
 * What an id tells of itself: addresses, its path, and attributes for its QP.
 */
#include <errno.h>

#include "base/log.h"
#include "kernel/ucma/id.h"
#include "mgmt/agents/address.h"

/* The Q_Key of IPoIB's broadcast group, as subnet managers make it. */
#define IPOIB_QKEY 0x0b1b
/* librdmacm then goes by the GUID. */
#define NO_DEVICE_INDEX UINT32_MAX
#define MAX_TIME_CODE 31

uint8_t ack_timeout_for(uint8_t ack_delay, uint8_t packet_life)
{
	int round_trip = packet_life + 1;
	int larger = MAX(round_trip, ack_delay);

	return MIN(larger + (MIN(round_trip, ack_delay) >= larger - 1),
		   MAX_TIME_CODE);
}

uint32_t id_qkey(const struct id *id)
{
	if (id->qkey)
		return id->qkey;
	return id->space == RDMA_PS_IPOIB ? IPOIB_QKEY : UDP_QKEY;
}

static const struct port *port_of(const struct cm_path *path)
{
	return fabric_port(fabric_attachment()->fabric, path->port);
}

struct ib_uverbs_ah_attr address_handle_for(const struct cm_path *path)
{
	struct ib_uverbs_ah_attr attr = {
		.dlid = path->dest_lid,
		.sl = path->service_level,
		.src_path_bits = path->source_lid &
				 ((1U << (port_of(path)->lmc & 7)) - 1),
		.static_rate = path->rate,
		.is_global = path->hop_limit || !path->dest_lid ||
			     gid_is_multicast(&path->dest_gid),
		.port_num = 1,
	};
	struct gid source;

	if (!attr.is_global)
		return attr;
	memcpy(attr.grh.dgid, &path->dest_gid, sizeof(attr.grh.dgid));
	attr.grh.flow_label = path->flow_label;
	attr.grh.sgid_index =
		network_gid(path->port, &path->source_gid, &source);
	attr.grh.hop_limit = path->hop_limit;
	attr.grh.traffic_class = path->traffic_class;
	return attr;
}

static int describe_init(const struct id *id, struct ib_uverbs_qp_attr *attr)
{
	int index = mad_pkey_index(port_of(&id->path),
				   id->path.pkey | PKEY_FULL_MEMBER);

	if (index < 0)
		return refuse(-ENOENT, "%s is not in partition %#x",
			      network_device(id->path.port)->device,
			      id->path.pkey);
	attr->qp_attr_mask |= IBV_QP_PKEY_INDEX | IBV_QP_PORT;
	attr->pkey_index = index;
	attr->port_num = 1;
	if (id->qp_type == IBV_QPT_UD) {
		attr->qp_attr_mask |= IBV_QP_QKEY;
		attr->qkey = id_qkey(id);
		return 0;
	}
	attr->qp_attr_mask |= IBV_QP_ACCESS_FLAGS;
	if (id->state < ID_CONNECTING)
		return 0;
	attr->qp_access_flags = IBV_ACCESS_REMOTE_WRITE;
	if (id->responder_resources)
		attr->qp_access_flags |=
			IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC;
	return 0;
}

static void describe_rtr(const struct id *id, struct ib_uverbs_qp_attr *attr)
{
	attr->qp_attr_mask |=
		IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN;
	attr->ah_attr = address_handle_for(&id->path);
	attr->path_mtu = id->path.mtu;
	attr->dest_qp_num = id->peer.qpn | id->peer.target_qpn;
	attr->rq_psn = id->psn;
	if (id->qp_type != IBV_QPT_RC && id->qp_type != IBV_QPT_XRC_RECV)
		return;
	attr->qp_attr_mask |= IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
	attr->max_dest_rd_atomic = id->responder_resources;
}

static void describe_rts(const struct id *id, struct ib_uverbs_qp_attr *attr)
{
	attr->qp_attr_mask |= IBV_QP_SQ_PSN;
	attr->sq_psn = id->peer.psn;
	if (id->qp_type == IBV_QPT_UC)
		return;
	attr->qp_attr_mask |= IBV_QP_TIMEOUT;
	attr->timeout = id->has_ack_timeout
				? id->ack_timeout
				: ack_timeout_for(id->peer.ack_delay,
						  id->path.packet_life);
	if (id->qp_type == IBV_QPT_XRC_RECV)
		return;
	attr->qp_attr_mask |=
		IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC;
	attr->retry_cnt = id->retry_count;
	attr->rnr_retry = id->peer.rnr_retry_count;
	attr->max_rd_atomic = id->initiator_depth;
}

int ucma_init_qp_attr(struct call *call)
{
	const struct rdma_ucm_init_qp_attr *in = call->in;
	struct ib_uverbs_qp_attr attr = { IBV_QP_STATE, in->qp_state };
	const struct id *id = call->id;
	int err = 0;

	if (in->qp_state > IBV_QPS_ERR)
		return -EINVAL;
	if (id->qp_type == IBV_QPT_UD || id->state < ID_CONNECTING ||
	    (in->qp_state == IBV_QPS_INIT && id->state <= ID_ESTABLISHED))
		err = describe_init(id, &attr);
	else if (id->state == ID_CONNECTING || id->state > ID_ESTABLISHED)
		err = refuse(-EINVAL,
			     "a QP cannot be set up for the connection with "
			     "%s, which has %s",
			     socket_address_text(&id->dest).text,
			     id->state == ID_CONNECTING ? "not been answered"
							: "been ended");
	else if (in->qp_state == IBV_QPS_RTR)
		describe_rtr(id, &attr);
	else if (in->qp_state == IBV_QPS_RTS)
		describe_rts(id, &attr);
	else
		err = -EINVAL;
	return err ? err : call_answer(call, &attr, sizeof(attr));
}

static __be64 node_guid(const struct id *id)
{
	return id_has_device(id) ? htobe64(network_device(id->path.port)->guid)
				 : 0;
}

static union socket_address as_gid(const struct id *id,
				   const union socket_address *address,
				   const struct gid *gid)
{
	union socket_address result = { .ib = { AF_IB, htobe16(id->path.pkey),
						.sib_sid = id_service(
							id, address) } };

	socket_address_set_ip(&result, gid);
	return address->family == AF_IB ? *address : result;
}

static int answer_addresses(struct call *call, union socket_address source,
			    union socket_address dest)
{
	const struct id *id = call->id;
	struct rdma_ucm_query_addr_resp response = {
		.node_guid = node_guid(id),
		.port_num = id_has_device(id),
		.pkey = htobe16(id->path.pkey),
		.src_size = socket_address_size(&source),
		.dst_size = socket_address_size(&dest),
		.ibdev_index = NO_DEVICE_INDEX,
	};

	if (call->out_size <
	    offsetof(struct rdma_ucm_query_addr_resp, ibdev_index))
		return -ENOSPC;
	memcpy(&response.src_addr, &source, response.src_size);
	memcpy(&response.dst_addr, &dest, response.dst_size);
	return call_answer(call, &response, sizeof(response));
}

static int answer_path(struct call *call)
{
	const struct id *id = call->id;
	ib_path_rec_t record =
		cm_path_record(&id->path, id_service(id, &id->dest));
	struct {
		uint32_t count;
		uint32_t reserved;
		struct ib_path_rec_data data;
	} response = { id->has_route, .data.flags = IB_PATH_GMP |
						    IB_PATH_PRIMARY |
						    IB_PATH_BIDIRECTIONAL };

	memcpy(response.data.path_rec, &record, sizeof(record));
	return call_answer(call, &response, sizeof(response));
}

int ucma_query(struct call *call)
{
	const struct rdma_ucm_query *in = call->in;
	const struct id *id = call->id;

	switch (in->option) {
	case RDMA_USER_CM_QUERY_ADDR:
		return answer_addresses(call, id->source, id->dest);
	case RDMA_USER_CM_QUERY_PATH:
		return answer_path(call);
	case RDMA_USER_CM_QUERY_GID:
		return answer_addresses(
			call, as_gid(id, &id->source, &id->path.source_gid),
			as_gid(id, &id->dest, &id->path.dest_gid));
	default:
		return -ENOSYS;
	}
}

int ucma_query_route(struct call *call)
{
	const struct id *id = call->id;
	const struct cm_path *path = &id->path;
	struct rdma_ucm_query_route_resp response = {
		.node_guid = node_guid(id),
		.ib_route = { {
			.dlid = htobe16(path->dest_lid),
			.slid = htobe16(path->source_lid),
			.flow_label = htobe32(path->flow_label),
			.reversible = 1,
			.mtu = path->mtu,
			.pkey = htobe16(path->pkey),
			.hop_limit = path->hop_limit,
			.traffic_class = path->traffic_class,
			.sl = path->service_level,
			.mtu_selector = UMAD_SA_SELECTOR_EXACTLY,
			.rate_selector = UMAD_SA_SELECTOR_EXACTLY,
			.rate = path->rate,
			.packet_life_time_selector = UMAD_SA_SELECTOR_EXACTLY,
			.packet_life_time = path->packet_life,
		} },
		.src_addr = id->source.ipv6,
		.dst_addr = id->dest.ipv6,
		.num_paths = id->has_route,
		.port_num = id_has_device(id),
		.ibdev_index = NO_DEVICE_INDEX,
	};

	memcpy(response.ib_route[0].sgid, &path->source_gid,
	       sizeof(struct gid));
	memcpy(response.ib_route[0].dgid, &path->dest_gid, sizeof(struct gid));
	return call_answer(call, &response, sizeof(response));
}
