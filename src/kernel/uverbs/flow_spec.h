/* From a CREATE_FLOW command's specs to a rule, with mlx5_ib's checks. */
#pragma once

#include "fabric/flow_rule.h"

#define FLOW_MAX_SPECS 10

struct flow_specs {
	/* The value, mask, tag and flags are filled in. */
	struct flow_rule rule;
	/* Its first spec takes only multicast. */
	bool multicast_only;
	bool counts;
	uint32_t counters_handle;
};

/*
 * Parse `count` specs that fill `size` bytes. With `ignored`, as for default
 * and sniffer rules, only the form is checked. Returns 0 or -errno.
 */
int flow_specs_parse(const uint8_t *specs, size_t size, unsigned int count,
		     bool ignored, struct flow_specs *out);
