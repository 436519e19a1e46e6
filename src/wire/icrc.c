#include "wire/icrc.h"

#include <netinet/ip.h>
#include <netinet/udp.h>

#include "wire/grh.h"

/* Polynomials are reflected: the top bit is the coefficient of x^0. */
#define POLYNOMIAL 0xedb88320U
#define ONE 0x80000000U
#define BTH_RESERVED_BYTE 4

/* Routers change the traffic class, flow label and hop limit. */
static void mask_grh(uint8_t *header)
{
	header[0] |= 0x0f;
	header[1] = header[2] = header[3] = header[7] = 0xff;
}

static void mask_ipv4(uint8_t *header)
{
	header[offsetof(struct iphdr, tos)] = 0xff;
	header[offsetof(struct iphdr, ttl)] = 0xff;
	memset(header + offsetof(struct iphdr, check), 0xff, 2);
}

uint32_t icrc_start(enum gid_type type, const uint8_t *network, size_t size,
		    const uint8_t bth[BTH_SIZE])
{
	uint8_t masked[LRH_SIZE + ROCE_HEADERS_MAX + BTH_SIZE];
	uint8_t *end = mempcpy(masked + (type == GID_TYPE_IB ? 0 : LRH_SIZE),
			       network, size);
	uint8_t *after_lrh = masked + LRH_SIZE;

	if (end == after_lrh) {
		/* Inside a subnet only the virtual lane changes. */
		masked[0] |= 0xf0;
	} else {
		memset(masked, 0xff, LRH_SIZE);
		if (end - after_lrh < GRH_SIZE)
			mask_ipv4(after_lrh);
		else
			mask_grh(after_lrh);
	}
	if (type == GID_TYPE_ROCE_V2)
		end[-1] = end[-2] = 0xff; /* The UDP checksum. */
	memcpy(end, bth, BTH_SIZE);
	end[BTH_RESERVED_BYTE] = 0xff;
	return crc32_add(0, masked, end + BTH_SIZE - masked);
}

static uint32_t multiply(uint32_t a, uint32_t b)
{
	uint32_t product = 0;

	for (; a; a <<= 1) {
		product ^= b & -(a >> 31);
		b = b >> 1 ^ (POLYNOMIAL & -(b & 1));
	}
	return product;
}

/* x^(-8 * bytes). */
static uint32_t undo_bytes(size_t bytes)
{
	uint32_t power = ONE, square = POLYNOMIAL << 1 | 1;

	for (size_t bits = 8 * bytes; bits; bits >>= 1) {
		if (bits & 1)
			power = multiply(power, square);
		square = multiply(square, square);
	}
	return power;
}

/*
 * A CRC is linear. So the difference is that of the four bytes that start at
 * the ID, times x^8 for each byte from there up to the ICRC.
 */
int icrc_find_id(uint32_t difference, size_t size)
{
	static uint32_t factors[TRANSPORT_PACKET_MAX / 4 + 1];
	uint32_t factor = load_relaxed(&factors[size / 4]);
	uint32_t bytes;

	if (!factor) {
		factor = undo_bytes(sizeof(struct iphdr) -
				    offsetof(struct iphdr, id) +
				    sizeof(struct udphdr) + size - ICRC_SIZE);
		store_relaxed(&factors[size / 4], factor);
	}
	bytes = multiply(difference, factor);
	return bytes > UINT16_MAX ? -1 : __builtin_bswap16(bytes);
}
