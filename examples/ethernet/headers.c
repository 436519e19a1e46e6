#include <arpa/inet.h>
#include <net/ethernet.h>
#include <netinet/ip.h>
#include <netinet/udp.h>
#include <string.h>

#include "port.h"

static uint8_t *put(uint8_t *at, const void *header, size_t size)
{
	return (uint8_t *)memcpy(at, header, size) + size;
}

uint8_t *put_ethernet(uint8_t *at, const uint8_t dest[ETH_ALEN])
{
	struct ether_header header = { .ether_shost = { 2, 0, 0, 0, 0, 1 },
				       .ether_type = htons(ETHERTYPE_IP) };

	memcpy(header.ether_dhost, dest, ETH_ALEN);
	return put(at, &header, sizeof(header));
}

uint8_t *put_ipv4(uint8_t *at, const uint8_t *end, uint8_t protocol,
		  struct conversation conversation)
{
	union {
		struct iphdr ip;
		uint16_t words[sizeof(struct iphdr) / 2];
	} header = { .ip = { .version = IPVERSION,
			     .ihl = sizeof(header) / 4,
			     .tot_len = htons(end - at),
			     .ttl = IPDEFTTL,
			     .protocol = protocol,
			     .saddr = htonl(conversation.source),
			     .daddr = htonl(conversation.dest) } };
	uint32_t sum = 0;

	for (size_t i = 0; i < sizeof(header) / 2; i++)
		sum += header.words[i];
	sum = (sum & 0xffff) + (sum >> 16);
	header.ip.check = ~(sum + (sum >> 16));
	return put(at, &header, sizeof(header));
}

uint8_t *put_udp(uint8_t *at, const uint8_t *end,
		 struct conversation conversation)
{
	uint8_t *udp = put_ipv4(at, end, IPPROTO_UDP, conversation);
	struct udphdr header = { .source = htons(conversation.source_port),
				 .dest = htons(conversation.dest_port),
				 .len = htons(end - udp) };

	return put(udp, &header, sizeof(header));
}

void put_vxlan(uint8_t *at, const uint8_t *end, const uint8_t dest[ETH_ALEN],
	       struct conversation inner)
{
	/* From 192.0.2.1 to 192.0.2.2, in network 42. */
	const struct conversation tunnel = { 0xc0000201, 0xc0000202, 50000,
					     VXLAN_PORT };
	const uint8_t vxlan[8] = { 0x08, [6] = 42 };

	at = put_udp(put_ethernet(at, dest), end, tunnel);
	at = put(at, vxlan, sizeof(vxlan));
	put_udp(put_ethernet(at, dest), end, inner);
}
