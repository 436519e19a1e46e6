#include "adapter/one_sided.h"

#include "adapter/requester.h"
#include "adapter/stream.h"
#include "link/direct.h"

#define PIECE_MAX (256 * KIB)
#define STAGED_MAX (2 * KIB)

static bool is_idle(const struct qp *qp, const struct wqe *wqe)
{
	const struct requester *requester = &qp->requester;

	return wqe->index == requester->done.index &&
	       requester->settled == requester->sent &&
	       outbound_has_passed(qp->peer, requester->ring_mark);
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
		stream_note_request(qp->peer, wqe->length);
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
		stream_note_request(qp->peer, wqe->length);
	if (requester->offset != requester->placed || !is_idle(qp, wqe) ||
	    qp->path->intercepted || !direct_is_possible(qp->peer) ||
	    stream_prefers_ring(qp->peer, wqe))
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
	stream_note_copied(qp->peer);
	*placed = transfer.length;
	return true;
}
