#include "mgmt/sa/selectors.h"

#include "fabric/port.h"

/* For each code, in units of 100 Mb/s. */
static const uint16_t rates[] = {
	[2] = 25,    [3] = 100,	  [4] = 300,	[5] = 50,    [6] = 200,
	[7] = 400,   [8] = 600,	  [9] = 800,	[10] = 1200, [11] = 140,
	[12] = 560,  [13] = 1120, [14] = 1680,	[15] = 250,  [16] = 1000,
	[17] = 2000, [18] = 3000, [19] = 280,	[20] = 500,  [21] = 4000,
	[22] = 6000, [23] = 8000, [24] = 12000,
};

static unsigned int rate_of(uint8_t field)
{
	uint8_t code = umad_sa_get_rate_mtu_or_life(field);

	return code < ARRAY_SIZE(rates) ? rates[code] : 0;
}

/* The code of the highest rate that is `limit` or less, or 0. */
static uint8_t rate_code(unsigned int limit)
{
	uint8_t best = 0;

	for (size_t code = 0; code < ARRAY_SIZE(rates); code++)
		if (rates[code] <= limit && rates[code] > rates[best])
			best = code;
	return best;
}

struct qualities qualities_of(const struct port *port)
{
	return (struct qualities){
		.mtu = port->mtu,
		.rate = rate_code(port_speed(port)->lane_rate * port->lanes),
		.life = SA_PACKET_LIFE,
	};
}

void qualities_limit(struct qualities *own, struct qualities other)
{
	own->mtu = MIN(own->mtu, other.mtu);
	if (rate_of(other.rate) < rate_of(own->rate))
		own->rate = other.rate;
}

uint8_t quality_asked(const struct query *query, __be64 selector_component,
		      __be64 value_component, uint8_t field)
{
	if (!query_has(query, value_component))
		return QUALITY_ANY;
	return query_has(query, selector_component) ? field
						    : quality_exactly(field);
}

static bool selects(uint8_t field, unsigned int own, unsigned int asked)
{
	switch (field >> UMAD_SA_SELECTOR_SHIFT) {
	case UMAD_SA_SELECTOR_GREATER_THAN:
		return own > asked;
	case UMAD_SA_SELECTOR_LESS_THAN:
		return own < asked;
	case UMAD_SA_SELECTOR_EXACTLY:
		return own == asked;
	default:
		return true;
	}
}

static bool selects_code(uint8_t field, uint8_t code)
{
	return selects(field, code, umad_sa_get_rate_mtu_or_life(field));
}

static bool selects_rate(uint8_t field, uint8_t code)
{
	return selects(field, rate_of(code), rate_of(field));
}

bool qualities_satisfy(struct qualities own, struct qualities asked)
{
	return selects_code(asked.mtu, own.mtu) &&
	       selects_rate(asked.rate, own.rate) &&
	       selects_code(asked.life, own.life);
}

bool qualities_settle(struct qualities *own, struct qualities asked)
{
	while (own->mtu && !selects_code(asked.mtu, own->mtu))
		own->mtu--;
	while (own->rate && !selects_rate(asked.rate, own->rate))
		own->rate = rate_code(rate_of(own->rate) - 1);
	/* Packets take no time here, so any lifetime is true. */
	if (!selects_code(asked.life, own->life))
		own->life = 0;
	while (own->life < UMAD_SA_RATE_MTU_PKT_LIFE_MASK &&
	       !selects_code(asked.life, own->life))
		own->life++;
	return own->mtu && own->rate && qualities_satisfy(*own, asked);
}
