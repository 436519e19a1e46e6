#include "daemon/mad/agents.h"

#include <errno.h>
#include <stdlib.h>

#include "base/clock.h"
#include "daemon/mad/rmpp.h"
#include "mgmt/agents/address.h"

/* Linux's are 24 bits wide. A node's own traps have 0. */
#define LAST_TID_PREFIX 0xffffff

static struct list *neighbours(const struct mad_agent *agent)
{
	return &agent->plane->agents[agent->port];
}

static bool overlap(const struct mad_registration *a,
		    const struct mad_registration *b)
{
	return a->class == b->class && a->class_version == b->class_version &&
	       (!mad_class_has_oui(a->class) || a->oui == b->oui) &&
	       ((a->methods[0] & b->methods[0]) ||
		(a->methods[1] & b->methods[1]));
}

static struct mad_agent *find_by_prefix(const struct list *agents,
					uint32_t prefix)
{
	list_for_each(struct mad_agent, agent, agents, node)
		if (agent->tid_prefix == prefix)
			return agent;
	return NULL;
}

int agent_register(struct mad_agent *agent)
{
	uint32_t *last = &agent->plane->last_tid_prefix;

	list_for_each(struct mad_agent, other, neighbours(agent), node) {
		if (!overlap(&agent->registration, &other->registration))
			continue;
		if (!other->ops->is_abandoned ||
		    !other->ops->is_abandoned(other))
			return -EINVAL;
		memset(other->registration.methods, 0,
		       sizeof(other->registration.methods));
	}
	do
		*last = *last % LAST_TID_PREFIX + 1;
	while (find_by_prefix(neighbours(agent), *last));
	agent->tid_prefix = *last;
	list_append(neighbours(agent), &agent->node);
	return 0;
}

void agent_unregister(struct mad_agent *agent)
{
	list_for_each(struct mad_send, send, &agent->sends, agent_node)
		send_end(send);
	rmpp_forget_agent(agent);
	list_remove(neighbours(agent), &agent->node);
}

struct mad_agent *agent_for_packet(struct mad_plane *plane, uint32_t port,
				   const struct mad_packet *packet)
{
	const struct umad_hdr *header = &packet->header;
	struct mad_registration needed = {
		.class = header->mgmt_class,
		.class_version = header->class_version,
		.oui = mad_oui(packet->vendor.oui),
	};

	if (mad_is_response(header))
		return find_by_prefix(&plane->agents[port],
				      mad_tid_prefix(header));
	needed.methods[header->method / 64] = 1ULL << header->method % 64;
	list_for_each(struct mad_agent, agent, &plane->agents[port], node)
		if (overlap(&agent->registration, &needed))
			return agent;
	return NULL;
}

static bool is_from_addressee(const struct mad_send *send,
			      const struct mad_packet *packet)
{
	return mad_is_directed(&packet->header) ||
	       packet->source_lid == send->packet.dest_lid;
}

struct mad_send *agent_find_send(const struct mad_agent *agent,
				 const struct mad_packet *packet)
{
	const struct umad_hdr *header = &packet->header;

	list_for_each(struct mad_send, send, &agent->sends, agent_node) {
		const struct umad_hdr *sent = &send->packet.header;

		if (sent->tid == header->tid &&
		    sent->mgmt_class == header->mgmt_class &&
		    mad_is_response(sent) != mad_is_response(header) &&
		    is_from_addressee(send, packet))
			return send;
	}
	return NULL;
}

bool agent_awaits(const struct mad_agent *agent, const struct umad_hdr *header)
{
	list_for_each(struct mad_send, send, &agent->sends, agent_node) {
		const struct umad_hdr *sent = &send->packet.header;

		if (!mad_is_response(sent) &&
		    sent->mgmt_class == header->mgmt_class &&
		    sent->tid == header->tid)
			return true;
	}
	return false;
}

void agent_take(struct mad_agent *agent, const struct mad_packet *packet,
		const void *mad, size_t length)
{
	struct ib_user_mad_hdr sender =
		mad_sender(agent->plane->fabric, agent->port, packet);

	if (mad_is_response(&packet->header)) {
		struct mad_send *send = agent_find_send(agent, packet);

		/* An agent that does its own RMPP needs the later segments. */
		if (send)
			send_end(send);
		else if (agent->registration.whole_messages ||
			 !mad_is_rmpp(&packet->rmpp))
			return;
	}
	sender.length = length;
	agent->ops->receive(agent, &sender, mad);
}

void send_wait(struct mad_send *send)
{
	uint64_t wait = send->address.timeout_ms * MILLISECOND;

	if (send->acknowledged < send->segments &&
	    (!wait || wait > RMPP_ACKNOWLEDGEMENT_WAIT))
		wait = RMPP_ACKNOWLEDGEMENT_WAIT;
	send->deadline = clock_now() + wait;
	plane_wake_at(send->agent->plane, send->deadline);
}

void send_end(struct mad_send *send)
{
	list_remove(&send->agent->sends, &send->agent_node);
	list_remove(&send->agent->plane->sends, &send->plane_node);
	free(send->whole);
	free(send);
}

static void transmit(struct mad_send *send)
{
	if (send->segments)
		rmpp_send_unacknowledged(send);
	else
		plane_transmit(send->agent->plane, send->agent->port,
			       &send->packet);
}

int agent_send(struct mad_agent *agent, const struct mad_message *message,
	       void *whole)
{
	struct mad_send *send = calloc(1, sizeof(*send));

	if (!send) {
		free(whole);
		return -ENOMEM;
	}
	send->agent = agent;
	send->address = message->address;
	send->retries_left = message->address.retries;
	send->whole = whole;
	if (!mad_address_packet(agent->plane->fabric, agent->port,
				agent->registration.qpn, &send->address,
				&send->packet)) {
		send_end(send);
		return -EINVAL;
	}
	send->packet.mad = message->mad;
	if (agent_reassembles(agent, &message->rmpp))
		rmpp_prepare(send);
	if (message->type != MAD_AWAIT)
		transmit(send);
	if (!send->segments && !send->address.timeout_ms) {
		send_end(send);
		return 0;
	}
	list_append(&agent->sends, &send->agent_node);
	list_append(&agent->plane->sends, &send->plane_node);
	send_wait(send);
	return 0;
}

static void time_out(struct mad_send *send)
{
	send->address.status = ETIMEDOUT;
	send->address.length = sizeof(struct umad_hdr);
	send->agent->ops->receive(send->agent, &send->address,
				  &send->packet.mad);
	send_end(send);
}

void sends_expire(struct mad_plane *plane, uint64_t now)
{
	list_for_each(struct mad_send, send, &plane->sends, plane_node) {
		if (send->deadline > now) {
			plane_wake_at(plane, send->deadline);
		} else if (send->retries_left) {
			send->retries_left--;
			transmit(send);
			send_wait(send);
		} else {
			time_out(send);
		}
	}
}
