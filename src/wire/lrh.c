#include "wire/lrh.h"

#include <endian.h>
#include <pthread.h>

#define NEXT_IS_BTH 2
#define NEXT_IS_GRH 3
/* x^16 + x^12 + x^3 + x + 1, reflected. */
#define POLYNOMIAL 0xd008
#define STRIDE 16

void lrh_build(const struct lrh_fields *fields, uint32_t size,
	       uint8_t header[LRH_SIZE])
{
	uint16_t words[] = {
		htobe16(fields->lane << 12 |
			(fields->service_level & 0xf) << 4 |
			(fields->global ? NEXT_IS_GRH : NEXT_IS_BTH)),
		htobe16(fields->dest_lid),
		htobe16(size / 4),
		htobe16(fields->source_lid),
	};

	memcpy(header, words, LRH_SIZE);
}

/* What a byte adds to the CRC, by how many bytes follow it. */
static uint16_t remainders[STRIDE][256];

static void fill_remainders(void)
{
	for (unsigned int byte = 0; byte < 256; byte++) {
		uint16_t crc = byte;

		for (unsigned int after = 0; after < STRIDE; after++) {
			for (int bit = 0; bit < 8; bit++)
				crc = crc >> 1 ^ (crc & 1 ? POLYNOMIAL : 0);
			remainders[after][byte] = crc;
		}
	}
}

void vcrc_append(uint8_t *packet, size_t size)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	uint16_t crc = UINT16_MAX;

	pthread_once(&once, fill_remainders);
	for (; size >= STRIDE; size -= STRIDE, packet += STRIDE) {
		uint16_t rest = 0;

#pragma GCC unroll 16
		for (int i = 2; i < STRIDE; i++)
			rest ^= remainders[STRIDE - 1 - i][packet[i]];
		crc = rest ^ remainders[STRIDE - 1][packet[0] ^ (crc & 0xff)] ^
		      remainders[STRIDE - 2][packet[1] ^ crc >> 8];
	}
	for (; size; size--, packet++)
		crc = crc >> 8 ^ remainders[0][*packet ^ (crc & 0xff)];
	crc = htole16((uint16_t)~crc);
	memcpy(packet, &crc, VCRC_SIZE);
}
