/* The Ethernet and network headers with which a capture shows RoCE. */
#pragma once

#include "fabric/model.h"

/* Fill in the MAC addresses, from the two ports or else from the GIDs. */
void envelope_find_macs(struct envelope *envelope, const struct port *source,
			const struct port *dest);

/*
 * The headers of a RoCE packet that has `size` bytes from the BTH on. `id` is
 * IPv4's. Returns their length.
 */
uint32_t envelope_build_roce(const struct envelope *envelope, uint16_t udp_port,
			     uint16_t id, uint32_t size, uint8_t *headers);
