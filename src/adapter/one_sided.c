#include "adapter/one_sided.h"

#include "adapter/requester.h"
#include "link/direct.h"

/* A lone request this long is still done before a thread would have woken. */
#define LONE_MAX (64 * KIB)
#define LONE_WRITE_MAX (8 * MIB)
#define PIECE_MAX (256 * KIB)
#define STAGED_MAX (2 * KIB)
#define BURST_MIN 8
/* Two long requests between polls make a burst; one and a short one do not. */
#define LONG_WEIGHT 3
/* What a stream leaves between requests at most, besides the copying. */
#define DIALOGUE_GAP 300
#define WRITE_GAP MICROSECOND
#define READ_GAP (4 * MICROSECOND)
#define STREAM_BYTES_PER_NANOSECOND 8
/* Looking whether the peer still takes its turns costs it a cache miss. */
#define DIALOGUE_TURNS 64
/* The stream's other QPs follow a choice of the ring for this long. */
#define STREAM_HOLD (16 * MICROSECOND)
/* How long to watch a target that may be polling, and before asking the kernel.
 */
#define GLANCE (MICROSECOND / 2)
#define LONG_GLANCE (2 * MICROSECOND)

/* Requests to all peers, so that one's copies do not slow another's stream. */
static struct {
	uint32_t requests;
	uint64_t since;
} pace;

static bool is_idle(const struct qp *qp, const struct wqe *wqe)
{
	const struct requester *requester = &qp->requester;

	return wqe->index == requester->done.index &&
	       requester->settled == requester->sent &&
	       outbound_has_passed(qp->peer, requester->ring_mark);
}

/* `burst` counts requests, and halves each time that the program polls. */
static void note_request(struct stream *stream, uint32_t length)
{
	uint32_t polls = load_relaxed(&engine.polls);

	if (stream->polls_seen != polls)
		stream->burst /= 2;
	stream->polls_seen = polls;
	if (stream->burst < UINT16_MAX)
		stream->burst += length > LONE_MAX ? LONG_WEIGHT : 1;
	pace.requests++;
}

/*
 * Programs that take turns spin on their memory, and must not pass for a
 * stream. Their gap is one WRITE by the peer, or two by others. Nobody awaits a
 * READ.
 */
static uint64_t longest_gap(struct peer *peer, const struct wqe *wqe)
{
	struct stream *stream = &peer->stream;
	uint32_t before = stream->heard;

	if (wqe->operation == OP_READ)
		return READ_GAP;
	if (!stream->turns_left) {
		stream->heard = direct_visit_ticket(peer) + peer->in.tail;
		if (stream->heard == before)
			return WRITE_GAP;
		stream->turns_left = DIALOGUE_TURNS;
	}
	stream->turns_left--;
	return DIALOGUE_GAP;
}

/*
 * A stream is faster by ring, if the target is there to serve it. A program
 * that waits on its memory never polls, so a burst must also be quick.
 */
static bool prefers_ring(struct peer *peer, const struct wqe *wqe)
{
	struct stream *stream = &peer->stream;
	bool lone = stream->burst < BURST_MIN;
	uint64_t now, gap;

	if (lone &&
	    wqe->length <= (wqe->operation == OP_READ ? STAGED_MAX : LONE_MAX))
		return false;
	/*
	 * Its target may spin on the memory, where a thread would displace it.
	 */
	if (wqe->operation == OP_WRITE && wqe->length <= LONE_WRITE_MAX && lone)
		return peer_is_polling(peer, GLANCE);
	now = clock_now();
	if (now < stream->holds_until && peer->out.reaped != peer->out.head)
		return true;
	gap = (now - pace.since) / MAX(pace.requests, 1U);
	pace.since = now;
	pace.requests = 0;
	if (wqe->length <= LONE_MAX &&
	    gap > longest_gap(peer, wqe) +
			    wqe->length / STREAM_BYTES_PER_NANOSECOND)
		return false;
	if (!peer_is_serving(peer, now))
		return false;
	/* What is posted after the target has stopped must not wait for it. */
	if (outbound_has_passed(peer, peer->out.head) &&
	    !peer_is_polling(peer, LONG_GLANCE) && direct_is_stopped(peer))
		return false;
	stream->holds_until = now + STREAM_HOLD;
	return true;
}

/* The responder's checks of the connection. Returns its path to us, or NULL. */
static APART struct path *check_connection(const struct qp *qp,
					   const struct qp_gate *shared)
{
	struct qp_gate gate = *shared;
	const struct port *port = fabric_port(endpoint.fabric, gate.port);
	struct path *back;

	if (!port || gate.port != qp->path->dest ||
	    gate.service != qp->service || gate.dest_qpn != qp->number ||
	    gate.mtu_shift != qp->attributes.mtu_shift)
		return NULL;
	gate.address.pkey = port->pkeys[gate.pkey_index % PORT_PKEYS];
	back = path_get(gate.port, &gate.address);
	return pkeys_match(qp->pkey, gate.address.pkey) &&
			       back->dest == qp->hca->port && !back->intercepted
		       ? back
		       : NULL;
}

/* Those hold until the gate is opened anew, or the QP's path is found anew. */
static struct path *path_back(struct qp *qp, const struct qp_gate *gate,
			      uint32_t opening)
{
	struct requester *requester = &qp->requester;

	if (unlikely(!requester->path_back ||
		     requester->gate_opening != opening)) {
		requester->path_back = check_connection(qp, gate);
		requester->gate_opening = opening;
	}
	return requester->path_back;
}

/* The packets that would have crossed the cables. */
static void count(struct qp *qp, const struct wqe *wqe, struct path *back,
		  uint32_t length)
{
	struct segment data = qp_segment(qp, OP_WRITE, 0);

	data.length = length;
	if (!qp->requester.offset)
		data.flags |= SEGMENT_FIRST;
	if (qp->requester.offset + length == wqe->length) {
		data.flags |= SEGMENT_LAST;
		path_count_served(back, wqe->operation);
		census_count_visit(qp, wqe->operation == OP_READ, wqe->length);
	}
	if (wqe->operation == OP_READ) {
		data.operation = OP_READ_RESPONSE;
		path_count_segment(back, &data);
		if (data.flags & SEGMENT_FIRST)
			path_count(qp->path, 1,
				   operations[OP_READ].first_header);
		return;
	}
	path_count_segment(qp->path, &data);
	if (qp->service == SERVICE_RC && (data.flags & SEGMENT_LAST))
		path_count_acknowledgement(back);
}

/* Check and copy, with the transfer announced. Returns the path back. */
static struct path *visit(struct qp *qp, const struct wqe *wqe,
			  struct qp_gate *gate, struct transfer *transfer)
{
	struct key_use use = {
		.key = be32toh(wqe->remote->rkey),
		.access = transfer->writes ? IBV_ACCESS_REMOTE_WRITE
					   : IBV_ACCESS_REMOTE_READ,
		.length = wqe->length - qp->requester.offset,
		.iova = be64toh(wqe->remote->raddr) + qp->requester.offset,
		.qpn = qp->attributes.dest_qpn,
	};
	union gate_sequence found, moved;
	struct piece piece;
	struct path *back;

	if (load_acquire(&gate->open_qpn) != qp->attributes.dest_qpn)
		return NULL;
	found.word = load_relaxed(&gate->sequence.word);
	use.pd = gate->pd;
	back = path_back(qp, gate, gate->opening);
	if (!back || !(gate->access & use.access) ||
	    psn_distance(found.expected_psn, requester_psn(qp)))
		return NULL;
	if (key_resolve_in_peer(qp->peer, &use, &piece) ||
	    direct_copy(transfer, (uintptr_t)piece.start))
		return NULL;
	moved = found;
	moved.expected_psn += requester_packets(qp, transfer->length);
	/* If the QP has been halted since, that came after this request. */
	compare_and_swap(&gate->sequence.word, found.word, moved.word);
	return back;
}

/*
 * A piece that does not end the request is whole packets, so that the ring can
 * take over after it.
 */
static bool choose_piece(const struct qp *qp, const struct wqe *wqe,
			 const struct buffer *buffer, struct transfer *transfer)
{
	uint32_t offset = qp->requester.offset;
	uint32_t left = wqe->length - offset;
	uint32_t mtu = 1U << qp->attributes.mtu_shift;
	uint32_t length = 0;

	transfer->buffer = buffer;
	transfer->offset = offset;
	for (unsigned int i = 0; i < VISIT_BODY_PIECES && length < left; i++)
		length += buffer_at(buffer, offset + length).length;
	length = MIN(length, PIECE_MAX);
	transfer->ends_message = length == left;
	transfer->length = length == left ? length : length / mtu * mtu;
	return transfer->length;
}

/*
 * The kernel charges for each piece, and a message's tail is one. So a small
 * READ comes here in one piece, and is then put in its place in order. Returns
 * where it will be, or NULL if the transfer stays as it is.
 */
static const uint8_t *stage(struct transfer *transfer)
{
	static uint8_t bytes[STAGED_MAX];
	static struct buffer staging;

	if (transfer->writes || transfer->length <= TAIL_BYTES ||
	    transfer->length > STAGED_MAX)
		return NULL;
	buffer_set(&staging, bytes, transfer->length, 0);
	transfer->buffer = &staging;
	transfer->offset = 0;
	transfer->ends_message = false;
	return bytes;
}

/* An empty request makes no call, so it would not notice a dead peer. */
static bool is_placeable(const struct wqe *wqe)
{
	return !wqe->atomic && !wqe->srq && wqe->length &&
	       !(wqe->ending & SEGMENT_IMMEDIATE);
}

void one_sided_note_passed(struct qp *qp, const struct wqe *wqe)
{
	if (is_placeable(wqe))
		note_request(&qp->peer->stream, wqe->length);
}

bool one_sided_try(struct qp *qp, const struct wqe *wqe,
		   const struct buffer *buffer, uint32_t *placed)
{
	struct requester *requester = &qp->requester;
	struct transfer transfer;
	const uint8_t *staged;
	struct qp_gate *gate;
	struct path *back;

	if (!is_placeable(wqe))
		return false;
	if (!qp->peer)
		return false;
	if (!requester->offset)
		note_request(&qp->peer->stream, wqe->length);
	if (requester->offset != requester->placed || !is_idle(qp, wqe) ||
	    qp->path->intercepted || !direct_is_possible(qp->peer) ||
	    prefers_ring(qp->peer, wqe))
		return false;
	transfer = (struct transfer){ .peer = qp->peer,
				      .writes = wqe->operation == OP_WRITE };
	gate = qp_gate_in(qp->peer->home, qp->peer->id,
			  qp->attributes.dest_qpn);
	if (!gate || !choose_piece(qp, wqe, buffer, &transfer))
		return false;
	staged = stage(&transfer);

	direct_begin(&transfer, be32toh(wqe->remote->rkey),
		     qp->attributes.dest_qpn);
	back = visit(qp, wqe, gate, &transfer);
	direct_end(&transfer);
	if (!back)
		return false;
	if (staged)
		inbound_scatter(&(struct arrival){ .payload = staged }, 0,
				buffer, requester->offset, transfer.length);
	count(qp, wqe, back, transfer.length);
	if (qp->peer->stream.burst >= BURST_MIN)
		pace.since = clock_now();
	*placed = transfer.length;
	return true;
}
