/* The states of a connection (IBA 12.9), and of a UD service's look-up. */
#include <errno.h>
#include <infiniband/verbs.h>

#include "base/clock.h"
#include "fabric/port.h"
#include "mgmt/agents/address.h"
#include "mgmt/cm/id.h"

/* How long an MRA asks the peer to wait for the program: 65 s. */
#define SERVICE_TIMEOUT 24

/* A message that has come, and the id that it is for, if any. */
struct arrival {
	struct cm *cm;
	uint32_t port;
	const struct mad_packet *packet;
	const struct cm_message *message;
	bool may_wait;
	struct cm_id *id;
};

/* Linux's rounding. */
static uint64_t duration_of(uint32_t exponent)
{
	return MILLISECOND << MAX((int)(exponent % 32) - 8, 0);
}

static bool is_ethernet(const struct cm *cm, uint32_t port)
{
	return port_link_layer(cm->fabric, fabric_port(cm->fabric, port)) ==
	       LINK_ETHERNET;
}

static __be64 own_guid(const struct cm_id *id)
{
	const struct fabric *fabric = id->client->cm->fabric;

	return htobe64(
		fabric_node(fabric, fabric_port(fabric, id->port)->node)->guid);
}

void connection_forget_peer(struct cm_id *id)
{
	index_remove(&id->client->cm->by_remote_id, &id->remote_id);
	index_remove(&id->client->cm->by_remote_qpn, &id->remote_qpn);
}

static void enter(struct cm_id *id, enum cm_state state)
{
	id->state = state;
	cm_timer_stop(id);
	if (state == CM_IDLE || state == CM_TIMEWAIT)
		connection_forget_peer(id);
	if (state == CM_TIMEWAIT)
		cm_timer_start(id, cm_scaled(id, id->timewait));
}

static void send_message(struct cm_id *id, struct cm_message *message,
			 enum cm_state next)
{
	message->local_id = cm_local_id(id);
	message->remote_id = id->peer_id;
	if (!message->tid)
		message->tid = id->packet.header.tid;
	cm_message_encode(message, &id->packet.mad);
	enter(id, next);
	cm_transmit(id, next == CM_REQ_SENT || next == CM_REP_SENT ||
				next == CM_DREQ_SENT ||
				next == CM_SIDR_REQ_SENT);
}

static __be64 new_tid(const struct cm_id *id, uint32_t attribute)
{
	return htobe64((uint64_t)attribute << 32 | cm_local_id(id));
}

static void note_ends(struct cm_id *id, const struct cm_message *request,
		      bool received)
{
	struct cm_ends ends = cm_request_ends(request, received, false);

	if (!id->bound_to) {
		id->binding.address = ends.own;
		id->binding.space = cm_service_space(request->service_id);
	}
	id->port = id->binding.port = request->path.port;
	id->peer = ends.peer;
	id->qp_type = cm_request_qp_type(request, received);
}

static void send_request(struct cm_id *id, struct cm_message *request)
{
	struct cm_path *path = &request->path;

	note_ends(id, request, false);
	id->packet = (struct mad_packet){
		.source_lid = path->source_lid,
		.dest_lid = path->dest_lid,
		.pkey = path->pkey,
		.service_level = path->service_level,
		.dest_qpn = MAD_GSI_QPN,
		.global = is_ethernet(id->client->cm, id->port),
		.traffic_class = path->traffic_class,
		.hop_limit = path->hop_limit,
		.flow_label = path->flow_label,
		.source_gid = path->source_gid,
		.dest_gid = path->dest_gid,
	};
	id->qpn = request->qpn;
	id->timeout = duration_of(CM_RESPONSE_TIMEOUT);
	id->timewait = duration_of(request->ack_timeout);
	id->retries = request->cm_retries = CM_RETRIES;
	request->local_timeout = request->remote_timeout = CM_RESPONSE_TIMEOUT;
	request->tid = new_tid(id, request->attribute);
	request->guid = own_guid(id);
	request->subnet_local = path->hop_limit <= 1;
	if (!request->subnet_local)
		path->source_lid = path->dest_lid = LID_PERMISSIVE;
	send_message(id, request,
		     request->attribute == UMAD_CM_ATTR_REQ ? CM_REQ_SENT
							    : CM_SIDR_REQ_SENT);
}

static int reject(struct cm_id *id, struct cm_message *message)
{
	if (id->state < CM_REQ_SENT || id->state > CM_REP_RECEIVED)
		return -EINVAL;
	message->attribute = UMAD_CM_ATTR_REJ;
	message->subject = id->state == CM_REQ_RECEIVED	  ? CM_ABOUT_REQ
			   : id->state == CM_REP_RECEIVED ? CM_ABOUT_REP
							  : CM_ABOUT_OTHER;
	if (message->status == CM_REJECT_TIMEOUT) {
		message->guid = own_guid(id);
		message->guid_length = sizeof(message->guid);
	}
	send_message(id, message,
		     id->state == CM_REP_SENT ? CM_TIMEWAIT : CM_IDLE);
	return 0;
}

static void disconnect(struct cm_id *id)
{
	struct cm_message message = { .attribute = UMAD_CM_ATTR_DREP };

	if (id->state == CM_DREQ_RECEIVED) {
		send_message(id, &message, CM_TIMEWAIT);
	} else if (id->state == CM_ESTABLISHED) {
		message.attribute = UMAD_CM_ATTR_DREQ;
		message.tid = new_tid(id, message.attribute);
		message.qpn = id->peer_qpn;
		send_message(id, &message, CM_DREQ_SENT);
	}
}

static int answer(struct cm_id *id, struct cm_message *message,
		  enum cm_state from, enum cm_state to)
{
	if (id->state != from)
		return -EINVAL;
	if (to == CM_REP_SENT) {
		id->qpn = message->qpn | message->target_qpn;
		message->guid = own_guid(id);
	}
	send_message(id, message, to);
	return 0;
}

int connection_send(struct cm_id *id, struct cm_message message)
{
	switch (message.attribute) {
	case UMAD_CM_ATTR_REQ:
	case UMAD_CM_ATTR_SIDR_REQ:
		if (id->state != CM_IDLE)
			return -EINVAL;
		send_request(id, &message);
		return 0;
	case UMAD_CM_ATTR_REP:
		return answer(id, &message, CM_REQ_RECEIVED, CM_REP_SENT);
	case UMAD_CM_ATTR_RTU:
		return answer(id, &message, CM_REP_RECEIVED, CM_ESTABLISHED);
	case UMAD_CM_ATTR_SIDR_REP:
		return answer(id, &message, CM_SIDR_REQ_RECEIVED, CM_IDLE);
	case UMAD_CM_ATTR_REJ:
		return reject(id, &message);
	case UMAD_CM_ATTR_DREQ:
		disconnect(id);
		return 0;
	default:
		return -EINVAL;
	}
}

void connection_establish(struct cm_id *id)
{
	if (id->state == CM_REP_SENT)
		enter(id, CM_ESTABLISHED);
}

void connection_abort(struct cm_id *id)
{
	struct cm_message message = { .status = id->state == CM_REQ_SENT
							? CM_REJECT_TIMEOUT
							: CM_REJECT_CONSUMER };

	if (id->state == CM_SIDR_REQ_RECEIVED) {
		message.attribute = UMAD_CM_ATTR_SIDR_REP;
		message.status = CM_SIDR_REJECTED;
		send_message(id, &message, CM_IDLE);
	} else if (reject(id, &message) &&
		   /* An XRC target outlives the process that connected it. */
		   (id->qp_type != IBV_QPT_XRC_RECV ||
		    id->state != CM_ESTABLISHED)) {
		disconnect(id);
	}
}

void connection_time_out(struct cm_id *id)
{
	struct cm_notice notice = {
		.type = id->state == CM_TIMEWAIT ? CM_TIMEWAIT_OVER
						 : CM_UNANSWERED,
		.message.attribute = be16toh(id->packet.header.attr_id),
	};

	enter(id, id->state == CM_DREQ_SENT ? CM_TIMEWAIT : CM_IDLE);
	cm_notify(id, &notice);
}

static struct mad_packet way_back(const struct arrival *arrival)
{
	struct mad_packet packet = *arrival->packet;

	mad_turn_round(arrival->cm->fabric, arrival->port, &packet);
	packet.hop_limit = CM_ROCE_HOP_LIMIT;
	return packet;
}

/* Send an answer that changes no state. */
static void respond(const struct arrival *arrival, struct cm_message response)
{
	struct mad_packet packet = way_back(arrival);

	response.tid = arrival->message->tid;
	response.service_id = arrival->message->service_id;
	response.local_id = arrival->id ? cm_local_id(arrival->id)
					: arrival->message->remote_id;
	response.remote_id = arrival->message->local_id;
	cm_message_encode(&response, &packet.mad);
	arrival->cm->ops->transmit(arrival->cm, arrival->port, &packet);
}

static void respond_rej(const struct arrival *arrival, enum cm_subject subject,
			enum cm_reject_reason reason)
{
	respond(arrival, (struct cm_message){ .attribute = UMAD_CM_ATTR_REJ,
					      .subject = subject,
					      .status = reason });
}

static void respond_mra(const struct arrival *arrival, enum cm_subject subject)
{
	respond(arrival,
		(struct cm_message){ .attribute = UMAD_CM_ATTR_MRA,
				     .subject = subject,
				     .local_timeout = SERVICE_TIMEOUT });
}

static void deliver(const struct arrival *arrival, enum cm_state next)
{
	struct cm_notice notice = { CM_RECEIVED, .message = *arrival->message };

	enter(arrival->id, next);
	cm_notify(arrival->id, &notice);
}

static bool is_from_peer(const struct arrival *arrival, const struct cm_id *id)
{
	const struct mad_packet *packet = arrival->packet;

	if (id->port != arrival->port)
		return false;
	return is_ethernet(arrival->cm, id->port)
		       ? gid_equal(&id->packet.dest_gid, &packet->source_gid)
		       : id->packet.dest_lid == packet->source_lid;
}

/* A SIDR_REQ has no GUID, so its sender's address stands in. */
static struct index_key peer_key(const struct arrival *arrival, uint32_t number)
{
	uint64_t peer = arrival->message->guid;

	if (arrival->message->attribute == UMAD_CM_ATTR_SIDR_REQ) {
		peer = arrival->packet->source_lid;
		if (!peer)
			memcpy(&peer, arrival->packet->source_gid.raw + 8, 8);
	}
	return (struct index_key){ { peer,
				     (uint64_t)arrival->port << 32 | number } };
}

static struct cm_id *find_by_remote_id(const struct arrival *arrival)
{
	struct index_key key = peer_key(arrival, arrival->message->local_id);

	return index_find(&arrival->cm->by_remote_id, struct cm_id, remote_id,
			  key.words[0], key.words[1]);
}

/*
 * A peer that offers a connected QP again has forgotten that connection, which
 * is ended. Returns whether it was so.
 */
static bool refuse_stale(const struct arrival *arrival, enum cm_subject subject)
{
	struct index_key key = peer_key(
		arrival, arrival->message->qpn | arrival->message->target_qpn);
	struct cm_id *old =
		index_find(&arrival->cm->by_remote_qpn, struct cm_id,
			   remote_qpn, key.words[0], key.words[1]);

	if (!old)
		return false;
	respond_rej(arrival, subject, CM_REJECT_STALE);
	if (old->state == CM_ESTABLISHED && is_from_peer(arrival, old))
		disconnect(old);
	return true;
}

static void learn_peer(const struct arrival *arrival)
{
	const struct cm_message *message = arrival->message;
	struct cm_id *id = arrival->id;

	id->peer_id = message->local_id;
	id->remote_id = peer_key(arrival, id->peer_id);
	index_add(&arrival->cm->by_remote_id, &id->remote_id);
	if (message->attribute == UMAD_CM_ATTR_SIDR_REQ)
		return;
	id->peer_qpn = message->qpn | message->target_qpn;
	id->remote_qpn = peer_key(arrival, id->peer_qpn);
	index_add(&arrival->cm->by_remote_qpn, &id->remote_qpn);
}

/* Data goes where the request came from, whatever address it names. */
static struct cm_path reverse_path(const struct arrival *arrival)
{
	const struct cm_message *request = arrival->message;
	const struct mad_packet *packet = arrival->packet;
	bool by_packet = is_ethernet(arrival->cm, arrival->port);
	struct cm_path path = request->path;

	path.port = arrival->port;
	path.source_gid = by_packet ? packet->dest_gid : request->path.dest_gid;
	path.dest_gid =
		by_packet ? packet->source_gid : request->path.source_gid;
	path.source_lid = packet->dest_lid;
	path.dest_lid = packet->source_lid;
	path.packet_life = request->ack_timeout - (request->ack_timeout > 0);
	return path;
}

static void offer_request(struct arrival *arrival, bool is_sidr)
{
	struct cm_notice notice = { CM_RECEIVED, .message = *arrival->message };
	const struct cm_message *request = &notice.message;
	struct cm_id *listener, *id;

	notice.message.path = reverse_path(arrival);
	listener = cm_find_listener(arrival->cm, request);
	if (!listener && arrival->may_wait &&
	    early_hold(arrival->cm, arrival->packet, request))
		return;
	if (!listener) {
		respond(arrival,
			(struct cm_message){
				.attribute = is_sidr ? UMAD_CM_ATTR_SIDR_REP
						     : UMAD_CM_ATTR_REJ,
				.status = is_sidr ? CM_SIDR_NO_SERVICE
						  : CM_REJECT_NO_SERVICE });
		return;
	}
	id = listener->client->congested
		     ? NULL
		     : cm_id_create_passive(listener->client);
	if (!id)
		return;
	arrival->id = id;
	id->state = is_sidr ? CM_SIDR_REQ_RECEIVED : CM_REQ_RECEIVED;
	note_ends(id, request, true);
	id->packet = way_back(arrival);
	id->timeout = duration_of(request->local_timeout);
	id->timewait = duration_of(request->ack_timeout);
	id->retries = request->cm_retries;
	learn_peer(arrival);
	notice.listener = listener->handle.words[0];
	cm_notify(id, &notice);
}

static void take_req(struct arrival *arrival)
{
	arrival->id = find_by_remote_id(arrival);
	if (!arrival->id) {
		if (!refuse_stale(arrival, CM_ABOUT_REQ))
			offer_request(arrival, false);
	} else if (arrival->id->state == CM_REQ_RECEIVED &&
		   is_from_peer(arrival, arrival->id)) {
		respond_mra(arrival, CM_ABOUT_REQ);
	}
}

static void take_sidr_req(struct arrival *arrival)
{
	if (!find_by_remote_id(arrival))
		offer_request(arrival, true);
}

static enum cm_state state_of(const struct arrival *arrival)
{
	return arrival->id ? arrival->id->state : CM_IDLE;
}

static void take_rep(struct arrival *arrival)
{
	enum cm_state state = state_of(arrival);

	if (state == CM_REQ_SENT && !refuse_stale(arrival, CM_ABOUT_REP)) {
		learn_peer(arrival);
		deliver(arrival, CM_REP_RECEIVED);
	} else if (state == CM_REP_RECEIVED) {
		respond_mra(arrival, CM_ABOUT_REP);
	} else if (state == CM_ESTABLISHED) {
		respond(arrival,
			(struct cm_message){ .attribute = UMAD_CM_ATTR_RTU });
	}
}

static void take_rtu(struct arrival *arrival)
{
	if (state_of(arrival) == CM_REP_SENT)
		deliver(arrival, CM_ESTABLISHED);
}

static void take_mra(struct arrival *arrival)
{
	const struct cm_message *mra = arrival->message;

	if ((mra->subject == CM_ABOUT_REQ &&
	     state_of(arrival) == CM_REQ_SENT) ||
	    (mra->subject == CM_ABOUT_REP && state_of(arrival) == CM_REP_SENT))
		cm_timer_start(arrival->id, duration_of(mra->local_timeout) +
						    arrival->id->timewait);
}

static void take_rej(struct arrival *arrival)
{
	uint32_t reason = arrival->message->status;
	enum cm_state state;

	/* A requester that gives up has not learnt this end's id. */
	if (!arrival->id && reason == CM_REJECT_TIMEOUT) {
		arrival->id = find_by_remote_id(arrival);
		if (arrival->id && !is_from_peer(arrival, arrival->id))
			return;
	}
	state = state_of(arrival);
	if (state >= CM_REQ_SENT && state <= CM_DREQ_SENT)
		deliver(arrival,
			state >= CM_REP_RECEIVED || reason == CM_REJECT_STALE
				? CM_TIMEWAIT
				: CM_IDLE);
}

static void take_dreq(struct arrival *arrival)
{
	enum cm_state state = state_of(arrival);

	if (state == CM_IDLE || state == CM_TIMEWAIT) {
		respond(arrival,
			(struct cm_message){ .attribute = UMAD_CM_ATTR_DREP });
	} else if (arrival->message->qpn == arrival->id->qpn &&
		   (state == CM_REP_SENT || state == CM_ESTABLISHED ||
		    state == CM_DREQ_SENT)) {
		arrival->id->packet.header.tid = arrival->message->tid;
		deliver(arrival, CM_DREQ_RECEIVED);
	}
}

static void take_drep(struct arrival *arrival)
{
	if (state_of(arrival) == CM_DREQ_SENT ||
	    state_of(arrival) == CM_DREQ_RECEIVED)
		deliver(arrival, CM_TIMEWAIT);
}

static void take_sidr_rep(struct arrival *arrival)
{
	if (state_of(arrival) == CM_SIDR_REQ_SENT)
		deliver(arrival, CM_IDLE);
}

static void (*const takers[])(struct arrival *) = {
	[UMAD_CM_ATTR_REQ] = take_req,
	[UMAD_CM_ATTR_MRA] = take_mra,
	[UMAD_CM_ATTR_REJ] = take_rej,
	[UMAD_CM_ATTR_REP] = take_rep,
	[UMAD_CM_ATTR_RTU] = take_rtu,
	[UMAD_CM_ATTR_DREQ] = take_dreq,
	[UMAD_CM_ATTR_DREP] = take_drep,
	[UMAD_CM_ATTR_SIDR_REQ] = take_sidr_req,
	[UMAD_CM_ATTR_SIDR_REP] = take_sidr_rep,
};

void connection_receive(struct cm *cm, uint32_t port,
			const struct mad_packet *packet,
			const struct cm_message *message, bool may_wait)
{
	struct arrival arrival = { cm, port, packet, message, may_wait };
	struct cm_id *id = cm_id_find(cm, message->remote_id);

	if (id && is_from_peer(&arrival, id) &&
	    (!id->peer_id || id->peer_id == message->local_id))
		arrival.id = id;
	takers[message->attribute](&arrival);
}
