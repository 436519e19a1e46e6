#include "link/envelope.h"

#include <net/ethernet.h>

#define ETHERTYPE_ROCE_V1 0x8915

/*
 * A machine outside the fabric gets a local address that ends as its IP does.
 */
static void find_mac(const struct port *port, const struct gid *gid,
		     uint8_t mac[MAC_SIZE])
{
	if (port) {
		memcpy(mac, port->mac, MAC_SIZE);
	} else if (gid_is_multicast(gid)) {
		gid_to_mac(gid, mac);
	} else {
		memcpy(mac, gid->raw + sizeof(*gid) - MAC_SIZE, MAC_SIZE);
		mac[0] = 2;
	}
}

void envelope_find_macs(struct envelope *envelope, const struct port *source,
			const struct port *dest)
{
	find_mac(source, &envelope->network.source, envelope->source_mac);
	find_mac(dest, &envelope->network.dest, envelope->dest_mac);
}

uint32_t envelope_build_roce(const struct envelope *envelope, uint16_t udp_port,
			     uint16_t id, uint32_t size, uint8_t *headers)
{
	const struct grh_fields *network = &envelope->network;
	struct ether_header link = { .ether_type = htobe16(ETHERTYPE_ROCE_V1) };
	uint32_t length = GRH_SIZE;

	if (network->type == GID_TYPE_ROCE_V1) {
		grh_build_for_packet(network, size, headers + ETH_HLEN);
	} else {
		link.ether_type =
			htobe16(gid_is_ipv4(&network->source) ? ETHERTYPE_IP
							      : ETHERTYPE_IPV6);
		length = roce_headers_build(network, udp_port, id, size,
					    headers + ETH_HLEN);
	}
	memcpy(link.ether_dhost, envelope->dest_mac, MAC_SIZE);
	memcpy(link.ether_shost, envelope->source_mac, MAC_SIZE);
	memcpy(headers, &link, sizeof(link));
	return ETH_HLEN + length;
}
