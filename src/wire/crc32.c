#include "wire/crc32.h"

#include <libdeflate.h>

#ifdef __x86_64__
#include <immintrin.h>

/*
 * Debian 12's libdeflate multiplies 16 bytes at a time, which took a quarter of
 * a sender's time. This shortens a payload 64 bytes at a time, to a remainder
 * with the same CRC.
 */
#define WIDE __attribute__((target("avx512f,vpclmulqdq")))
#define LANES 4
#define VECTOR sizeof(__m512i)
#define STRIDE (LANES * VECTOR)
#define XOR_OF_THREE 0x96
/*
 * x^(n - 32) and x^(n + 32) modulo the polynomial, reflected, to move n bits.
 */
#define BY_STRIDE 0x1322d1430, 0x11542778a
#define BY_VECTOR 0x1c6e41596, 0x154442bd4

static WIDE __m512i fold(__m512i earlier, int64_t high, int64_t low,
			 __m512i later)
{
	__m512i factors = _mm512_set4_epi64(high, low, high, low);

	return _mm512_ternarylogic_epi64(
		_mm512_clmulepi64_epi128(earlier, factors, 0x00),
		_mm512_clmulepi64_epi128(earlier, factors, 0x11), later,
		XOR_OF_THREE);
}

static WIDE uint32_t add_strides(uint32_t crc, const uint8_t *bytes,
				 size_t size)
{
	__m512i lanes[LANES], rest;

#pragma GCC unroll 4
	for (size_t i = 0; i < LANES; i++)
		lanes[i] = _mm512_loadu_si512(bytes + i * VECTOR);
	lanes[0] ^= _mm512_maskz_set1_epi32(1, (int)~crc);
	for (size_t at = STRIDE; at < size; at += STRIDE)
#pragma GCC unroll 4
		for (size_t i = 0; i < LANES; i++)
			lanes[i] = fold(
				lanes[i], BY_STRIDE,
				_mm512_loadu_si512(bytes + at + i * VECTOR));
	rest = lanes[0];
#pragma GCC unroll 4
	for (size_t i = 1; i < LANES; i++)
		rest = fold(rest, BY_VECTOR, lanes[i]);
	return libdeflate_crc32(UINT32_MAX, &rest, sizeof(rest));
}
#endif

uint32_t crc32_add(uint32_t crc, const void *bytes, size_t size)
{
	size_t done = 0;

#ifdef __x86_64__
	if (size >= STRIDE && __builtin_cpu_supports("avx512f") &&
	    __builtin_cpu_supports("vpclmulqdq")) {
		done = size / STRIDE * STRIDE;
		crc = add_strides(crc, bytes, done);
	}
#endif
	return size > done
		       ? libdeflate_crc32(crc, (const uint8_t *)bytes + done,
					  size - done)
		       : crc;
}
