#include "link/uplink.h"

#include <stdlib.h>

#include "link/transit.h"

bool uplink_is_loaded;

/* NULL until the first packet. */
static struct udp_sender *sender;

static struct {
	bool held;
	struct udp_route route;
	struct segment segment;
	uint32_t msn;
} ack;

static APART bool open_sender(void)
{
	struct request request = { .type = REQUEST_ROCE_SOCKET };
	struct message_fds take;
	struct reply reply;

	sender = calloc(1, sizeof(*sender));
	if (sender && !endpoint_call(&request, NULL, &reply, &take) &&
	    !hidden_fd_adopt(&sender->socket, take.fd[0])) {
		sender->fabric = endpoint.fabric;
		return true;
	}
	free(sender);
	sender = NULL;
	return false;
}

static void release_ack(void)
{
	struct buffer nothing;

	if (!ack.held)
		return;
	ack.held = false;
	buffer_clear(&nothing);
	uplink_send(&ack.route, &ack.segment, &nothing, 0,
		    (struct transport_extras){ .msn = ack.msn });
}

void uplink_send(const struct udp_route *route, const struct segment *segment,
		 const struct buffer *buffer, uint32_t offset,
		 struct transport_extras extras)
{
	struct udp_route own = *route;

	/* A datagram brings its own traffic class and hop limit. */
	if ((segment->flags & SEGMENT_GRH) && buffer->count) {
		struct grh_fields fields;

		grh_read_traffic(buffer->pieces[0].start, &fields);
		own.traffic_class = fields.traffic_class;
		own.hop_limit = fields.hop_limit;
	}
	release_ack();
	if ((!sender && !open_sender()) || !transport_can_carry(segment))
		return;
	udp_queue(sender, &own, segment, buffer, offset, extras);
	uplink_is_loaded = true;
}

void uplink_acknowledge(const struct udp_route *route,
			const struct segment *answer, uint32_t msn)
{
	if (ack.segment.syndrome != SYNDROME_ACK ||
	    ack.segment.source_qpn != answer->source_qpn)
		release_ack();
	ack = (typeof(ack)){ true, *route, *answer, msn };
	uplink_is_loaded = true;
}

APART void uplink_flush(void)
{
	release_ack();
	if (sender)
		udp_flush(sender);
	uplink_is_loaded = false;
}

void uplink_close(void)
{
	transit_expedite();
	uplink_flush();
	if (sender)
		hidden_fd_close(&sender->socket);
	free(sender);
	uplink_forget();
}

void uplink_forget(void)
{
	sender = NULL;
	ack.held = uplink_is_loaded = false;
}
