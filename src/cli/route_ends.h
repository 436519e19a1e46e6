/* The route between two adapters that a user has named. */
#pragma once

#include "fabric/route.h"

struct named_route {
	uint32_t from;
	uint32_t to;
	/* It need not arrive. */
	struct route route;
};

/* Each end is a PORT or a LID. Returns false after a line that says why. */
bool route_between(const struct fabric *fabric, uint32_t host, const char *from,
		   const char *to, struct named_route *named);
/* Returns false after a line that says where packets are lost, or why. */
bool route_arrives(const struct fabric *fabric,
		   const struct named_route *named);
