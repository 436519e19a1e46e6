#include "wire/grh.h"

#include <endian.h>
#include <net/ethernet.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/udp.h>

#include "wire/checksum.h"

#define LRH_SIZE 8
#define BTH_SIZE 12
#define ICRC_SIZE 4
#define NEXT_HEADER_BTH 0x1b
/* An IPv4 header fills the second half of the 40 bytes. */
#define IPV4_OFFSET (GRH_SIZE - sizeof(struct iphdr))
#define MAPPED_IPV4_OFFSET 12

static void build_ipv4(const struct grh_fields *fields, uint32_t payload,
		       uint8_t *header)
{
	struct iphdr ip = {
		.version = IPVERSION,
		.ihl = sizeof(ip) / 4,
		.tos = fields->traffic_class,
		.tot_len = htobe16(sizeof(ip) + payload),
		.frag_off = htobe16(IP_DF),
		.ttl = fields->hop_limit,
		.protocol = IPPROTO_UDP,
	};

	memcpy(&ip.saddr, fields->source.raw + MAPPED_IPV4_OFFSET, 4);
	memcpy(&ip.daddr, fields->dest.raw + MAPPED_IPV4_OFFSET, 4);
	ip.check = checksum_finish(checksum_add(0, &ip, sizeof(ip)));
	memset(header, 0, IPV4_OFFSET);
	memcpy(header + IPV4_OFFSET, &ip, sizeof(ip));
}

APART void grh_build(const struct grh_fields *fields,
		     const struct segment *segment, uint8_t header[GRH_SIZE])
{
	bool udp = fields->type == GID_TYPE_ROCE_V2;
	uint32_t payload = (udp ? sizeof(struct udphdr) : 0) + BTH_SIZE +
			   segment_wire_bytes(segment) + ICRC_SIZE;
	struct ip6_hdr ip;

	if (udp && gid_is_ipv4(&fields->source)) {
		build_ipv4(fields, payload, header);
		return;
	}
	ip.ip6_flow = htobe32(6U << 28 | fields->traffic_class << 20 |
			      (fields->flow_label & 0xfffff));
	ip.ip6_plen = htobe16(payload);
	ip.ip6_nxt = udp ? IPPROTO_UDP : NEXT_HEADER_BTH;
	ip.ip6_hlim = fields->hop_limit;
	memcpy(&ip.ip6_src, &fields->source, sizeof(ip.ip6_src));
	memcpy(&ip.ip6_dst, &fields->dest, sizeof(ip.ip6_dst));
	memcpy(header, &ip, GRH_SIZE);
}

static bool is_ipv4(const uint8_t *header)
{
	return !header[0];
}

struct gid grh_dest(const uint8_t header[GRH_SIZE])
{
	struct gid gid = gid_from_ipv4(0);
	/* The destination ends either kind of header. */
	size_t size = is_ipv4(header) ? 4 : sizeof(gid);

	memcpy(gid.raw + sizeof(gid) - size, header + GRH_SIZE - size, size);
	return gid;
}

uint32_t packet_overhead(enum gid_type type, const struct gid *source)
{
	uint32_t bytes = BTH_SIZE + ICRC_SIZE;

	if (type == GID_TYPE_IB)
		return bytes + LRH_SIZE + (source ? GRH_SIZE : 0);
	bytes += ETH_HLEN + ETH_FCS_LEN;
	if (type == GID_TYPE_ROCE_V1)
		return bytes + GRH_SIZE;
	return bytes + sizeof(struct udphdr) +
	       (gid_is_ipv4(source) ? sizeof(struct iphdr) : GRH_SIZE);
}
