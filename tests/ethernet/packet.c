#include "packet.h"

#include <arpa/inet.h>
#include <infiniband/verbs.h>
#include <stdlib.h>
#include <string.h>

#include "../unit/unit.h"

#define DEFAULT_PAYLOAD 32
#define TCP_ACK 0x10

const uint8_t rss_key[KEY_SIZE] = {
	0x6d, 0x5a, 0x56, 0xda, 0x25, 0x5b, 0x0e, 0xc2, 0x41, 0x67,
	0x25, 0x3d, 0x43, 0xa3, 0x8f, 0xb0, 0xd0, 0xca, 0x2b, 0xcb,
	0xae, 0x7b, 0x30, 0xb4, 0x77, 0xcb, 0x2d, 0xa3, 0x80, 0x30,
	0xf2, 0x0c, 0x6a, 0x42, 0xb7, 0x3b, 0xbe, 0xac, 0x01, 0xfa,
};

static const struct {
	uint8_t protocol;
	uint16_t port;
} carriers[TUNNEL_COUNT] = {
	[VXLAN] = { IPPROTO_UDP, 4789 },
	[GENEVE] = { IPPROTO_UDP, 6081 },
	[GRE] = { IPPROTO_GRE },
	[GRE_IP] = { IPPROTO_GRE },
	[MPLS_OVER_GRE] = { IPPROTO_GRE },
	[MPLS_OVER_UDP] = { IPPROTO_UDP, 6635 },
};

static void default_mac(uint8_t *mac, uint8_t last)
{
	if (!memcmp(mac, (uint8_t[ETH_ALEN]){ 0 }, ETH_ALEN))
		memcpy(mac, (uint8_t[]){ 2, 0xee, 0, 0, 0, last }, ETH_ALEN);
}

static void complete_layer(struct layer *layer, bool inner)
{
	static const char *const addresses[2][2][2] = {
		{ { "192.0.2.1", "192.0.2.2" },
		  { "2001:db8::1", "2001:db8::2" } },
		{ { "10.0.0.1", "10.0.0.2" }, { "fd00::1", "fd00::2" } },
	};

	default_mac(layer->source_mac, 1 + 2 * inner);
	default_mac(layer->dest_mac, 2 + 2 * inner);
	layer->source = layer->source ?: addresses[inner][layer->ipv6][0];
	layer->dest = layer->dest ?: addresses[inner][layer->ipv6][1];
	layer->protocol = layer->protocol ?: IPPROTO_UDP;
	layer->source_port = layer->source_port ?: 1000 + inner;
	layer->dest_port = layer->dest_port ?: 2000 + inner;
	layer->tcp_flags = layer->tcp_flags ?: TCP_ACK;
	if (layer->mpls)
		layer->ethertype = ETH_P_MPLS_UC;
	if (!layer->ethertype)
		layer->ethertype = layer->ipv6 ? ETH_P_IPV6 : ETH_P_IP;
}

struct packet packet_complete(const struct packet *packet)
{
	struct packet whole = *packet;

	if (whole.tunnel) {
		whole.outer.protocol = carriers[whole.tunnel].protocol;
		whole.outer.dest_port = carriers[whole.tunnel].port;
	}
	complete_layer(&whole.outer, false);
	complete_layer(&whole.inner, true);
	whole.payload_size = whole.payload_size ?: DEFAULT_PAYLOAD;
	return whole;
}

size_t ip_to_bytes(const char *text, uint8_t *bytes)
{
	bool ipv6 = strchr(text, ':');

	assert_int_equal(inet_pton(ipv6 ? AF_INET6 : AF_INET, text, bytes), 1);
	return ipv6 ? 16 : 4;
}

static void store(uint8_t *at, uint64_t value, size_t size)
{
	for (; size--; value >>= 8)
		at[size] = value;
}

static void put(struct test_frame *frame, uint64_t value, size_t size)
{
	store(frame->bytes + frame->length, value, size);
	frame->length += size;
}

static void put_ethernet(struct test_frame *frame, const struct layer *layer)
{
	memcpy(frame->bytes + frame->length, layer->dest_mac, ETH_ALEN);
	memcpy(frame->bytes + frame->length + ETH_ALEN, layer->source_mac,
	       ETH_ALEN);
	frame->length += 2 * ETH_ALEN;
	if (layer->service_vlan)
		put(frame, (uint32_t)ETH_P_8021AD << 16 | layer->service_vlan,
		    4);
	if (layer->vlan)
		put(frame, (uint32_t)ETH_P_8021Q << 16 | layer->vlan, 4);
	put(frame, layer->ethertype, 2);
	if (layer->mpls)
		put(frame, layer->mpls, 4);
	if (layer->mpls && !(layer->mpls & MPLS_BOTTOM))
		put(frame, 0xabcde000 | MPLS_BOTTOM, 4);
}

static void put_addresses(struct test_frame *frame, const struct layer *layer)
{
	frame->length +=
		ip_to_bytes(layer->source, frame->bytes + frame->length);
	frame->length += ip_to_bytes(layer->dest, frame->bytes + frame->length);
}

static void put_ipv4(struct test_frame *frame, const struct layer *layer)
{
	put(frame, layer->options ? 0x46 : 0x45, 1);
	put(frame, layer->tos, 1);
	put(frame, layer->id, 4);
	put(frame, layer->fragment ? 0x2000 : 0x4000, 2);
	put(frame, 64 << 24 | layer->protocol << 16, 4);
	put_addresses(frame, layer);
	if (layer->options)
		put(frame, 0x01010100, 4);
}

static void put_ipv6(struct test_frame *frame, const struct layer *layer)
{
	uint64_t next = layer->fragment ? IPPROTO_FRAGMENT : layer->protocol;

	put(frame, 6 << 28 | layer->tos << 20 | layer->flow_label, 4);
	put(frame, (layer->options ? IPPROTO_DSTOPTS : next) << 8 | 64, 4);
	put_addresses(frame, layer);
	if (layer->options)
		put(frame, next << 56 | 0x0104ULL << 32, 8);
	if (layer->fragment)
		put(frame, (uint64_t)layer->protocol << 56 | 1ULL << 32, 8);
}

static bool has_ip(const struct layer *layer)
{
	return layer->mpls || layer->ethertype == ETH_P_IP ||
	       layer->ethertype == ETH_P_IPV6;
}

static bool has_transport(const struct layer *layer)
{
	return layer->protocol == IPPROTO_TCP || layer->protocol == IPPROTO_UDP;
}

static void put_ip(struct test_frame *frame, const struct layer *layer,
		   int which)
{
	if (!has_ip(layer))
		return;
	frame->ip[which] = frame->length;
	(layer->ipv6 ? put_ipv6 : put_ipv4)(frame, layer);
	frame->transport[which] = frame->length;
	if (!has_transport(layer))
		return;
	put(frame, layer->source_port, 2);
	put(frame, layer->dest_port, 2);
	if (layer->protocol == IPPROTO_TCP) {
		put(frame, (uint64_t)layer->sequence << 32, 8);
		put(frame, 0x5000ffff | layer->tcp_flags << 16, 4);
	}
	put(frame, 0, 4);
}

static void put_tunnel(struct test_frame *frame, const struct packet *packet)
{
	uint32_t id = packet->tunnel_id;

	switch (packet->tunnel) {
	case VXLAN:
		put(frame, 0x08ULL << 56 | id << 8, 8);
		break;
	case GENEVE:
		put(frame, 2 << 24 | ETH_P_TEB, 4);
		put(frame, id << 8, 4);
		put(frame, 0xffff000112345678, 8);
		break;
	case GRE:
	case GRE_IP:
		put(frame, id ? 0x2000 : 0, 2);
		put(frame,
		    packet->tunnel == GRE ? ETH_P_TEB : packet->inner.ethertype,
		    2);
		put(frame, id, id ? 4 : 0);
		break;
	default:
		put(frame, ETH_P_MPLS_UC,
		    packet->tunnel == MPLS_OVER_GRE ? 4 : 0);
		put(frame, id | MPLS_BOTTOM, 4);
	}
	if (packet->tunnel < GRE_IP)
		put_ethernet(frame, &packet->inner);
}

static uint32_t sum_of(const uint8_t *bytes, size_t size)
{
	uint32_t sum = 0;

	for (size_t i = 0; i < size; i++)
		sum += i % 2 ? bytes[i] : bytes[i] << 8;
	return sum;
}

void store_checksum(uint8_t *field, const uint8_t *bytes, size_t size,
		    uint32_t sum)
{
	store(field, 0, 2);
	sum += sum_of(bytes, size);
	while (sum > 0xffff)
		sum = (sum & 0xffff) + (sum >> 16);
	store(field, ~sum, 2);
}

/* Fill in a layer's lengths and checksums. */
static void seal(struct test_frame *frame, const struct layer *layer, int which)
{
	uint8_t *ip = frame->bytes + frame->ip[which];
	uint8_t *transport = frame->bytes + frame->transport[which];
	uint32_t ip_size = frame->length - frame->ip[which];
	uint32_t size = frame->length - frame->transport[which];
	bool udp = layer->protocol == IPPROTO_UDP;

	if (!frame->ip[which])
		return;
	if (layer->ipv6) {
		store(ip + 4, ip_size - 40, 2);
	} else {
		store(ip + 2, ip_size, 2);
		store_checksum(ip + 10, ip, transport - ip, 0);
	}
	if (!has_transport(layer))
		return;
	if (udp)
		store(transport + 4, size, 2);
	store_checksum(transport + (udp ? 6 : 16), transport, size,
		       (layer->ipv6 ? sum_of(ip + 8, 32) : sum_of(ip + 12, 8)) +
			       layer->protocol + size);
	if (udp && !transport[6] && !transport[7])
		store(transport + 6, 0xffff, 2);
}

struct test_frame frame_of(const struct packet *packet)
{
	struct packet whole = packet_complete(packet);
	struct test_frame frame = { 0 };

	put_ethernet(&frame, &whole.outer);
	put_ip(&frame, &whole.outer, OUTER);
	if (whole.tunnel) {
		put_tunnel(&frame, &whole);
		put_ip(&frame, &whole.inner, INNER);
	}
	frame.payload = frame.length;
	frame.length += whole.payload_size;
	assert_true(frame.length <= sizeof(frame.bytes));
	for (uint32_t i = 0; i < whole.payload_size; i++)
		frame.bytes[frame.payload + i] =
			whole.payload ? whole.payload[i] : rand_r(&whole.seed);
	seal(&frame, &whole.inner, INNER);
	seal(&frame, &whole.outer, OUTER);
	return frame;
}

static uint32_t toeplitz(const uint8_t *key, const uint8_t *input, size_t size)
{
	uint32_t window = 0, hash = 0;

	for (size_t bit = 0; bit < 8 * size + 31; bit++) {
		size_t at = bit - 31;

		window = window << 1 | (key[bit / 8] >> (7 - bit % 8) & 1);
		if (bit >= 31 && (input[at / 8] >> (7 - at % 8) & 1))
			hash ^= window;
	}
	return hash;
}

uint32_t expected_hash(const struct packet *packet, uint64_t fields,
		       const uint8_t *key)
{
	bool inner = fields & (uint64_t)IBV_RX_HASH_INNER;
	const struct layer *layer = inner ? &packet->inner : &packet->outer;
	/* Each pair of bits is a source and a destination. */
	uint64_t addresses = fields >> (layer->ipv6 ? 2 : 0);
	uint64_t ports = fields >> (layer->protocol == IPPROTO_TCP ? 4 : 6);
	struct test_frame input = { 0 };

	if (!has_ip(layer) ||
	    (inner && (!packet->tunnel || packet->outer.fragment)))
		return 0;
	if (addresses & 1)
		input.length = ip_to_bytes(layer->source, input.bytes);
	if (addresses & 2)
		input.length +=
			ip_to_bytes(layer->dest, input.bytes + input.length);
	if (has_transport(layer) && !layer->fragment) {
		put(&input, layer->source_port, ports & 1 ? 2 : 0);
		put(&input, layer->dest_port, ports & 2 ? 2 : 0);
	}
	return toeplitz(key, input.bytes, input.length);
}
