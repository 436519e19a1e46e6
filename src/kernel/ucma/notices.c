/*
 * What the connection manager reports, turned into events. A notice can cross a
 * command, so one that no longer suits its id's state is dropped.
 */
#include <errno.h>

#include "base/log.h"
#include "kernel/ucma/link.h"

/* The parameters are as the receiver should use them. */
static struct rdma_ucm_event_resp event_from(const struct id *id,
					     enum event_type type,
					     const struct cm_message *message,
					     size_t skipped)
{
	size_t size = cm_private_data_size(message->attribute) - skipped;
	struct rdma_ucm_event_resp event = {
		.event = type,
		.status = message->status,
		.ece = { message->vendor_id, message->vendor_options },
	};

	if (id->qp_type == IBV_QPT_UD) {
		event.param.ud.private_data_len = size;
		memcpy(event.param.ud.private_data,
		       message->private_data + skipped, size);
		return event;
	}
	event.param.conn = (struct rdma_ucm_conn_param){
		.qp_num = message->qpn | message->target_qpn,
		.private_data_len = size,
		.srq = message->srq,
		.responder_resources = message->initiator_depth,
		.initiator_depth = message->responder_resources,
		.flow_control = message->flow_control,
		.retry_count = message->retry_count,
		.rnr_retry_count = message->rnr_retry_count,
	};
	memcpy(event.param.conn.private_data, message->private_data + skipped,
	       size);
	return event;
}

static void take_offer(struct id *id, const struct cm_message *message)
{
	id->peer = *message;
	id->responder_resources = message->initiator_depth;
	id->initiator_depth = message->responder_resources;
}

static const char *objection(const struct id *listener, const struct id *id)
{
	struct cm_binding binding = id_binding(listener);

	if (!cm_binding_takes(&binding, &id->peer))
		return "is for another address";
	if (listener->qp_type && listener->qp_type != id->qp_type)
		return "is for another type of QP";
	return NULL;
}

static void take_request(const struct cm_notice *notice)
{
	const struct cm_message *request = &notice->message;
	struct id *listener = id_find(notice->listener), *id;
	struct rdma_ucm_event_resp event;
	struct cm_ends ends;
	const char *why;

	if (!listener) {
		link_dismiss(notice->handle, CM_DESTROY);
		return;
	}
	if (!listener->backlog_room)
		explain("the backlog of %s is full, so a connection request "
			"must be sent again, in 4 s",
			socket_address_text(&listener->source).text);
	id = listener->backlog_room
		     ? id_create(listener->channel, notice->handle)
		     : NULL;
	if (!id) {
		link_dismiss(notice->handle, CM_IGNORE);
		return;
	}
	id->state = ID_REQUESTED;
	id->space = listener->space;
	id->qp_type = cm_request_qp_type(request, true);
	take_offer(id, request);
	id->path = request->path;
	id->has_route = id->qp_type != IBV_QPT_UD;
	id->psn = cm_random() & PSN_MASK;
	id->retry_count = request->retry_count;
	ends = cm_request_ends(request, true, listener->source.family == AF_IB);
	id->source = ends.own;
	id->dest = ends.peer;
	why = objection(listener, id);
	if (why)
		explain("the listener on %s rejects a request from %s for %s, "
			"which %s",
			socket_address_text(&listener->source).text,
			socket_address_text(&id->dest).text,
			socket_address_text(&id->source).text, why);
	event = event_from(listener, EVENT_CONNECT_REQUEST, request,
			   id_header_size(listener));
	event.id = id_handle(id);
	if (!why && event_post(listener, &event))
		listener->backlog_room--;
	else
		id_destroy(id);
}

static void report(struct id *id, enum event_type type,
		   const struct cm_message *message, enum id_state next)
{
	struct rdma_ucm_event_resp event = event_from(id, type, message, 0);

	id->state = next;
	event_post(id, &event);
}

static void explain_no_listener(const struct id *id)
{
	struct gid ip = socket_address_ip(&id->dest);
	uint32_t port = network_is_any(&ip) ? id->path.port : network_find(&ip);
	struct address_text address = socket_address_text(&id->dest);

	if (port == FABRIC_NONE)
		explain("no rdma_cm id listens on %s", address.text);
	else
		explain("no rdma_cm id listens on %s, which is %s on %s",
			address.text, network_device(port)->device,
			network_host(port)->name);
}

static void take_rej(struct id *id, const struct cm_message *message)
{
	if (id->state < ID_CONNECTING || id->state > ID_DISCONNECTING)
		return;
	if (message->status == CM_REJECT_NO_SERVICE)
		explain_no_listener(id);
	else if (message->status == CM_REJECT_STALE)
		explain("%s rejects the connection as stale: its QP number is "
			"in another one",
			socket_address_text(&id->dest).text);
	report(id, EVENT_REJECTED, message, ID_ENDED);
}

static void take_sidr_rep(struct id *id, const struct cm_message *message)
{
	struct rdma_ucm_event_resp event = event_from(
		id, message->status ? EVENT_UNREACHABLE : EVENT_ESTABLISHED,
		message, 0);

	if (message->status == CM_SIDR_NO_SERVICE)
		explain_no_listener(id);
	if (!message->status) {
		event.param.ud.ah_attr = address_handle_for(&id->path);
		event.param.ud.qp_num = message->qpn;
		event.param.ud.qkey = id->qkey = message->qkey;
	}
	id->state = ID_ENDED;
	event_post(id, &event);
}

static void take_disconnection(struct id *id, int status)
{
	if (id->state < ID_ACCEPTED || id->state > ID_DISCONNECTING)
		return;
	id->state = ID_DISCONNECTED;
	event_post_status(id, EVENT_DISCONNECTED, status);
}

static void take_message(struct id *id, const struct cm_message *message)
{
	switch (message->attribute) {
	case UMAD_CM_ATTR_REP:
		if (id->state != ID_CONNECTING)
			break;
		take_offer(id, message);
		report(id, EVENT_CONNECT_RESPONSE, message, ID_ANSWERED);
		break;
	case UMAD_CM_ATTR_RTU:
		if (id->state != ID_ACCEPTED)
			break;
		id->state = ID_ESTABLISHED;
		event_post_status(id, EVENT_ESTABLISHED, 0);
		break;
	case UMAD_CM_ATTR_REJ:
		take_rej(id, message);
		break;
	case UMAD_CM_ATTR_SIDR_REP:
		take_sidr_rep(id, message);
		break;
	default:
		take_disconnection(id, 0);
	}
}

static void take_silence(struct id *id, uint32_t attribute)
{
	explain("%s has not answered rdma_cm's %s",
		socket_address_text(&id->dest).text,
		cm_message_name(attribute));
	if (attribute == UMAD_CM_ATTR_DREQ) {
		take_disconnection(id, -ETIMEDOUT);
	} else if (id->state == ID_CONNECTING || id->state == ID_ACCEPTED) {
		id->state = ID_ENDED;
		event_post_status(id, EVENT_UNREACHABLE, -ETIMEDOUT);
	}
}

void notice_take(const struct cm_notice *notice)
{
	struct id *id = id_find(notice->handle);

	if (notice->listener)
		take_request(notice);
	else if (!id)
		return;
	else if (notice->type == CM_RECEIVED)
		take_message(id, &notice->message);
	else if (notice->type == CM_UNANSWERED)
		take_silence(id, notice->message.attribute);
	else if (notice->type == CM_SA_ANSWERED && id->member)
		membership_take_answer(id, notice);
	else if (notice->type == CM_SA_ANSWERED)
		route_take_answer(id, notice);
	else if (id->state == ID_DISCONNECTED)
		event_post_status(id, EVENT_TIMEWAIT_EXIT, 0);
}
