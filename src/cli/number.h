/* Numbers as users write them. The whole text must be one. Nothing prints. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Decimal, or hexadecimal after 0x. */
bool parse_whole(const char *text, uint64_t least, uint64_t most,
		 uint64_t *value);
bool parse_real(const char *text, double least, double most, double *value);
