/* A path's or group's MTU, rate and lifetime, and the requests made of them. */
#pragma once

#include "mgmt/sa/query.h"

/* Each is a code, as in a record but without its selector. */
struct qualities {
	uint8_t mtu;
	uint8_t rate;
	uint8_t life;
};

/* What a link at `port` allows. */
struct qualities qualities_of(const struct port *port);
/* Lower the MTU and rate to `other`'s where those are lower. */
void qualities_limit(struct qualities *own, struct qualities other);

/*
 * What a request asks for: each is a selector and a code. QUALITY_ANY stands
 * for a component that it leaves out.
 */
#define QUALITY_ANY (UMAD_SA_SELECTOR_LARGEST_AVAIL << UMAD_SA_SELECTOR_SHIFT)
uint8_t quality_asked(const struct query *query, __be64 selector_component,
		      __be64 value_component, uint8_t field);

bool qualities_satisfy(struct qualities own, struct qualities asked);
/* Give up as little as will satisfy `asked`. False if nothing will. */
bool qualities_settle(struct qualities *own, struct qualities asked);

static inline uint8_t quality_exactly(uint8_t code)
{
	return umad_sa_set_rate_mtu_or_life(UMAD_SA_SELECTOR_EXACTLY, code);
}
