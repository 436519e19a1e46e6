#include "wire/grh.h"

#include <endian.h>
#include <net/ethernet.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/udp.h>

#include "wire/checksum.h"
#include "wire/transport.h"

#define NEXT_HEADER_BTH 0x1b
/* An IPv4 header fills the second half of the 40 bytes. */
#define IPV4_OFFSET (GRH_SIZE - sizeof(struct iphdr))
#define MAPPED_IPV4_OFFSET 12

static void build_ipv4(const struct grh_fields *fields, uint32_t payload,
		       uint16_t id, uint8_t *header)
{
	struct iphdr ip = {
		.version = IPVERSION,
		.ihl = sizeof(ip) / 4,
		.tos = fields->traffic_class,
		.tot_len = htobe16(sizeof(ip) + payload),
		.id = htobe16(id),
		.frag_off = htobe16(IP_DF),
		.ttl = fields->hop_limit,
		.protocol = IPPROTO_UDP,
	};

	memcpy(&ip.saddr, fields->source.raw + MAPPED_IPV4_OFFSET, 4);
	memcpy(&ip.daddr, fields->dest.raw + MAPPED_IPV4_OFFSET, 4);
	ip.check = checksum_finish(checksum_add(0, &ip, sizeof(ip)));
	memcpy(header, &ip, sizeof(ip));
}

static void build_ipv6(const struct grh_fields *fields, uint32_t payload,
		       uint8_t *header)
{
	struct ip6_hdr ip;

	ip.ip6_flow = htobe32(6U << 28 | fields->traffic_class << 20 |
			      (fields->flow_label & 0xfffff));
	ip.ip6_plen = htobe16(payload);
	ip.ip6_nxt = fields->type == GID_TYPE_ROCE_V2 ? IPPROTO_UDP
						      : NEXT_HEADER_BTH;
	ip.ip6_hlim = fields->hop_limit;
	memcpy(&ip.ip6_src, &fields->source, sizeof(ip.ip6_src));
	memcpy(&ip.ip6_dst, &fields->dest, sizeof(ip.ip6_dst));
	memcpy(header, &ip, GRH_SIZE);
}

static bool uses_ipv4(const struct grh_fields *fields)
{
	return fields->type == GID_TYPE_ROCE_V2 && gid_is_ipv4(&fields->source);
}

void grh_build_for_packet(const struct grh_fields *fields, uint32_t size,
			  uint8_t header[GRH_SIZE])
{
	if (fields->type == GID_TYPE_ROCE_V2)
		size += sizeof(struct udphdr);
	if (!uses_ipv4(fields)) {
		build_ipv6(fields, size, header);
		return;
	}
	memset(header, 0, IPV4_OFFSET);
	build_ipv4(fields, size, 0, header + IPV4_OFFSET);
}

APART void grh_build(const struct grh_fields *fields,
		     const struct segment *segment, uint8_t header[GRH_SIZE])
{
	grh_build_for_packet(fields,
			     BTH_SIZE + segment_wire_bytes(segment) + ICRC_SIZE,
			     header);
}

size_t roce_headers_build(const struct grh_fields *fields, uint16_t source_port,
			  uint16_t id, uint32_t size,
			  uint8_t headers[ROCE_HEADERS_MAX])
{
	size_t ip_size = uses_ipv4(fields) ? sizeof(struct iphdr) : GRH_SIZE;
	struct udphdr udp = { .source = htobe16(source_port),
			      .dest = htobe16(ROCE_UDP_PORT),
			      .len = htobe16(sizeof(udp) + size) };

	if (uses_ipv4(fields))
		build_ipv4(fields, sizeof(udp) + size, id, headers);
	else
		build_ipv6(fields, sizeof(udp) + size, headers);
	memcpy(headers + ip_size, &udp, sizeof(udp));
	return ip_size + sizeof(udp);
}

static bool is_ipv4(const uint8_t *header)
{
	return !header[0];
}

/* Either kind of header ends with the destination. */
struct gid grh_dest(const uint8_t header[GRH_SIZE])
{
	struct gid gid = gid_from_ipv4(0);
	size_t size = is_ipv4(header) ? 4 : sizeof(gid);

	memcpy(gid.raw + sizeof(gid) - size, header + GRH_SIZE - size, size);
	return gid;
}

void grh_read_traffic(const uint8_t header[GRH_SIZE], struct grh_fields *fields)
{
	struct ip6_hdr ip;

	if (is_ipv4(header)) {
		fields->traffic_class =
			header[IPV4_OFFSET + offsetof(struct iphdr, tos)];
		fields->hop_limit =
			header[IPV4_OFFSET + offsetof(struct iphdr, ttl)];
		return;
	}
	memcpy(&ip, header, sizeof(ip));
	fields->traffic_class = be32toh(ip.ip6_flow) >> 20;
	fields->flow_label = be32toh(ip.ip6_flow) & 0xfffff;
	fields->hop_limit = ip.ip6_hlim;
}

uint8_t grh_roce_packet_type(const uint8_t header[GRH_SIZE])
{
	enum {
		GRH,
		IPV6,
		IPV4,
		OVER_UDP = 1 << 3
	};

	if (is_ipv4(header))
		return IPV4 | OVER_UDP;
	return header[offsetof(struct ip6_hdr, ip6_nxt)] == IPPROTO_UDP
		       ? IPV6 | OVER_UDP
		       : GRH;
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
