#include "mgmt/agents/address.h"

#include "fabric/port.h"
#include "mgmt/agents/attributes.h"

/* No QP has this number, so the packet is dropped where it arrives. */
#define NO_QPN UINT32_MAX

static uint32_t path_bits(const struct port *port, uint32_t lid)
{
	return lid & ((1U << (port->lmc & 7)) - 1);
}

static uint32_t dest_qpn(uint32_t qpn, const struct ib_user_mad_hdr *address)
{
	uint32_t wanted = be32toh(address->qpn) & QPN_MASK;

	if (qpn == MAD_SMI_QPN)
		return MAD_SMI_QPN;
	return wanted == MAD_SMI_QPN ? NO_QPN : wanted;
}

bool mad_address_packet(const struct fabric *fabric, uint32_t index,
			uint32_t qpn, const struct ib_user_mad_hdr *address,
			struct mad_packet *packet)
{
	const struct port *port = fabric_port(fabric, index);
	struct gid_entry source;

	memset(packet, 0, offsetof(struct mad_packet, mad));
	packet->source_lid = port->lid | path_bits(port, address->path_bits);
	packet->dest_lid = be16toh(address->lid);
	packet->service_level = address->sl & 0xf;
	packet->dest_qpn = dest_qpn(qpn, address);
	if (qpn == MAD_SMI_QPN)
		return true;
	if (address->pkey_index >= PORT_PKEYS)
		return false;
	packet->pkey = port->pkeys[address->pkey_index];
	if (!address->grh_present)
		return port_link_layer(fabric, port) == LINK_INFINIBAND;
	if (!port_gid(fabric, port, address->gid_index, &source))
		return false;
	packet->global = true;
	packet->traffic_class = address->traffic_class;
	packet->hop_limit = address->hop_limit;
	packet->flow_label = be32toh(address->flow_label);
	packet->source_gid = source.gid;
	memcpy(&packet->dest_gid, address->gid, sizeof(packet->dest_gid));
	return true;
}

int mad_pkey_index(const struct port *port, uint16_t pkey)
{
	int limited = -1;

	for (int i = 0; i < PORT_PKEYS; i++) {
		if (!pkeys_match(port->pkeys[i], pkey))
			continue;
		if (port->pkeys[i] & PKEY_FULL_MEMBER)
			return i;
		limited = i;
	}
	return limited;
}

static uint8_t gid_index(const struct fabric *fabric, const struct port *port,
			 const struct gid *gid)
{
	struct gid_entry entry;

	for (uint32_t i = 0; port_gid(fabric, port, i, &entry); i++)
		if (gid_equal(&entry.gid, gid))
			return i;
	return 0;
}

struct ib_user_mad_hdr mad_sender(const struct fabric *fabric, uint32_t index,
				  const struct mad_packet *packet)
{
	const struct port *port = fabric_port(fabric, index);
	struct ib_user_mad_hdr sender = {
		.qpn = htobe32(packet->dest_qpn),
		.lid = htobe16(packet->source_lid),
		.sl = packet->service_level,
	};

	if (packet->dest_lid != LID_PERMISSIVE)
		sender.path_bits = path_bits(port, packet->dest_lid);
	if (packet->dest_qpn != MAD_SMI_QPN)
		sender.pkey_index = MAX(mad_pkey_index(port, packet->pkey), 0);
	if (packet->global) {
		sender.grh_present = 1;
		sender.gid_index = gid_index(fabric, port, &packet->dest_gid);
		sender.hop_limit = UINT8_MAX;
		sender.traffic_class = packet->traffic_class;
		sender.flow_label = htobe32(packet->flow_label);
		memcpy(sender.gid, &packet->source_gid, sizeof(sender.gid));
	}
	return sender;
}

void mad_turn_round(const struct fabric *fabric, uint32_t index,
		    struct mad_packet *packet)
{
	const struct port *port = fabric_port(fabric, index);
	struct gid gid = packet->source_gid;
	uint16_t lid = packet->source_lid;

	packet->source_lid = packet->dest_lid;
	packet->dest_lid = lid;
	packet->source_gid = packet->dest_gid;
	packet->dest_gid = gid;
	if (packet->dest_qpn != MAD_SMI_QPN)
		packet->pkey =
			port->pkeys[MAX(mad_pkey_index(port, packet->pkey), 0)];
}
