#include "wire/toeplitz.h"

void toeplitz_init(struct toeplitz *tables,
		   const uint8_t key[TOEPLITZ_KEY_SIZE])
{
	for (size_t position = 0; position < TOEPLITZ_MAX_INPUT; position++) {
		uint32_t *table = tables->of_byte[position];
		/* The 40 key bits that this byte's eight windows cover. */
		uint64_t bits = 0;

		for (size_t i = 0; i <= sizeof(uint32_t); i++)
			bits = bits << 8 | key[position + i];
		table[0] = 0;
		for (unsigned int byte = 1; byte < 256; byte++)
			table[byte] =
				table[byte & (byte - 1)] ^
				(uint32_t)(bits >> (__builtin_ctz(byte) + 1));
	}
}
