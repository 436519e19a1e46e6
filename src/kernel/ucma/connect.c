/* What a program says to its peer. */
#include <errno.h>

#include "adapter/limits.h"
#include "base/log.h"
#include "kernel/ucma/link.h"
#include "link/endpoint.h"

#define MAX_RETRY_COUNT 7

static int send_and_enter(struct id *id, const struct cm_message *message,
			  enum id_state next)
{
	int err = link_send(
		id, &(struct cm_command){ CM_SEND,
					  .time_scale = endpoint.time_scale,
					  .message = *message });

	if (!err)
		id->state = next;
	return err;
}

static int send_offer(struct id *id, const struct cm_message *message,
		      enum id_state next)
{
	id->responder_resources = message->responder_resources;
	id->initiator_depth = message->initiator_depth;
	return send_and_enter(id, message, next);
}

static int add_private_data(struct cm_message *message, size_t offset,
			    const void *data, size_t size, const char *call)
{
	size_t room = cm_private_data_size(message->attribute) - offset;

	if (size > room)
		return refuse(-EINVAL,
			      "%s takes %zu bytes of private data, not %zu",
			      call, room, size);
	memcpy(message->private_data + offset, data, size);
	return 0;
}

/* What a REQ and a REP both say. */
static struct cm_message offer(struct id *id, uint32_t attribute,
			       const struct rdma_ucm_conn_param *param,
			       const struct rdma_ucm_ece *ece)
{
	return (struct cm_message){
		.attribute = attribute,
		.qpn = param->qp_num & QPN_MASK,
		.psn = id->psn,
		.responder_resources = param->responder_resources,
		.initiator_depth = param->initiator_depth,
		.flow_control = !!param->flow_control,
		.rnr_retry_count = MIN(param->rnr_retry_count, MAX_RETRY_COUNT),
		.srq = !!param->srq,
		.vendor_id = ece->vendor_id,
		.vendor_options = ece->attr_mod,
	};
}

int ucma_connect(struct call *call)
{
	const struct rdma_ucm_connect *in = call->in;
	const struct rdma_ucm_conn_param *param = &in->conn_param;
	struct id *id = call->id;
	struct cm_message request;

	if (!param->valid || id->state != ID_ROUTE_RESOLVED)
		return refuse(-EINVAL, "rdma_connect is called once, after "
				       "RDMA_CM_EVENT_ROUTE_RESOLVED");
	id->psn = cm_random() & PSN_MASK;
	id->retry_count = MIN(param->retry_count, MAX_RETRY_COUNT);
	request = offer(id,
			id->qp_type == IBV_QPT_UD ? UMAD_CM_ATTR_SIDR_REQ
						  : UMAD_CM_ATTR_REQ,
			param, &in->ece);
	request.service_id = id_service(id, &id->dest);
	request.path = id->path;
	request.ack_timeout = ack_timeout_for(ACK_DELAY, id->path.packet_life);
	request.unreliable = id->qp_type == IBV_QPT_UC;
	request.xrc = id->qp_type == IBV_QPT_XRC_SEND;
	request.retry_count = id->retry_count;
	if (id_header_size(id))
		cm_request_put_header(
			&request, &(struct cm_ends){ id->source, id->dest });
	if (add_private_data(&request, id_header_size(id), param->private_data,
			     param->private_data_len, "rdma_connect"))
		return -EINVAL;
	return send_offer(id, &request, ID_CONNECTING);
}

static int reject(struct id *id, uint32_t reason, const void *data, size_t size)
{
	struct cm_message message = { UMAD_CM_ATTR_REJ, .status = reason };

	if (id->qp_type == IBV_QPT_UD)
		message = (struct cm_message){ UMAD_CM_ATTR_SIDR_REP,
					       .status = CM_SIDR_REJECTED };
	if (add_private_data(&message, 0, data, size, "rdma_reject"))
		return -EINVAL;
	return send_and_enter(id, &message, ID_ENDED);
}

static int refuse_unrequested(const struct id *id, const char *call)
{
	if (id->state == ID_ENDED && !id->uid)
		return refuse(-EINVAL,
			      "%s: the request from %s has been withdrawn or "
			      "answered",
			      call, socket_address_text(&id->dest).text);
	return refuse(-EINVAL, "%s: the id has no connection request to answer",
		      call);
}

static int accept_request(struct id *id, const struct rdma_ucm_accept *in)
{
	const struct rdma_ucm_conn_param *param = &in->conn_param;
	bool is_ud = id->qp_type == IBV_QPT_UD;
	struct cm_message reply =
		offer(id, is_ud ? UMAD_CM_ATTR_SIDR_REP : UMAD_CM_ATTR_REP,
		      param, &in->ece);

	if (id->source.family == AF_IB && param->qkey)
		id->qkey = param->qkey;
	reply.qkey = id_qkey(id);
	reply.service_id = id->peer.service_id;
	reply.ack_delay = ACK_DELAY;
	if (id->qp_type == IBV_QPT_XRC_RECV) {
		reply.target_qpn = reply.qpn;
		reply.qpn = reply.initiator_depth = reply.flow_control = 0;
		reply.srq = true;
	}
	if (add_private_data(&reply, 0, param->private_data,
			     param->private_data_len, "rdma_accept")) {
		reject(id, CM_REJECT_CONSUMER, "", 0);
		return -EINVAL;
	}
	id->uid = in->uid;
	return send_offer(id, &reply, is_ud ? ID_ENDED : ID_ACCEPTED);
}

/* Without parameters, it is the requester's last word. */
int ucma_accept(struct call *call)
{
	const struct rdma_ucm_accept *in = call->in;
	struct id *id = call->id;

	if (in->conn_param.valid && id->state == ID_REQUESTED)
		return accept_request(id, in);
	if (!in->conn_param.valid && id->state == ID_ANSWERED)
		return send_and_enter(id,
				      &(struct cm_message){ UMAD_CM_ATTR_RTU },
				      ID_ESTABLISHED);
	return refuse_unrequested(id, in->conn_param.valid ? "rdma_accept"
							   : "rdma_establish");
}

int ucma_reject(struct call *call)
{
	const struct rdma_ucm_reject *in = call->in;
	uint32_t reason = in->reason ? in->reason : CM_REJECT_CONSUMER;
	struct id *id = call->id;

	if (reason != CM_REJECT_CONSUMER && reason != CM_REJECT_VENDOR_OPTION)
		return -EINVAL;
	if (id->state < ID_CONNECTING || id->state > ID_ANSWERED ||
	    (id->qp_type == IBV_QPT_UD && id->state != ID_REQUESTED))
		return refuse_unrequested(id, "rdma_reject");
	return reject(id, reason, in->private_data, in->private_data_len);
}

/* Programs call it on any id when they clean up, so it explains nothing. */
int ucma_disconnect(struct call *call)
{
	struct id *id = call->id;

	if (id->state < ID_CONNECTING)
		return -EINVAL;
	if (id->state == ID_ENDED)
		return 0;
	return send_and_enter(id, &(struct cm_message){ UMAD_CM_ATTR_DREQ },
			      id->state == ID_ESTABLISHED ? ID_DISCONNECTING
							  : id->state);
}

int ucma_notify(struct call *call)
{
	const struct rdma_ucm_notify *in = call->in;
	struct id *id = call->id;
	int err;

	if (in->event != IBV_EVENT_COMM_EST)
		return -EINVAL;
	if (id->state != ID_ACCEPTED)
		return id->state == ID_ESTABLISHED ? -EISCONN : -EINVAL;
	err = link_send(id, &(struct cm_command){ CM_ESTABLISH });
	if (err)
		return err;
	id->state = ID_ESTABLISHED;
	event_post_status(id, EVENT_ESTABLISHED, 0);
	return 0;
}
