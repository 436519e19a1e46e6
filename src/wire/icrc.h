/* The invariant CRC that ends each transport packet (IBA 7.8.1, A17.3.3). */
#pragma once

#include <endian.h>

#include "wire/crc32.h"
#include "wire/gid.h"
#include "wire/transport.h"

/*
 * The CRC through the end of the BTH. `network` is the `size` bytes before it:
 * an LRH and perhaps a GRH; RoCE v1's GRH; or RoCE v2's IP and UDP headers,
 * without options. crc32_add() goes on from there, through the padding.
 */
uint32_t icrc_start(enum gid_type type, const uint8_t *network, size_t size,
		    const uint8_t bth[BTH_SIZE]);

static inline void icrc_store(uint32_t crc, uint8_t field[ICRC_SIZE])
{
	crc = htole32(crc);
	memcpy(field, &crc, ICRC_SIZE);
}

static inline uint32_t icrc_load(const uint8_t field[ICRC_SIZE])
{
	uint32_t crc;

	memcpy(&crc, field, ICRC_SIZE);
	return le32toh(crc);
}

/* For a packet in one piece: `size` bytes from the BTH through the ICRC. */
static inline uint32_t icrc_of(enum gid_type type, const uint8_t *network,
			       size_t network_size, const uint8_t *packet,
			       size_t size)
{
	return crc32_add(icrc_start(type, network, network_size, packet),
			 packet + BTH_SIZE, size - BTH_SIZE - ICRC_SIZE);
}

/*
 * A UDP socket does not show a packet's IPv4 ID, which the ICRC covers. Given
 * the XOR of the ICRC that came and one computed with a guess, return the XOR
 * of the true ID and that guess, or -1 if no ID explains the difference. `size`
 * is that of a packet that transport_decode() took.
 */
int icrc_find_id(uint32_t difference, size_t size);
