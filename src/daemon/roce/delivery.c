#include "daemon/roce/delivery.h"

#include "fabric/counters.h"
#include "link/outbound.h"
#include "link/udp.h"

/* Everybody's packets wait while one process takes none. */
#define PATIENCE (20 * MILLISECOND)
#define NAP MILLISECOND

/* Returns false if the process has gone, or has stopped taking records. */
static bool wait_for_room(struct delivery *delivery, uint32_t member)
{
	struct peer *peer = peer_connect(member);

	if (!peer || outbound_stall(peer, clock_now()) > PATIENCE)
		return false;
	member_wake(peer->member, MEMBER_POLLING);
	pump_wait(&delivery->pump, NAP);
	return true;
}

/* Send what there is room for. Returns false if that is nothing. */
static bool send_part(struct delivery *delivery, struct peer *peer)
{
	struct segment *rest = &delivery->segment, part = *rest;
	uint32_t offset = delivery->payload.length - rest->length;

	udp_mark_segment(&part, delivery->sender, delivery->asks_for_ack);
	if (!outbound_send(peer, &part, &delivery->payload, offset, 0))
		return false;
	rest->psn += segment_packets(&part);
	rest->length -= part.length;
	rest->flags &= ~SEGMENT_FIRST;
	delivery->waiting = rest->length;
	return true;
}

/* A program has no reason to poll for these, though it did a moment ago. */
static bool is_one_sided(const struct segment *segment)
{
	return segment->operation > OP_SEND &&
	       segment->operation < OP_READ_RESPONSE &&
	       !(segment->flags & SEGMENT_IMMEDIATE);
}

void delivery_flush(struct delivery *delivery)
{
	const struct segment *segment = &delivery->segment;

	while (delivery->waiting) {
		uint32_t member = qpn_owner(segment->dest_qpn).member;
		struct peer *peer = peer_connect(member);

		if (!send_part(delivery, peer) &&
		    !wait_for_room(delivery, member)) {
			counter_add(endpoint.fabric, endpoint.fabric->roce.port,
				    COUNTER_BUFFER_OVERRUN_ERRORS,
				    segment_packets(segment));
			delivery->waiting = false;
		} else if (peer && !delivery->waiting &&
			   is_one_sided(segment)) {
			member_wake(peer->member, MEMBER_POLLING);
		}
	}
}

static bool continues(const struct delivery *delivery, uint64_t sender,
		      const struct segment *next)
{
	const struct segment *run = &delivery->segment;

	if (!delivery->waiting || (run->flags & SEGMENT_LAST) ||
	    (next->flags & SEGMENT_FIRST) ||
	    delivery->payload.count == BUFFER_MAX_PIECES)
		return false;
	return sender == delivery->sender && next->dest_qpn == run->dest_qpn &&
	       next->operation == run->operation &&
	       next->service == run->service && next->pkey == run->pkey &&
	       !((next->flags ^ run->flags) & SEGMENT_XRC) &&
	       segment_srq(next) == segment_srq(run) &&
	       !psn_distance(next->psn, run->psn + segment_packets(run)) &&
	       (next->flags & SEGMENT_LAST
			? next->length <= 1U << run->mtu_shift
			: next->mtu_shift == run->mtu_shift);
}

void delivery_add(struct delivery *delivery, const struct grh_fields *fields,
		  const struct transport_packet *packet)
{
	uint64_t sender =
		roce_sender_tag(&endpoint.fabric->roce, &fields->source);
	const struct segment *next = &packet->segment;
	struct segment *run = &delivery->segment;
	uint8_t header[GRH_SIZE];

	if (continues(delivery, sender, next)) {
		run->flags |= next->flags;
		run->immediate = next->immediate;
		delivery->asks_for_ack |= packet->extras.asks_for_ack;
	} else {
		delivery_flush(delivery);
		*run = *next;
		delivery->waiting = true;
		delivery->sender = sender;
		delivery->asks_for_ack = packet->extras.asks_for_ack;
		buffer_clear(&delivery->payload);
	}
	if (next->service == SERVICE_UD) {
		grh_build(fields, next, header);
		buffer_append(&delivery->payload, header, GRH_SIZE, 0);
		run->flags |= SEGMENT_GRH;
	}
	buffer_append(&delivery->payload, (uint8_t *)packet->payload,
		      next->length, 0);
	run->length = delivery->payload.length;
	/* `header` and an atomic's operands last no longer than this call. */
	if (run->flags & SEGMENT_LAST)
		delivery_flush(delivery);
}
