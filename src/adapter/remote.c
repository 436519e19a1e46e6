#include "adapter/remote.h"

#include "adapter/completer.h"
#include "adapter/datagram.h"
#include "adapter/requester.h"
#include "adapter/responder.h"
#include "link/uplink.h"

/*
 * Responses have no window, so a READ goes as requests for pieces that fit a
 * small socket buffer. Their bounds are fixed: a repeat must lie within one.
 */
#define READ_PIECE_BYTES (64 * KIB)
#define READ_PIECE_PACKETS 64U
/* In `source_port`: this is no port, and no path leads to it either. */
#define FROM_AFAR (FABRIC_NONE - 1)
#define FROM_AFAR_ASKING (FABRIC_NONE - 2)

static struct udp_route route_of(const struct qp *qp)
{
	return (struct udp_route){ qp->path->address.gid,
				   qp->attributes.traffic_class,
				   qp->attributes.hop_limit };
}

static uint32_t fetches_under_way(const struct qp *qp)
{
	const struct remote *remote = &qp->remote;
	uint32_t count = 0;

	for (uint32_t i = 0; i < MIN(remote->fetches, MAX_FETCHES); i++)
		count += psn_after(remote->fetch_ends[i],
				   qp->requester.settled) &&
			 !psn_after(remote->fetch_ends[i], requester_psn(qp));
	return count;
}

/* These two return how many PSNs may go. */
static uint32_t fit_fetch(struct qp *qp, struct segment *segment, uint32_t room)
{
	uint32_t piece =
		MIN(READ_PIECE_BYTES, READ_PIECE_PACKETS << segment->mtu_shift);
	uint32_t psn = requester_psn(qp), packets;
	struct remote *remote = &qp->remote;

	segment->remote.length = MIN(segment->remote.length,
				     piece - qp->requester.offset % piece);
	packets = packet_count(segment->remote.length, segment->mtu_shift);
	if (psn != qp->requester.settled &&
	    (packets > room ||
	     fetches_under_way(qp) >= qp->attributes.send_fetches))
		return 0;
	if (psn == qp->requester.sent)
		remote->fetch_ends[remote->fetches++ % MAX_FETCHES] =
			psn + packets;
	return packets;
}

static uint32_t fit_data(struct segment *segment, uint32_t room,
			 uint32_t window)
{
	uint32_t half = (window + 1) / 2;
	uint32_t packets = MIN(segment_packets(segment), half);

	/* Slivers would cost a system call and an acknowledgement each. */
	if (packets > room)
		return 0;
	segment_cut(segment, packets << segment->mtu_shift);
	return packets;
}

static void start_probe_timer(struct qp *qp, uint64_t now)
{
	struct remote *remote = &qp->remote;

	remote->probe_at = now + congestion_patience(&remote->congestion);
	engine.next_timer_scan = MIN(engine.next_timer_scan, remote->probe_at);
}

/* Cut an RC request to the window. Returns false if it must wait. */
static bool admit_request(struct qp *qp, struct segment *segment)
{
	struct remote *remote = &qp->remote;
	uint32_t window = congestion_window(&remote->congestion);
	uint32_t psn = requester_psn(qp), used = psn - qp->requester.settled;
	uint32_t room = window - MIN(window, used);
	uint32_t packets = operations[segment->operation].fetches
				   ? fit_fetch(qp, segment, room)
				   : fit_data(segment, room, window);

	if (!packets)
		return false;
	if (psn == qp->requester.sent)
		congestion_note_sent(&remote->congestion, psn + packets);
	if (!used)
		start_probe_timer(qp, clock_now());
	return true;
}

APART bool remote_send(struct qp *qp, struct segment *segment,
		       const struct buffer *buffer, uint32_t offset)
{
	struct udp_route route = route_of(qp);

	if (qp->service == SERVICE_RC &&
	    segment->operation < OP_READ_RESPONSE &&
	    !admit_request(qp, segment))
		return false;
	if (unlikely(qp->path->intercepted))
		return shipping_send(qp, NULL, segment, buffer, offset, 0) ==
		       SHIPPED;
	uplink_send(&route, segment, buffer, offset,
		    (struct transport_extras){ qp->responder.messages, true });
	return true;
}

APART void remote_answer(struct qp *qp, const struct segment *request,
			 uint32_t receipt)
{
	struct udp_route route = route_of(qp);
	struct segment answer = shipping_ack_for(qp, request, receipt);
	bool is_asked_for = (request->flags & SEGMENT_LAST) ||
			    request->source_port == FROM_AFAR_ASKING;

	if (receipt == RECEIPT_SILENT ||
	    (request->source_port != FROM_AFAR &&
	     request->source_port != FROM_AFAR_ASKING))
		return;
	if (receipt == RECEIPT_ACKNOWLEDGED &&
	    (operations[request->operation].fetches || !is_asked_for))
		return;
	if (likely(!qp->path->intercepted) ||
	    shipping_acknowledge(qp, NULL, &answer))
		uplink_acknowledge(&route, &answer, qp->responder.messages);
	/* A capture has seen it, so the next one must not replace it. */
	if (unlikely(qp->path->captures))
		uplink_flush();
}

static void take_response(struct qp *qp, struct arrival *arrival)
{
	const struct requester *requester = &qp->requester;
	struct congestion *congestion = &qp->remote.congestion;
	uint32_t settled = requester->settled, psn = requester_psn(qp);

	completer_take_response(qp, arrival);
	if (requester->settled != settled) {
		congestion_note_progress(congestion, requester->settled,
					 requester->settled - settled);
		start_probe_timer(qp, clock_now());
	}
	if (psn_after(psn, requester_psn(qp)))
		congestion_note_loss(congestion, requester_psn(qp),
				     requester->sent);
}

/* Make a connection's segment look as a local peer's would. */
static bool admit_sender(struct qp *qp, struct segment *segment)
{
	const struct path *path = qp->path;

	if (!path->remote ||
	    udp_segment_tag(segment) != roce_sender_tag(&endpoint.fabric->roce,
							&path->address.gid)) {
		qp_count(qp, COUNTER_RCV_CONSTRAINT_ERRORS);
		return false;
	}
	segment->source_port = udp_segment_asks_for_ack(segment)
				       ? FROM_AFAR_ASKING
				       : FROM_AFAR;
	segment->source_qpn = qp->attributes.dest_qpn;
	/* A last packet does not show the MTU. */
	if ((segment->flags & SEGMENT_LAST) &&
	    segment->mtu_shift == MTU_MAX_SHIFT &&
	    segment->length <= 1U << qp->attributes.mtu_shift)
		segment->mtu_shift = qp->attributes.mtu_shift;
	return true;
}

APART bool remote_take(struct qp *qp, struct arrival *arrival)
{
	struct segment *segment = &arrival->segment;

	segment->dest_port = endpoint.fabric->roce.port;
	if (!arrival->payload || !qp_admits(qp, segment) ||
	    (qp->service != SERVICE_UD && !admit_sender(qp, segment))) {
		inbound_answer(arrival, RECEIPT_SILENT);
		return true;
	}
	if (qp->service == SERVICE_UD)
		return datagram_take(qp, arrival);
	if (segment->operation < OP_READ_RESPONSE)
		return responder_take(qp, arrival);
	take_response(qp, arrival);
	inbound_answer(arrival, RECEIPT_ACKNOWLEDGED);
	requester_run(qp);
	return true;
}

/*
 * A lost last packet, or a lost NAK, draws no answer. The QP's own timeout is
 * far too long for that, so probes come between its retries, and use up none.
 */
APART uint64_t remote_tick(struct qp *qp, uint64_t now)
{
	const struct requester *requester = &qp->requester;
	struct remote *remote = &qp->remote;

	if (requester->rnr_waiting || !qp->attributes.retry_count ||
	    !qp->attributes.timeout)
		return UINT64_MAX;
	if (now >= remote->probe_at) {
		congestion_note_probe(&remote->congestion, requester->settled,
				      requester->sent);
		requester_go_back(qp, requester->settled);
		start_probe_timer(qp, now);
	}
	return remote->probe_at;
}

const char *remote_silence(const struct qp *qp)
{
	const struct address *address = &qp->path->address;

	if (qp->path->remote)
		return "its machine is silent: check that it runs with --roce "
		       "and allows this address, that UDP port 4791 gets "
		       "through, and the QP's state, PSN and MTU";
	if (qp->path->dest != FABRIC_NONE || qp->path->multicast ||
	    qp->hca->entry->state != PORT_ACTIVE || !qp->hca->ethernet ||
	    !roce_is_on(&endpoint.fabric->roce))
		return NULL;
	if (qp->hca->port != endpoint.fabric->roce.port)
		return "no port has its address, and only the default host "
		       "reaches other machines";
	if (address->source_gid_index != ROCE_GID_INDEX)
		return "only GID index 3 reaches other machines";
	return "its address is outside the subnets that are heard: see --allow";
}
