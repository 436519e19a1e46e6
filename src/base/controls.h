/* Keeping other people's text from steering a terminal. */
#pragma once

#include <stdint.h>

/*
 * Replace each byte of a control character: C0, DEL, and C1 in UTF-8, of which
 * a terminal takes U+009B as it does ESC [. It does not depend on the locale.
 */
static inline void controls_replace(char *text, char with)
{
	for (uint8_t *at = (uint8_t *)text; *at; at++)
		if (*at < ' ' || *at == 0x7f)
			*at = with;
		else if (at[0] == 0xc2 && (at[1] & 0xe0) == 0x80)
			at[0] = at[1] = with;
}
