#include "adapter/datagram.h"

#include "adapter/multicast.h"
#include "adapter/receive.h"
#include "adapter/silence.h"
#include "wire/grh.h"

#define AV_HAS_GRH (1U << 30)
#define AV_GID_INDEX_SHIFT 20
/* With this bit, a request asks for the QP's own Q_Key. */
#define QKEY_OWN (1U << 31)

static struct address address_of(const struct qp *qp,
				 const struct mlx5_wqe_av *vector)
{
	uint32_t word = be32toh(vector->grh_gid_fl);
	struct address address = { .pkey = qp->pkey };

	/* On Ethernet the LID's field holds a UDP port. */
	if (!qp->hca->ethernet)
		address.lid = be16toh(vector->rlid);
	if (qp->hca->ethernet || (word & AV_HAS_GRH)) {
		address.global = true;
		address.source_gid_index = word >> AV_GID_INDEX_SHIFT;
		memcpy(&address.gid, vector->rgid, sizeof(address.gid));
	}
	return address;
}

static struct segment segment_of(const struct qp *qp, const struct wqe *wqe,
				 const struct port *port,
				 const struct path *path)
{
	const struct mlx5_wqe_av *vector = wqe->address;
	uint32_t qkey = be32toh(vector->key.qkey.qkey);
	struct segment segment = qp_segment(qp, OP_SEND, qp->requester.sent);

	segment.flags = SEGMENT_FIRST | wqe->ending;
	segment.dest_qpn = be32toh(vector->dqp_dct) & QPN_MASK;
	segment.length = wqe->length;
	segment.immediate = wqe->immediate;
	segment.datagram.qkey = qkey & QKEY_OWN ? qp->attributes.qkey : qkey;
	if (!qp->hca->ethernet) {
		segment.datagram.source_lid =
			port->lid | (vector->fl_mlid & ((1U << port->lmc) - 1));
		segment.datagram.dest_lid = path->address.lid;
		segment.datagram.service_level = vector->stat_rate_sl & 0xf;
	}
	return segment;
}

static void prepend_grh(const struct mlx5_wqe_av *vector,
			const struct port *port, const struct address *address,
			uint8_t header[GRH_SIZE], struct segment *segment,
			struct buffer *payload)
{
	struct gid_entry source = { .type = GID_TYPE_IB };

	port_gid(endpoint.fabric, port, address->source_gid_index, &source);
	grh_build(&(struct grh_fields){ source.gid, address->gid, source.type,
					be32toh(vector->grh_gid_fl),
					vector->tclass, vector->hop_limit },
		  segment, header);
	memmove(payload->pieces + 1, payload->pieces,
		payload->count++ * sizeof(struct piece));
	payload->pieces[0] = (struct piece){ header, GRH_SIZE, 0 };
	payload->length += GRH_SIZE;
	segment->length += GRH_SIZE;
	segment->flags |= SEGMENT_GRH;
}

static APART bool send_to_listeners(struct qp *qp, const struct path *path,
				    struct segment *segment,
				    const struct buffer *payload)
{
	uint32_t *reached = &qp->requester.listeners_reached;

	for (; *reached < path->listener_count; ++*reached) {
		const struct listener *listener = &path->listeners[*reached];

		segment->dest_port = listener->port;
		if (!qp_send(qp, peer_connect(listener->member), segment,
			     payload, 0, 0))
			return false;
	}
	*reached = 0;
	if (path->captures)
		shipping_show_multicast(qp, segment, payload);
	return true;
}

HOT bool datagram_send(struct qp *qp, const struct wqe *wqe,
		       struct buffer *payload)
{
	const struct port *port = qp->hca->entry;
	struct address address;
	uint8_t header[GRH_SIZE];
	struct segment segment;
	struct peer *peer = NULL;
	struct path *path = qp->path;

	qp_refresh(qp);
	address = address_of(qp, wqe->address);
	if (!path || path->epoch != endpoint.epoch ||
	    !address_equal(&path->address, &address))
		qp->path = path = path_get(qp->hca->port, &address);
	segment = segment_of(qp, wqe, port, path);
	if (address.global)
		prepend_grh(wqe->address, port, &address, header, &segment,
			    payload);
	if (path->dest != FABRIC_NONE)
		peer = peer_connect(qpn_owner(segment.dest_qpn).member);
	if (path->multicast && segment.dest_qpn == QPN_MULTICAST
		    ? !send_to_listeners(qp, path, &segment, payload)
		    : !qp_send(qp, peer, &segment, payload, 0, 0))
		return false;
	if (unlikely(!peer) && !path->multicast)
		silence_explain_unsent(qp, &segment);
	path_count_segment(path, &segment);
	return true;
}

static bool has_right_qkey(const struct qp *qp, const struct segment *segment)
{
	if (likely(segment->datagram.qkey == qp->attributes.qkey))
		return true;
	qp_count(qp, COUNTER_QKEY_VIOLATIONS);
	silence_explain_qkey(qp, segment);
	return false;
}

static void deliver(struct qp *qp, const struct arrival *arrival)
{
	const struct segment *segment = &arrival->segment;
	const struct port *port = qp->hca->entry;
	bool has_grh = segment->flags & SEGMENT_GRH;
	/* A buffer has room for a GRH whether or not there is one. */
	uint32_t start = has_grh ? 0 : GRH_SIZE;
	enum work_error error;
	struct buffer buffer;

	if (!has_right_qkey(qp, segment))
		return;
	if (unlikely(!receive_take(qp))) {
		qp_count(qp, COUNTER_OUT_OF_BUFFER);
		silence_explain_no_receive(qp, segment);
		return;
	}
	error = receive_resolve(qp, start, start + segment->length, &buffer);
	if (unlikely(error)) {
		receive_fail(qp, error);
		return;
	}
	inbound_scatter(arrival, 0, &buffer, start, segment->length);
	census_count_arrival(qp->census, false,
			     start + segment->length - GRH_SIZE);
	receive_complete(
		qp, segment, start + segment->length,
		&(struct receive_source){
			.lid = segment->datagram.source_lid,
			.path_bits = segment->datagram.dest_lid &
				     ((1U << port->lmc) - 1),
			.service_level =
				qp->hca->ethernet && has_grh
					? grh_roce_packet_type(arrival->payload)
					: segment->datagram.service_level,
			.has_grh = has_grh,
		});
}

HOT bool datagram_take(struct qp *qp, struct arrival *arrival)
{
	if (unlikely(receive_is_due(qp)))
		return false;
	deliver(qp, arrival);
	inbound_answer(arrival, RECEIPT_ACKNOWLEDGED);
	return true;
}

APART bool datagram_take_multicast(struct arrival *arrival)
{
	const struct segment *segment = &arrival->segment;
	const struct group *group = NULL;

	if (segment->flags & SEGMENT_GRH) {
		struct gid gid = grh_dest(arrival->payload);

		group = multicast_find(segment->dest_port, &gid,
				       segment->datagram.dest_lid);
	}
	for (uint32_t i = 0; group && i < group->qp_count; i++)
		if (receive_is_due(group->qps[i]))
			return false;
	for (uint32_t i = 0; group && i < group->qp_count; i++) {
		struct qp *qp = group->qps[i];

		if (qp_admits(qp, segment) &&
		    !(qp->blocks_own_multicast &&
		      qp->number == segment->source_qpn))
			deliver(qp, arrival);
	}
	inbound_answer(arrival, RECEIPT_ACKNOWLEDGED);
	return true;
}
