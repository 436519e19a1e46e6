#include "wire/offload.h"

#include <endian.h>
#include <netinet/in.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/tcp.h>
#include <netinet/udp.h>

#include "wire/checksum.h"

#define TCP_CWR 0x80

static uint16_t load16(const uint8_t *at)
{
	uint16_t value;

	memcpy(&value, at, sizeof(value));
	return value;
}

static void store16(uint8_t *at, uint16_t value)
{
	memcpy(at, &value, sizeof(value));
}

static uint16_t ipv4_checksum(const uint8_t *frame,
			      const struct layer_offsets *at)
{
	const size_t fixed = sizeof(struct iphdr);
	uint64_t sum = checksum_add_ipv4(frame + at->ip);
	uint32_t options = at->transport - at->ip - fixed;

	if (unlikely(options))
		sum = checksum_add(sum, frame + at->ip + fixed, options);
	return checksum_finish(sum);
}

/* Where the TCP or UDP checksum is, or 0 if the packet is not whole. */
static uint32_t transport_field(uint32_t length,
				const struct layer_fields *layer,
				const struct layer_offsets *at)
{
	uint32_t field;

	if (!(layer->has & HAS_PORTS))
		return 0;
	field = at->transport + (layer->protocol == IPPROTO_TCP
					 ? offsetof(struct tcphdr, th_sum)
					 : offsetof(struct udphdr, uh_sum));
	return at->end <= length && at->end >= field + sizeof(uint16_t) ? field
									: 0;
}

static APART uint16_t transport_checksum(const uint8_t *frame,
					 const struct layer_fields *layer,
					 const struct layer_offsets *at)
{
	uint32_t size = at->end - at->transport;
	uint64_t sum = htobe16(layer->protocol) + htobe16(size);

	sum = checksum_add(sum, layer->source_ip, sizeof(layer->source_ip));
	sum = checksum_add(sum, layer->dest_ip, sizeof(layer->dest_ip));
	return checksum_finish(checksum_add(sum, frame + at->transport, size));
}

unsigned int offload_verify(const uint8_t *frame, uint32_t length,
			    const struct frame_fields *fields,
			    unsigned int which, unsigned int checksums)
{
	const struct layer_fields *layer = &fields->key.layers[which];
	const struct layer_offsets *at = &fields->offsets[which];
	bool ipv4 = layer->has & HAS_IPV4;
	unsigned int right = 0;
	uint32_t field;

	if ((checksums & CHECKSUM_IP) &&
	    (ipv4 ? !ipv4_checksum(frame, at) : layer->has & HAS_IPV6))
		right |= CHECKSUM_IP;
	if (!(checksums & CHECKSUM_TRANSPORT))
		return right;
	field = transport_field(length, layer, at);
	if (field && ((ipv4 && layer->protocol == IPPROTO_UDP &&
		       !load16(frame + field)) ||
		      !transport_checksum(frame, layer, at)))
		right |= CHECKSUM_TRANSPORT;
	return right;
}

void offload_fill(uint8_t *frame, uint32_t length,
		  const struct frame_fields *fields, unsigned int which,
		  unsigned int checksums)
{
	const struct layer_fields *layer = &fields->key.layers[which];
	const struct layer_offsets *at = &fields->offsets[which];
	uint32_t field = transport_field(length, layer, at);
	uint16_t sum;

	if ((checksums & CHECKSUM_TRANSPORT) && field) {
		store16(frame + field, 0);
		sum = transport_checksum(frame, layer, at);
		/* To UDP, zero means that there is no checksum. */
		store16(frame + field,
			!sum && layer->protocol == IPPROTO_UDP ? 0xffff : sum);
	}
	if ((checksums & CHECKSUM_IP) && (layer->has & HAS_IPV4)) {
		field = at->ip + offsetof(struct iphdr, check);
		store16(frame + field, 0);
		store16(frame + field, ipv4_checksum(frame, at));
	}
}

/* Make a layer's IP packet end with the frame. */
static void fit_ip(uint8_t *frame, uint32_t length, struct frame_fields *fields,
		   unsigned int which, const struct tcp_piece *piece)
{
	struct layer_offsets *at = &fields->offsets[which];
	uint8_t *ip = frame + at->ip, *id = ip + offsetof(struct iphdr, id);

	at->end = length;
	if (fields->key.layers[which].has & HAS_IPV4) {
		store16(ip + offsetof(struct iphdr, tot_len),
			htobe16(length - at->ip));
		store16(id, htobe16(be16toh(load16(id)) + piece->number));
	} else {
		store16(ip + offsetof(struct ip6_hdr, ip6_plen),
			htobe16(length - at->ip - sizeof(struct ip6_hdr)));
	}
}

static void fit_tunnel(uint8_t *frame, uint32_t length,
		       struct frame_fields *fields,
		       const struct tcp_piece *piece)
{
	uint32_t start = fields->offsets[LAYER_OUTER].transport;
	uint8_t *udp = frame + start;
	unsigned int checksums = CHECKSUM_IP;

	fit_ip(frame, length, fields, LAYER_OUTER, piece);
	if (fields->key.layers[LAYER_OUTER].has & HAS_PORTS) {
		store16(udp + offsetof(struct udphdr, uh_ulen),
			htobe16(length - start));
		if (load16(udp + offsetof(struct udphdr, uh_sum)))
			checksums = CHECKSUM_ALL;
	}
	offload_fill(frame, length, fields, LAYER_OUTER, checksums);
}

void offload_cut_tcp(uint8_t *frame, uint32_t length,
		     struct frame_fields *fields, const struct tcp_piece *piece)
{
	unsigned int which =
		fields->key.layers[LAYER_INNER].has ? LAYER_INNER : LAYER_OUTER;
	const struct layer_fields *layer = &fields->key.layers[which];
	uint8_t *header;
	struct tcphdr tcp;

	if (!(layer->has & HAS_PORTS) || layer->protocol != IPPROTO_TCP)
		return;
	header = frame + fields->offsets[which].transport;
	memcpy(&tcp, header, sizeof(tcp));
	tcp.th_seq = htobe32(be32toh(tcp.th_seq) + piece->offset);
	if (piece->number)
		tcp.th_flags &= ~TCP_CWR;
	if (!piece->last)
		tcp.th_flags &= ~(TH_FIN | TH_PUSH);
	memcpy(header, &tcp, sizeof(tcp));
	fit_ip(frame, length, fields, which, piece);
	offload_fill(frame, length, fields, which, CHECKSUM_ALL);
	if (which == LAYER_INNER)
		fit_tunnel(frame, length, fields, piece);
}
