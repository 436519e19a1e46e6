/*
 * write(2). A Get for a node's own agent is answered here and now, by the code
 * that the daemon would run. All else, and every wait, is left to the daemon.
 */
#include <errno.h>
#include <stdlib.h>

#include "adapter/engine.h"
#include "fabric/counters.h"
#include "fabric/passage.h"
#include "kernel/umad/device.h"
#include "mgmt/agents/address.h"
#include "mgmt/agents/dispatch.h"
#include "mgmt/agents/journey.h"

#define SHORTEST_MAD offsetof(struct umad_rmpp_packet, data)

/* Besides 0 and -errno: the response is in the inbox, and not yet counted. */
#define QUEUED 1

enum outcome {
	OUTCOME_NOT_SENT,
	OUTCOME_LOST,
	OUTCOME_ANSWERED,
};

/* The packet becomes the response, if there is one. */
static enum outcome try_here(struct umad_device *device,
			     struct mad_packet *packet)
{
	struct fabric *fabric = device->fabric;
	struct mad_call call = { .fabric = fabric, .mad = &packet->mad };
	struct journey journey;
	uint32_t responder;

	journey_plan(fabric, device->port, packet, &journey);
	call.port = journey.arrival;
	if (call.port == FABRIC_NONE || agents_need_daemon(&call))
		return OUTCOME_NOT_SENT;
	if (!journey_make(fabric, &journey, packet, &device->dice) ||
	    !agents_answer(&call))
		return OUTCOME_LOST;
	responder = port_with_lid(fabric, call.port);
	mad_turn_round(fabric, responder, packet);
	journey_plan(fabric, responder, packet, &journey);
	return journey_make(fabric, &journey, packet, &device->dice) &&
			       journey.arrival == device->port
		       ? OUTCOME_ANSWERED
		       : OUTCOME_LOST;
}

/* A device calls its port 1, though it may be a later port of its node. */
static void name_real_port(const struct umad_device *device,
			   struct mad_message *message)
{
	const struct port *port = fabric_port(device->fabric, device->port);
	const struct umad_hdr *header = &message->mad.mad_hdr;
	struct umad_smp *smp = (struct umad_smp *)&message->mad;
	uint32_t modifier = be32toh(smp->attr_mod);
	uint16_t attribute = be16toh(smp->attr_id);
	bool to_itself = header->mgmt_class == UMAD_CLASS_SUBN_LID_ROUTED &&
			 be16toh(message->address.lid) == port->lid;

	if (mad_is_response(header))
		return;
	if (mad_is_directed(header) &&
	    be16toh(smp->dr_slid) == LID_PERMISSIVE) {
		to_itself = !smp->hop_cnt;
		if (smp->hop_cnt && smp->initial_path[1] == 1)
			smp->initial_path[1] = port->number;
	}
	if (to_itself && (modifier & UINT8_MAX) == 1 &&
	    (attribute == UMAD_SM_ATTR_PORT_INFO ||
	     attribute == UMAD_SM_ATTR_PORT_INFO_EXT))
		smp->attr_mod = htobe32(modifier - 1 + port->number);
}

/* What Linux checks of a directed route before the first hop. */
static bool may_leave(const struct umad_device *device,
		      const struct umad_smp *smp)
{
	const struct umad_hdr *header = (const struct umad_hdr *)smp;

	if (!mad_is_directed(header))
		return true;
	if (smp->hop_cnt >= UMAD_SMP_MAX_HOPS)
		return false;
	if (mad_is_returning(header) || be16toh(smp->dr_slid) != LID_PERMISSIVE)
		return true;
	return !smp->hop_ptr &&
	       (!smp->hop_cnt ||
		smp->initial_path[1] ==
			fabric_port(device->fabric, device->port)->number);
}

/* The first bytes of a longer MAD have been changed, so it is copied. */
static int hand_over(struct umad_device *device, struct mad_message *message,
		     const uint8_t *mad)
{
	size_t length = message->address.length;
	uint8_t *whole;
	int err;

	if (length <= MAD_SIZE)
		return umad_tell_daemon(device, message, NULL);
	whole = malloc(length);
	if (!whole)
		return -ENOMEM;
	memcpy(whole, mad, length);
	memcpy(whole, &message->mad, MAD_SIZE);
	err = umad_tell_daemon(device, message, whole);
	free(whole);
	return err;
}

static int take_answer(struct umad_device *device, uint32_t id,
		       const struct mad_packet *packet)
{
	struct ib_user_mad_hdr sender =
		mad_sender(device->fabric, device->port, packet);

	if (device->inbox_count >= MAD_MAX_UNREAD) {
		counter_add(device->fabric, device->port,
			    mad_drop_counter(packet->dest_qpn), 1);
		return 0;
	}
	sender.id = id;
	sender.length = MAD_SIZE;
	return umad_queue(device, &sender, &packet->mad) ?: QUEUED;
}

static int send_request(struct umad_device *device, struct umad_agent *agent,
			struct mad_message *message, struct mad_packet *packet,
			const uint8_t *mad)
{
	struct umad_hdr *header = &message->mad.mad_hdr;
	enum outcome outcome = OUTCOME_NOT_SENT;
	uint32_t tid = be64toh(header->tid);

	header->tid = htobe64((uint64_t)agent->tid_prefix << 32 | tid);
	/*
	 * Only the daemon knows whether a request with this TID still waits.
	 * The segments that a program cuts for itself all have one TID.
	 */
	message->wants_verdict =
		tid < agent->fresh_tids &&
		(agent->whole_messages || !mad_is_rmpp(&message->rmpp));
	if (header->method == UMAD_METHOD_GET && agents_take(header) &&
	    message->address.timeout_ms && !message->wants_verdict &&
	    !device->change_pending && !fabric_intercepts(device->fabric)) {
		packet->mad = message->mad;
		outcome = try_here(device, packet);
	}
	if (outcome == OUTCOME_ANSWERED)
		return take_answer(device, message->address.id, packet);
	message->type = outcome == OUTCOME_LOST ? MAD_AWAIT : MAD_SEND;
	agent->fresh_tids = MAX(agent->fresh_tids, tid + 1ULL);
	if (header->method == UMAD_METHOD_SET) {
		device->last_change = device->sequence + 1;
		device->change_pending = true;
	}
	return hand_over(device, message, mad);
}

static int send_mad(struct umad_device *device, const uint8_t *data,
		    size_t size)
{
	struct mad_message message = { .type = MAD_SEND };
	size_t header_size = umad_header_size(device);
	const uint8_t *mad = data + header_size;
	size_t length = size - header_size;
	struct mad_packet packet;
	struct umad_agent *agent;

	if (size < header_size + SHORTEST_MAD)
		return -EINVAL;
	memcpy(&message.address, data, header_size);
	memcpy(&message.mad, mad, MIN(length, MAD_SIZE));
	if (message.address.id >= MAD_CHANNEL_AGENTS)
		return -EINVAL;
	agent = &device->agents[message.address.id];
	if (!agent->tid_prefix || umad_is_dead(device))
		return -EIO;
	if (length > MAD_MAX_LENGTH)
		return -ENOMEM;
	name_real_port(device, &message);
	if (length < mad_rmpp_data_offset(message.mad.mad_hdr.mgmt_class) ||
	    (length > MAD_SIZE &&
	     !(agent->whole_messages && mad_is_rmpp(&message.rmpp))) ||
	    !may_leave(device, (const struct umad_smp *)&message.mad) ||
	    !mad_address_packet(device->fabric, device->port, agent->qpn,
				&message.address, &packet))
		return -EINVAL;
	message.address.length = length;
	if (mad_is_response(&message.mad.mad_hdr))
		return hand_over(device, &message, mad);
	return send_request(device, agent, &message, &packet, mad);
}

ssize_t umad_write(struct file *file, const void *data, size_t size)
{
	struct umad_device *device = to_umad_device(file);
	int result;

	if (!data)
		return -EFAULT;
	/* A performance agent must see this process's own traffic. */
	engine_publish_counters();
	pthread_mutex_lock(&device->lock);
	result = send_mad(device, data, size);
	pthread_mutex_unlock(&device->lock);
	/* A reader that was woken under the lock would only wait for it. */
	if (result == QUEUED)
		umad_count_arrivals(device, 1);
	return result < 0 ? result : (ssize_t)size;
}
