#include "cli/faults/packets.h"

#include <net/ethernet.h>

#include "wire/icrc.h"
#include "wire/lrh.h"
#include "wire/offload.h"

#define ETHERTYPE_ROCE_V1 0x8915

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
static uint16_t source_port_of(const struct grh_fields *network,
			       const struct segment *segment)
{
	uint64_t product = (uint64_t)segment->source_qpn * segment->dest_qpn;
	uint32_t label;

	product ^= product >> 20;
	product ^= product >> 40;
	label = (network->flow_label ?: product) & 0xfffff;
	return 0xc000 | (label ^ label >> 14);
}

/* Each of these two returns the size of the headers before the BTH. */

static uint32_t put_infiniband(const struct capture_record *record,
			       const struct grh_fields *network, uint32_t size,
			       uint8_t *packet)
{
	const struct envelope *envelope = &record->envelope;
	uint32_t headers = LRH_SIZE + (envelope->global ? GRH_SIZE : 0);
	struct lrh_fields local = {
		.lane = record->segment.dest_qpn ? 0 : LANE_MANAGEMENT,
		.service_level = envelope->service_level,
		.global = envelope->global,
		.source_lid = envelope->source_lid,
		.dest_lid = envelope->dest_lid,
	};

	lrh_build(&local, headers + size, packet);
	if (envelope->global)
		grh_build_for_packet(network, size, packet + LRH_SIZE);
	return headers;
}

static uint32_t put_roce(const struct capture_record *record,
			 const struct grh_fields *network, uint32_t size,
			 uint8_t *packet)
{
	const struct segment *segment = &record->segment;
	struct ether_header link = { .ether_type = htobe16(ETHERTYPE_ROCE_V1) };
	uint32_t headers = GRH_SIZE;

	if (network->type == GID_TYPE_ROCE_V1) {
		grh_build_for_packet(network, size, packet + ETH_HLEN);
	} else {
		link.ether_type =
			htobe16(gid_is_ipv4(&network->source) ? ETHERTYPE_IP
							      : ETHERTYPE_IPV6);
		headers = roce_headers_build(network,
					     source_port_of(network, segment),
					     0, size, packet + ETH_HLEN);
	}
	memcpy(link.ether_dhost, record->envelope.dest_mac, MAC_SIZE);
	memcpy(link.ether_shost, record->envelope.source_mac, MAC_SIZE);
	memcpy(packet, &link, sizeof(link));
	return ETH_HLEN + headers;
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
	struct grh_fields network = record->envelope.network;
	uint8_t headers[TRANSPORT_HEADERS_MAX];
	struct transport_layout layout = transport_encode(
		&record->segment, payload, index,
		(struct transport_extras){ .msn = record->msn }, headers);
	uint32_t size = transport_size(&layout), before, link;
	uint8_t *end;

	if (record->segment.flags & SEGMENT_GRH)
		grh_read_traffic(payload, &network);
	before = infiniband ? put_infiniband(record, &network, size, packet)
			    : put_roce(record, &network, size, packet);
	link = infiniband ? 0 : ETH_HLEN;
	end = mempcpy(packet + before, headers, layout.header_size);
	end = mempcpy(end, payload + layout.offset, layout.length);
	end = mempcpy(end, "\0\0\0", layout.padding);
	icrc_store(icrc_of(network.type, packet + link, before - link,
			   packet + before, size),
		   end);
	/* The damage is inside a switch, so the link's own CRC is right. */
	end[layout.length ? -1 : 0] ^= record->corrupted;
	if (infiniband)
		vcrc_append(packet, before + size);
	else if (network.type == GID_TYPE_ROCE_V2 &&
		 !gid_is_ipv4(&network.source))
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
