#include "wire/frame.h"

#include <endian.h>
#include <linux/if_ether.h>
#include <netinet/in.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/tcp.h>
#include <netinet/udp.h>

#define MAX_VLAN_TAGS 2
#define IPV4_WITHOUT_OPTIONS 0x45
#define UDP_PORT_VXLAN 4789
#define UDP_PORT_GENEVE 6081
#define UDP_PORT_MPLS 6635
#define TUNNEL_HEADER_SIZE 8
#define MPLS_ENTRY_SIZE 4
#define GRE_WORD 4
#define GRE_CHECKSUM 0x80
#define GRE_KEY 0x20
#define GRE_SEQUENCE 0x10
#define GRE_VERSION 0x07
/* Not an EtherType: nothing more can be parsed. */
#define NOTHING 0

struct reader {
	const uint8_t *frame;
	size_t length;
	size_t at;
};

/* The next `size` bytes, which it moves past, or NULL. */
static const uint8_t *take(struct reader *reader, uint32_t size)
{
	const uint8_t *bytes = reader->frame + reader->at;

	if (unlikely(reader->at + size > reader->length))
		return NULL;
	reader->at += size;
	/* This lets the caller's test for NULL merge with the one above. */
	if (!bytes)
		__builtin_unreachable();
	return bytes;
}

static uint16_t read16(const uint8_t *bytes)
{
	__be16 value;

	memcpy(&value, bytes, sizeof(value));
	return be16toh(value);
}

static bool is_vlan(uint16_t type)
{
	return type == ETH_P_8021Q || type == ETH_P_8021AD;
}

/* Each of these returns the EtherType, or protocol, of what follows. */

static uint16_t parse_ethernet(struct reader *reader,
			       struct layer_fields *layer)
{
	const uint8_t *header = take(reader, ETH_HLEN);
	uint16_t type;

	if (!header)
		return NOTHING;
	memcpy(layer, header, 2 * (size_t)MAC_SIZE);
	layer->has = HAS_ETHERNET;
	type = read16(header + VLAN_TAG_OFFSET);
	for (int tags = 0; unlikely(is_vlan(type)) && tags < MAX_VLAN_TAGS;
	     tags++) {
		const uint8_t *tag = take(reader, VLAN_TAG_SIZE);

		if (!tag)
			break;
		if (!tags && type == ETH_P_8021Q) {
			layer->has |= HAS_VLAN;
			layer->vlan = htobe16(read16(tag));
		}
		type = read16(tag + 2);
	}
	layer->ethertype = htobe16(type);
	return type;
}

static bool is_mpls(uint16_t type)
{
	return type == ETH_P_MPLS_UC || type == ETH_P_MPLS_MC;
}

/* Sets `bit` in `has` if there is a first entry. */
static uint16_t parse_mpls(struct reader *reader, __be32 *first, uint8_t *has,
			   uint8_t bit)
{
	const uint8_t *entry = take(reader, MPLS_ENTRY_SIZE);

	if (!entry)
		return NOTHING;
	memcpy(first, entry, sizeof(*first));
	*has |= bit;
	while (entry && !(entry[2] & 1))
		entry = take(reader, MPLS_ENTRY_SIZE);
	if (!entry || reader->at == reader->length)
		return NOTHING;
	/* The stack does not say what it carries; an IP version does. */
	return reader->frame[reader->at] >> 4 == 6 ? ETH_P_IPV6 : ETH_P_IP;
}

static bool parse_ipv4(struct reader *reader, struct layer_fields *layer,
		       struct layer_offsets *offsets)
{
	const uint8_t *bytes = take(reader, sizeof(struct iphdr));
	/* Packed, because a frame has no alignment. */
	const struct __attribute__((packed)) {
		struct iphdr ip;
	} *header = (const void *)bytes;

	if (!header)
		return false;
	if (unlikely(bytes[0] != IPV4_WITHOUT_OPTIONS) &&
	    (header->ip.version != IPVERSION ||
	     header->ip.ihl < sizeof(*header) / 4 ||
	     !take(reader, header->ip.ihl * 4 - sizeof(*header))))
		return false;
	layer->has |= HAS_IPV4;
	if (unlikely(header->ip.frag_off & htobe16(IP_MF | IP_OFFMASK)))
		layer->has |= HAS_FRAGMENT;
	layer->protocol = header->ip.protocol;
	layer->traffic_class = header->ip.tos;
	memcpy(layer->source_ip, bytes + offsetof(struct iphdr, saddr),
	       sizeof(in_addr_t));
	memcpy(layer->dest_ip, bytes + offsetof(struct iphdr, daddr),
	       sizeof(in_addr_t));
	offsets->end = offsets->ip + be16toh(header->ip.tot_len);
	return true;
}

static bool is_extension(uint8_t protocol)
{
	return protocol == IPPROTO_HOPOPTS || protocol == IPPROTO_ROUTING ||
	       protocol == IPPROTO_DSTOPTS || protocol == IPPROTO_FRAGMENT;
}

static bool parse_ipv6(struct reader *reader, struct layer_fields *layer,
		       struct layer_offsets *offsets)
{
	const uint8_t *bytes = take(reader, sizeof(struct ip6_hdr));
	struct ip6_hdr header;

	if (!bytes || bytes[0] >> 4 != 6)
		return false;
	memcpy(&header, bytes, sizeof(header));
	layer->has |= HAS_IPV6;
	layer->protocol = header.ip6_nxt;
	layer->traffic_class = be32toh(header.ip6_flow) >> 20;
	layer->flow_label = header.ip6_flow & htobe32(0xfffff);
	memcpy(layer->source_ip, &header.ip6_src, sizeof(layer->source_ip));
	memcpy(layer->dest_ip, &header.ip6_dst, sizeof(layer->dest_ip));
	offsets->end = reader->at + be16toh(header.ip6_plen);
	while (is_extension(layer->protocol) && !(layer->has & HAS_FRAGMENT)) {
		const uint8_t *extension = take(reader, 8);

		if (extension && layer->protocol == IPPROTO_FRAGMENT)
			layer->has |= HAS_FRAGMENT;
		else if (!extension || !take(reader, extension[1] * 8))
			break;
		layer->protocol = extension[0];
	}
	return true;
}

/* From the header that `type` names through TCP or UDP. */
static void parse_layer(struct reader *reader, uint16_t type,
			struct layer_fields *layer,
			struct layer_offsets *offsets)
{
	const uint8_t *ports = NULL;

	if (type == ETH_P_TEB)
		type = parse_ethernet(reader, layer);
	if (unlikely(is_mpls(type)))
		type = parse_mpls(reader, &layer->mpls, &layer->has, HAS_MPLS);
	offsets->ip = reader->at;
	if (!(type == ETH_P_IP && parse_ipv4(reader, layer, offsets)) &&
	    !(type == ETH_P_IPV6 && parse_ipv6(reader, layer, offsets)))
		return;
	offsets->transport = reader->at;
	if (layer->has & HAS_FRAGMENT)
		return;
	if (layer->protocol == IPPROTO_UDP)
		ports = take(reader, sizeof(struct udphdr));
	else if (layer->protocol == IPPROTO_TCP)
		ports = take(reader, sizeof(struct tcphdr));
	if (!ports)
		return;
	layer->has |= HAS_PORTS;
	memcpy(&layer->source_port, ports, 2 * sizeof(__be16));
}

static uint16_t parse_gre(struct reader *reader, struct tunnel_fields *tunnel)
{
	const uint8_t *header = take(reader, GRE_WORD);
	const uint8_t *key;
	uint16_t type;

	if (!header)
		return NOTHING;
	type = read16(header + 2);
	tunnel->has = HAS_GRE;
	tunnel->gre_protocol = htobe16(type);
	if ((header[1] & GRE_VERSION) ||
	    ((header[0] & GRE_CHECKSUM) && !take(reader, GRE_WORD)))
		return NOTHING;
	if (header[0] & GRE_KEY) {
		key = take(reader, GRE_WORD);
		if (!key)
			return NOTHING;
		tunnel->has |= HAS_GRE_KEY;
		memcpy(&tunnel->gre_key, key, sizeof(tunnel->gre_key));
	}
	if ((header[0] & GRE_SEQUENCE) && !take(reader, GRE_WORD))
		return NOTHING;
	return is_mpls(type) ? parse_mpls(reader, &tunnel->mpls, &tunnel->has,
					  HAS_MPLS_OVER_GRE)
			     : type;
}

static uint16_t parse_udp_tunnel(struct reader *reader, uint16_t port,
				 struct tunnel_fields *tunnel)
{
	const uint8_t *header;

	if (port == UDP_PORT_MPLS)
		return parse_mpls(reader, &tunnel->mpls, &tunnel->has,
				  HAS_MPLS_OVER_UDP);
	if (port != UDP_PORT_VXLAN && port != UDP_PORT_GENEVE)
		return NOTHING;
	header = take(reader, TUNNEL_HEADER_SIZE);
	if (!header)
		return NOTHING;
	tunnel->vni = htobe32(read16(header + 4) << 8 | header[6]);
	tunnel->has = port == UDP_PORT_VXLAN ? HAS_VXLAN : HAS_GENEVE;
	if (port == UDP_PORT_VXLAN)
		return ETH_P_TEB;
	/* Geneve: a version, which must be 0, and the options' words. */
	return header[0] >> 6 || !take(reader, (header[0] & 0x3f) * 4)
		       ? NOTHING
		       : read16(header + 2);
}

void frame_parse(const uint8_t *frame, uint32_t length,
		 struct frame_fields *fields)
{
	struct reader reader = { frame, length, 0 };
	union flow_key *key = &fields->key;
	const struct layer_fields *outer = &key->layers[LAYER_OUTER];
	uint16_t type = NOTHING;

	/* In parts, because one large memset becomes a slow string store. */
	key->layers[LAYER_OUTER] = (struct layer_fields){ 0 };
	key->layers[LAYER_INNER] = (struct layer_fields){ 0 };
	key->tunnel = (struct tunnel_fields){ 0 };
	parse_layer(&reader, ETH_P_TEB, &key->layers[LAYER_OUTER],
		    &fields->offsets[LAYER_OUTER]);
	if (outer->protocol == IPPROTO_GRE && !(outer->has & HAS_FRAGMENT))
		type = parse_gre(&reader, &key->tunnel);
	else if (outer->protocol == IPPROTO_UDP && (outer->has & HAS_PORTS))
		type = parse_udp_tunnel(&reader, be16toh(outer->dest_port),
					&key->tunnel);
	if (type != NOTHING)
		parse_layer(&reader, type, &key->layers[LAYER_INNER],
			    &fields->offsets[LAYER_INNER]);
}
