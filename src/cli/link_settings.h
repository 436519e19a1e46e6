/* The KEY=VALUE words of `softhca link PORT set`. */
#pragma once

#include "fabric/cable.h"
#include "fabric/operation.h"

extern const char *const fec_names[FEC_MODE_COUNT];

/* `words` ends in NULL. Returns false after a line that says what is wrong. */
bool link_settings_parse(char **words, struct port_settings *settings);
