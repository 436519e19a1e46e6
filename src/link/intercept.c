#include "link/intercept.h"

#include <stdlib.h>

#include "link/envelope.h"
#include "link/loss.h"
#include "link/transit.h"
#include "link/uplink.h"

/* How far ahead the dice are read, in packets. */
#define RUN_MAX 256

struct segment_parcel {
	struct parcel parcel;
	uint32_t member;
	bool remote;
	uint32_t captures;
	struct capture_record record;
	uint8_t payload[];
};

static struct passage passage_of(const struct path *path)
{
	return (struct passage){ path->source, path->dest, path->egress,
				 path->egress_count };
}

void intercept_cover(struct path *path)
{
	struct passage passage = passage_of(path);

	path->faults =
		faults_along(endpoint.fabric, KINDS_FOR_PACKETS, &passage);
	path->captures = captures_along(endpoint.fabric, &passage);
	path->lossy = path->faults || path->loss_per_byte > 0;
	path->intercepted = path->lossy || path->captures;
}

enum fault_opcode intercept_opcode(enum operation operation)
{
	static const uint8_t opcodes[OP_COUNT] = {
		[OP_SEND] = ON_SEND,
		[OP_WRITE] = ON_WRITE,
		[OP_READ] = ON_READ,
		[OP_COMPARE_SWAP] = ON_COMPARE_SWAP,
		[OP_FETCH_ADD] = ON_FETCH_ADD,
		[OP_READ_RESPONSE] = ON_READ_RESPONSE,
		[OP_ATOMIC_RESPONSE] = ON_ATOMIC_RESPONSE,
		[OP_ACKNOWLEDGE] = ON_ACK,
	};

	return opcodes[operation % OP_COUNT];
}

static bool is_multicast_copy(const struct shipment *shipment)
{
	return shipment->path->multicast &&
	       shipment->segment->dest_port != FABRIC_NONE;
}

void intercept_spare_overtakers(struct fault_trial *trial, uint32_t qpn)
{
	if (!trial->rules || !transit_is_reordering(qpn))
		return;
	for_each_bit(i, trial->rules)
		if (trial->table->rules[i].fault.kind == FAULT_REORDER)
			trial->rules &= ~(1ULL << i);
}

static struct fault_trial trial_of(const struct shipment *shipment)
{
	const struct segment *segment = shipment->segment;
	enum fault_opcode opcode = intercept_opcode(segment->operation);
	fault_set rules = shipment->path->faults;
	struct fault_trial trial;

	if (opcode == ON_ACK && (segment->syndrome & SYNDROME_KIND_MASK))
		opcode = ON_NAK;
	if (rules && is_multicast_copy(shipment)) {
		uint32_t cables[2];
		struct passage ends =
			passage_between(endpoint.fabric, segment->source_port,
					segment->dest_port, cables);

		rules &=
			faults_along(endpoint.fabric, KINDS_FOR_PACKETS, &ends);
	}
	trial = intercept_trial(rules, opcode, segment->source_qpn,
				segment->dest_qpn);
	intercept_spare_overtakers(&trial, segment->source_qpn);
	return trial;
}

static struct envelope envelope_of(const struct shipment *shipment)
{
	const struct segment *segment = shipment->segment;
	const struct path *path = shipment->path;
	const struct port *port = fabric_port(endpoint.fabric, path->source);
	struct gid_entry source = { .type = GID_TYPE_IB };
	struct envelope envelope;

	if (!port)
		return (struct envelope){ 0 };
	if (path->address.global)
		port_gid(endpoint.fabric, port, path->address.source_gid_index,
			 &source);
	envelope = (struct envelope){
		.network = { source.gid, path->address.gid, source.type,
			     shipment->flow_label, shipment->traffic_class,
			     shipment->hop_limit },
		.global = path->address.global,
		.udp_port = path->remote ? ROCE_UDP_PORT : 0,
		.service_level = shipment->service_level,
		.source_lid = port->lid,
		.dest_lid = path->address.lid,
	};
	if (segment->service == SERVICE_UD) {
		envelope.service_level = segment->datagram.service_level;
		envelope.source_lid = segment->datagram.source_lid;
	}
	if (source.type != GID_TYPE_IB)
		envelope_find_macs(&envelope, port,
				   fabric_port(endpoint.fabric, path->dest));
	return envelope;
}

static uint32_t captures_of(const struct shipment *shipment)
{
	return is_multicast_copy(shipment) ? 0 : shipment->path->captures;
}

static struct capture_record record_of(const struct shipment *shipment)
{
	struct capture_record record = { .kind = CAPTURED_SEGMENT,
					 .msn = shipment->msn,
					 .segment = *shipment->segment };

	if (shipment->path->captures || shipment->path->remote)
		record.envelope = envelope_of(shipment);
	return record;
}

static void show(const struct shipment *shipment, uint32_t captures,
		 bool corrupted)
{
	struct capture_record record;

	if (!captures)
		return;
	record = record_of(shipment);
	record.corrupted = corrupted;
	capture_show(&endpoint.capture, captures, &record, shipment->buffer,
		     shipment->offset);
}

void intercept_multicast(const struct shipment *shipment)
{
	show(shipment, shipment->path->captures, false);
}

static void lose(const struct shipment *shipment)
{
	const struct path *path = shipment->path;

	show(shipment,
	     captures_at_sender(endpoint.fabric, captures_of(shipment),
				path->source, path->dest),
	     false);
}

/* Returns whether the packet is gone. A bad CRC ends it at the last port. */
static bool is_ended_by(const struct shipment *shipment,
			const struct fate *fate)
{
	uint32_t dest = shipment->segment->dest_port;

	if (fate->dropped) {
		lose(shipment);
	} else if (fate->corrupted) {
		show(shipment, captures_of(shipment), true);
		count_bad_icrc(endpoint.fabric, dest);
	}
	return fate->dropped || fate->corrupted;
}

static void send_afar(const struct capture_record *record,
		      const struct buffer *buffer, uint32_t offset)
{
	const struct grh_fields *network = &record->envelope.network;
	struct udp_route route = { network->dest, network->traffic_class,
				   network->hop_limit };

	uplink_send(&route, &record->segment, buffer, offset,
		    (struct transport_extras){ record->msn, true });
}

static bool deliver(struct parcel *parcel)
{
	struct segment_parcel *held = (struct segment_parcel *)parcel;
	struct segment *segment = &held->record.segment;
	struct peer *peer = peer_connect(held->member);
	struct buffer payload;
	bool sent;

	buffer_set(&payload, held->payload, segment->length, 0);
	capture_begin(&endpoint.capture, held->captures);
	if (held->remote)
		send_afar(&held->record, &payload, 0);
	sent = held->remote ||
	       outbound_send(peer, segment, &payload, 0, SEND_URGENT);
	capture_put(&endpoint.capture, held->captures,
		    sent ? &held->record : NULL, &payload, 0);
	if (sent || segment->service == SERVICE_RC ||
	    !outbound_has_stalled(peer))
		return sent;
	counter_add(endpoint.fabric, segment->source_port,
		    COUNTER_XMIT_DISCARDS, 1);
	return true;
}

/* The segment is one packet. Without memory for a copy, it is lost. */
static void send_copy(const struct shipment *shipment, const struct fate *fate)
{
	const struct segment *segment = shipment->segment;
	size_t size = sizeof(struct segment_parcel) + segment->length;
	struct segment_parcel *held = malloc(size);

	if (!held)
		return;
	*held = (struct segment_parcel){
		.parcel = { .deliver = deliver,
			    .size = size,
			    .recallable =
				    segment->service == SERVICE_RC &&
				    segment->operation < OP_READ_RESPONSE },
		.member = shipment->peer ? shipment->peer->id : MEMBER_NONE,
		.remote = shipment->path->remote,
		.captures = captures_of(shipment),
		.record = record_of(shipment),
	};
	buffer_gather(shipment->buffer, shipment->offset, segment->length,
		      held->payload);
	transit_send(segment->source_qpn, &held->parcel, fate);
}

static void send_copies(const struct shipment *shipment,
			const struct fate *fate)
{
	send_copy(shipment, fate);
	if (fate->duplicated)
		send_copy(shipment, &(struct fate){ .arrives = fate->arrives });
}

static struct fate decide(const struct shipment *shipment,
			  const struct fault_trial *trial)
{
	return faults_decide(trial, segment_wire_bytes(shipment->segment) +
					    shipment->path->packet_overhead);
}

/* Packets that no rule hits stay one segment, and may still be lent. */
static enum shipped send_spared(const struct shipment *shipment,
				const struct fault_trial *trial)
{
	struct segment *segment = shipment->segment;
	uint32_t captures = captures_of(shipment);
	struct capture_record record;
	bool sent;

	if (captures)
		segment_cut(segment, CAPTURE_PAYLOAD_MAX);
	capture_begin(&endpoint.capture, captures);
	sent = shipment->path->remote ||
	       outbound_send(shipment->peer, segment, shipment->buffer,
			     shipment->offset, shipment->flags);
	record = record_of(shipment);
	if (shipment->path->remote)
		send_afar(&record, shipment->buffer, shipment->offset);
	capture_put(&endpoint.capture, captures, sent ? &record : NULL,
		    shipment->buffer, shipment->offset);
	if (!sent)
		return SHIPPED_NO_ROOM;
	faults_pass(trial, segment_packets(segment));
	return SHIPPED;
}

APART enum shipped intercept_send(const struct shipment *shipment)
{
	struct segment *segment = shipment->segment;
	uint32_t qpn = segment->source_qpn, spared;
	struct fault_trial trial;
	struct fate fate;

	if (!transit_admits(qpn))
		return SHIPPED_LATER;
	if (loss_takes_segment(shipment->path, segment)) {
		lose(shipment);
		return SHIPPED;
	}
	trial = trial_of(shipment);
	spared = faults_spare(&trial, MIN(segment_packets(segment), RUN_MAX));
	if (spared && !transit_is_busy(qpn)) {
		if (trial.rules)
			segment_cut(segment, spared << segment->mtu_shift);
		return send_spared(shipment, &trial);
	}
	segment_cut(segment, 1U << segment->mtu_shift);
	fate = decide(shipment, &trial);
	if (!is_ended_by(shipment, &fate))
		send_copies(shipment, &fate);
	return SHIPPED;
}

APART bool intercept_receipt(const struct shipment *shipment)
{
	struct fault_trial trial;
	struct fate fate;

	if (loss_takes_segment(shipment->path, shipment->segment)) {
		lose(shipment);
		return false;
	}
	trial = trial_of(shipment);
	fate = decide(shipment, &trial);
	if (is_ended_by(shipment, &fate))
		return false;
	if (!fate.arrives && !fate.overtakers &&
	    !transit_is_busy(shipment->segment->source_qpn)) {
		show(shipment, captures_of(shipment), false);
		if (fate.duplicated)
			send_copy(shipment, &fate);
		return true;
	}
	send_copies(shipment, &fate);
	return false;
}
