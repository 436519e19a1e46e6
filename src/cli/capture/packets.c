#include "cli/capture/packets.h"

#include <net/ethernet.h>

#include "link/envelope.h"
#include "wire/icrc.h"
#include "wire/lrh.h"
#include "wire/offload.h"

uint32_t record_packets(const struct capture_record *record)
{
	const struct segment *segment = &record->segment;

	if (record->kind == CAPTURED_FRAME)
		return segment->length > 0;
	return record->kind == CAPTURED_SEGMENT && segment_is_valid(segment) &&
			       transport_can_carry(segment)
		       ? segment_packets(segment)
		       : 0;
}

enum medium record_medium(const struct capture_record *record)
{
	return record->kind == CAPTURED_SEGMENT &&
			       record->envelope.network.type == GID_TYPE_IB
		       ? MEDIUM_INFINIBAND
		       : MEDIUM_ETHERNET;
}

/* As Linux chooses it: the same both ways, and spread by the flow label. */
static uint16_t udp_port_of(const struct envelope *envelope,
			    const struct segment *segment)
{
	uint64_t product = (uint64_t)segment->source_qpn * segment->dest_qpn;
	uint32_t label;

	product ^= product >> 20;
	product ^= product >> 40;
	label = (envelope->network.flow_label ?: product) & 0xfffff;
	return envelope->udp_port ?: 0xc000 | (label ^ label >> 14);
}

/* All that goes before a BTH with `size` bytes from there on. */
static uint32_t put_envelope(const struct capture_record *record,
			     const uint8_t *payload, uint32_t size,
			     uint8_t *packet)
{
	struct envelope envelope = record->envelope;
	uint32_t length = LRH_SIZE + (envelope.global ? GRH_SIZE : 0);
	struct lrh_fields local = {
		.lane = record->segment.dest_qpn ? 0 : LANE_MANAGEMENT,
		.service_level = envelope.service_level,
		.global = envelope.global,
		.source_lid = envelope.source_lid,
		.dest_lid = envelope.dest_lid,
	};

	if (record->segment.flags & SEGMENT_GRH)
		grh_read_traffic(payload, &envelope.network);
	if (record_medium(record) == MEDIUM_ETHERNET)
		return envelope_build_roce(
			&envelope, udp_port_of(&envelope, &record->segment), 0,
			size, packet);
	lrh_build(&local, length + size, packet);
	if (envelope.global)
		grh_build_for_packet(&envelope.network, size,
				     packet + LRH_SIZE);
	return length;
}

/* Over IPv6, Wireshark calls it an error to have none. */
static void fill_udp_checksum(uint8_t *frame, uint32_t length)
{
	struct frame_fields fields;

	frame_parse(frame, length, &fields);
	offload_fill(frame, length, &fields, LAYER_OUTER, CHECKSUM_TRANSPORT);
}

static uint32_t render_transport(const struct capture_record *record,
				 const uint8_t *payload, uint32_t index,
				 uint8_t *packet)
{
	bool infiniband = record_medium(record) == MEDIUM_INFINIBAND;
	const struct grh_fields *network = &record->envelope.network;
	uint8_t headers[TRANSPORT_HEADERS_MAX];
	struct transport_layout layout = transport_encode(
		&record->segment, payload, index,
		(struct transport_extras){
			record->msn,
			record->envelope.udp_port &&
				index + 1 ==
					segment_packets(&record->segment) },
		headers);
	uint32_t size = transport_size(&layout);
	uint32_t before = put_envelope(record, payload, size, packet);
	uint32_t link = infiniband ? 0 : ETH_HLEN;
	uint8_t *end;

	end = mempcpy(packet + before, headers, layout.header_size);
	end = mempcpy(end, payload + layout.offset, layout.length);
	end = mempcpy(end, "\0\0\0", layout.padding);
	icrc_store(icrc_of(network->type, packet + link, before - link,
			   packet + before, size),
		   end);
	/* The damage is inside a switch, so the link's own CRC is right. */
	end[layout.length ? -1 : 0] ^= record->corrupted;
	if (infiniband)
		vcrc_append(packet, before + size);
	else if (network->type == GID_TYPE_ROCE_V2 &&
		 !gid_is_ipv4(&network->source))
		fill_udp_checksum(packet, before + size);
	return before + size + (infiniband ? VCRC_SIZE : 0);
}

uint32_t record_render(const struct capture_record *record,
		       const uint8_t *payload, uint32_t index, uint8_t *packet)
{
	uint32_t length = record->segment.length;

	if (record->kind == CAPTURED_SEGMENT)
		return render_transport(record, payload, index, packet);
	memcpy(packet, payload, length);
	packet[length - 1] ^= record->corrupted;
	return length;
}
