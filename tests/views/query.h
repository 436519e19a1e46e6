/* Asking a command that prints JSON. */
#pragma once

#include "../ethernet/ethernet.h"

/* What jq's `filter` makes of the command's output, on one line. */
const char *query(const char *command, const char *filter);
/* Valid until the eighth call after it. */
__attribute__((format(printf, 1, 2))) const char *text(const char *format, ...);
