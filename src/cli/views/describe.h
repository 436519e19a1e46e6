/* A sample's rows as JSON, from which `top` also prints its tables. */
#pragma once

#include "cli/views/sample.h"

/* NULL when memory has run out. */
json_t *describe_row(const struct sample *sample, enum subject subject,
		     const struct row *row);
