#include "daemon/mad/rmpp.h"

#include <stdlib.h>

#include "base/array.h"
#include "mgmt/agents/address.h"
#include "mgmt/agents/attributes.h"

/* Linux's values. */
#define WINDOW_SEGMENTS 64
#define REASSEMBLY_WAIT (40 * SECOND)

#define RMPP_HEADERS offsetof(struct umad_rmpp_packet, data)

/* A message of which some segments have come. */
struct reception {
	struct list_node node;
	struct mad_agent *agent;
	struct mad_packet first;
	uint64_t deadline;
	uint32_t received;
	uint32_t window_end;
	uint8_t *whole;
	size_t length;
	size_t capacity;
};

static size_t data_offset(const struct mad_packet *packet)
{
	return mad_rmpp_data_offset(packet->header.mgmt_class);
}

static size_t data_length(const struct mad_send *send)
{
	size_t offset = data_offset(&send->packet);

	return MAX(send->address.length, offset) - offset;
}

void rmpp_prepare(struct mad_send *send)
{
	size_t room = MAD_SIZE - data_offset(&send->packet);

	send->segments = MAX(howmany(data_length(send), room), 1);
	send->window_end = 1;
}

/* Payload lengths count each segment's class header, but no padding. */
static void send_segment(const struct mad_send *send, uint32_t number)
{
	const uint8_t *message =
		send->whole ? send->whole : (const uint8_t *)&send->packet.mad;
	struct mad_packet packet = send->packet;
	struct umad_rmpp_hdr *header = &packet.rmpp.rmpp_hdr;
	size_t offset = data_offset(&packet), room = MAD_SIZE - offset;
	size_t padding = send->segments * room - data_length(send);
	uint8_t *data = (uint8_t *)&packet.mad + offset;
	bool is_last = number == send->segments;

	memset(data, 0, room);
	memcpy(data, message + offset + (number - 1) * room,
	       is_last ? room - padding : room);
	*header = (struct umad_rmpp_hdr){
		.rmpp_version = UMAD_RMPP_VERSION,
		.rmpp_type = IB_RMPP_TYPE_DATA,
		.rmpp_rtime_flags = IB_RMPP_FLAG_ACTIVE,
		.seg_num = htobe32(number),
	};
	if (is_last) {
		header->rmpp_rtime_flags |= IB_RMPP_FLAG_LAST;
		header->paylen_newwin = htobe32(UMAD_LEN_RMPP_DATA - padding);
	}
	if (number == 1) {
		header->rmpp_rtime_flags |= IB_RMPP_FLAG_FIRST;
		header->paylen_newwin =
			htobe32(send->segments * UMAD_LEN_RMPP_DATA - padding);
	}
	plane_transmit(send->agent->plane, send->agent->port, &packet);
}

static void fill_window(struct mad_send *send)
{
	while (send->sent < MIN(send->window_end, send->segments))
		send_segment(send, ++send->sent);
}

void rmpp_send_unacknowledged(struct mad_send *send)
{
	send->sent = send->acknowledged;
	fill_window(send);
}

/* Answer `packet`, which `agent` has taken, with a header and no data. */
static void reply(const struct mad_agent *agent,
		  const struct mad_packet *packet, struct umad_rmpp_hdr header)
{
	struct mad_packet answer = *packet;
	size_t offset = data_offset(packet);

	header.rmpp_version = UMAD_RMPP_VERSION;
	header.rmpp_rtime_flags = IB_RMPP_FLAG_ACTIVE;
	answer.rmpp.rmpp_hdr = header;
	answer.header.method ^= UMAD_METHOD_RESP_MASK;
	memset((uint8_t *)&answer.mad + offset, 0, MAD_SIZE - offset);
	mad_turn_round(agent->plane->fabric, agent->port, &answer);
	plane_transmit(agent->plane, agent->port, &answer);
}

static void abort_transfer(const struct mad_agent *agent,
			   const struct mad_packet *packet, uint8_t status)
{
	reply(agent, packet,
	      (struct umad_rmpp_hdr){ .rmpp_type = IB_RMPP_TYPE_ABORT,
				      .rmpp_status = status });
}

static void acknowledge(const struct mad_agent *agent,
			const struct mad_packet *packet, uint32_t number,
			uint32_t window_end)
{
	reply(agent, packet,
	      (struct umad_rmpp_hdr){ .rmpp_type = IB_RMPP_TYPE_ACK,
				      .seg_num = htobe32(number),
				      .paylen_newwin = htobe32(window_end) });
}

static void take_acknowledgement(struct mad_send *send,
				 const struct mad_packet *packet)
{
	uint32_t window_end = be32toh(packet->rmpp.rmpp_hdr.paylen_newwin);
	uint32_t number = be32toh(packet->rmpp.rmpp_hdr.seg_num);

	if (window_end < number || number > send->segments ||
	    number > send->window_end) {
		abort_transfer(send->agent, packet,
			       window_end < number ? IB_RMPP_STATUS_W2S
						   : IB_RMPP_STATUS_S2B);
		send_end(send);
		return;
	}
	if (number < send->acknowledged || window_end < send->window_end)
		return;
	if (number == send->segments && !send->address.timeout_ms) {
		send_end(send);
		return;
	}
	if (number > send->acknowledged)
		send->retries_left = send->address.retries;
	send->acknowledged = number;
	send->sent = MAX(send->sent, number);
	send->window_end = window_end;
	fill_window(send);
	send_wait(send);
}

bool rmpp_take_reply(struct mad_plane *plane, uint32_t port,
		     const struct mad_packet *packet)
{
	uint8_t type = packet->rmpp.rmpp_hdr.rmpp_type;

	if (!mad_is_rmpp(&packet->rmpp) || type == IB_RMPP_TYPE_DATA)
		return false;
	list_for_each(struct mad_agent, agent, &plane->agents[port], node) {
		struct mad_send *send = agent_find_send(agent, packet);

		if (!send || !send->segments)
			continue;
		if (type == IB_RMPP_TYPE_ACK)
			take_acknowledgement(send, packet);
		else
			send_end(send);
		return true;
	}
	return false;
}

static void reception_end(struct reception *reception)
{
	list_remove(&reception->agent->plane->receptions, &reception->node);
	free(reception->whole);
	free(reception);
}

static struct reception *find_reception(const struct mad_agent *agent,
					const struct mad_packet *packet)
{
	list_for_each(struct reception, reception, &agent->plane->receptions,
		      node) {
		const struct mad_packet *first = &reception->first;

		if (reception->agent == agent &&
		    first->header.tid == packet->header.tid &&
		    first->header.method == packet->header.method &&
		    first->source_lid == packet->source_lid)
			return reception;
	}
	return NULL;
}

static struct reception *start_reception(struct mad_agent *agent,
					 const struct mad_packet *packet)
{
	struct reception *reception = malloc(sizeof(*reception));

	if (!reception)
		return NULL;
	*reception = (struct reception){
		.agent = agent,
		.first = *packet,
		.deadline = clock_now() + REASSEMBLY_WAIT,
		.window_end = 1,
	};
	list_append(&agent->plane->receptions, &reception->node);
	plane_wake_at(agent->plane, reception->deadline);
	return reception;
}

/* The first segment gives its headers too, and the last ends before padding. */
static bool append(struct reception *reception, const struct mad_packet *packet)
{
	const struct umad_rmpp_hdr *header = &packet->rmpp.rmpp_hdr;
	size_t start = reception->received ? data_offset(packet) : 0;
	size_t end = RMPP_HEADERS + be32toh(header->paylen_newwin);

	if (!(header->rmpp_rtime_flags & IB_RMPP_FLAG_LAST) || end > MAD_SIZE ||
	    end < data_offset(packet))
		end = MAD_SIZE;
	if (!bytes_reserve(&reception->whole, &reception->capacity,
			   reception->length + MAD_SIZE, MAD_MAX_LENGTH))
		return false;
	memcpy(reception->whole + reception->length,
	       (const uint8_t *)&packet->mad + start, MAD_SIZE - start);
	reception->length += end - start;
	reception->received++;
	return true;
}

static void take_next(struct reception *reception,
		      const struct mad_packet *packet)
{
	struct mad_agent *agent = reception->agent;

	if (!append(reception, packet)) {
		reply(agent, packet,
		      (struct umad_rmpp_hdr){ .rmpp_type = IB_RMPP_TYPE_STOP,
					      .rmpp_status =
						      IB_RMPP_STATUS_RESX });
		reception_end(reception);
	} else if (packet->rmpp.rmpp_hdr.rmpp_rtime_flags & IB_RMPP_FLAG_LAST) {
		acknowledge(agent, packet, reception->received,
			    reception->window_end);
		agent_take(agent, &reception->first, reception->whole,
			   reception->length);
		reception_end(reception);
	} else if (reception->received == reception->window_end) {
		reception->window_end += WINDOW_SEGMENTS;
		acknowledge(agent, packet, reception->received,
			    reception->window_end);
	}
}

/* An RMPP status, or 0 for a segment that makes sense. */
static uint8_t check_segment(const struct umad_rmpp_hdr *header)
{
	bool is_first = header->rmpp_rtime_flags & IB_RMPP_FLAG_FIRST;

	if (header->rmpp_version != UMAD_RMPP_VERSION)
		return IB_RMPP_STATUS_UNV;
	if (header->rmpp_status)
		return IB_RMPP_STATUS_BAD_STATUS;
	return is_first == (be32toh(header->seg_num) == 1)
		       ? 0
		       : IB_RMPP_STATUS_BAD_SEG;
}

/* Segments after a gap are dropped: the sender goes back to the last ACK. */
void rmpp_take_segment(struct mad_agent *agent, const struct mad_packet *packet)
{
	struct reception *reception = find_reception(agent, packet);
	const struct umad_rmpp_hdr *header = &packet->rmpp.rmpp_hdr;
	uint32_t number = be32toh(header->seg_num);

	if (header->rmpp_type != IB_RMPP_TYPE_DATA)
		return;
	if (check_segment(header)) {
		abort_transfer(agent, packet, check_segment(header));
		return;
	}
	if (!reception && number == 1)
		reception = start_reception(agent, packet);
	if (!reception) {
		/* The message has been taken, and its last ACK was lost. */
		if (number > 1 && header->rmpp_rtime_flags & IB_RMPP_FLAG_LAST)
			acknowledge(agent, packet, number,
				    number + WINDOW_SEGMENTS);
	} else if (number == reception->received + 1) {
		take_next(reception, packet);
	} else if (number == reception->received) {
		acknowledge(agent, packet, number, reception->window_end);
	}
}

void rmpp_expire(struct mad_plane *plane, uint64_t now)
{
	list_for_each(struct reception, reception, &plane->receptions, node) {
		if (reception->deadline > now) {
			plane_wake_at(plane, reception->deadline);
			continue;
		}
		abort_transfer(reception->agent, &reception->first,
			       IB_RMPP_STATUS_T2L);
		reception_end(reception);
	}
}

void rmpp_forget_agent(struct mad_agent *agent)
{
	list_for_each(struct reception, reception, &agent->plane->receptions,
		      node)
		if (reception->agent == agent)
			reception_end(reception);
}
