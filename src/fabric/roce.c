#include "fabric/roce.h"

#include <stdlib.h>

#include "base/random.h"
#include "fabric/model.h"

#define HALF_RANGE (1U << 12)
#define SIDE_ROUNDS 3

bool roce_hears(const struct roce *roce, const struct gid *sender)
{
	const struct roce_settings *settings = &roce->settings;

	for (uint32_t i = 0; i < MIN(settings->subnet_count, ROCE_MAX_SUBNETS);
	     i++)
		if (ip_subnet_contains(&settings->subnets[i], sender))
			return true;
	return false;
}

/* What is not heard is not spoken to either. */
bool roce_reaches(const struct fabric *fabric, uint32_t port,
		  const struct gid *dest)
{
	const struct roce *roce = &fabric->roce;
	const struct gid *own = &roce->settings.address;

	return roce_has_port(roce, port) &&
	       fabric_port(fabric, port)->state == PORT_ACTIVE &&
	       gid_is_ipv4(dest) == gid_is_ipv4(own) &&
	       !gid_is_multicast(dest) && !gid_equal(dest, own) &&
	       roce_hears(roce, dest);
}

uint64_t roce_sender_tag(const struct roce *roce, const struct gid *sender)
{
	uint64_t halves[2];

	if (gid_is_ipv4(sender))
		return gid_ipv4(sender);
	memcpy(halves, sender, sizeof(halves));
	return roce_noise(roce, roce_noise(roce, halves[0]) ^ halves[1]) >>
	       (64 - ROCE_TAG_BITS);
}

uint64_t roce_noise(const struct roce *roce, uint64_t value)
{
	if (!roce_is_on(roce))
		return 0;
	return random_mix(random_mix(value ^ roce->secrets[0]) +
			  roce->secrets[1]);
}

/* A Feistel network whose rounds read the same backwards. */
APART uint32_t roce_shuffle(const struct roce *roce, uint32_t member,
			    uint32_t value)
{
	uint32_t halves[2] = { value % HALF_RANGE, value / HALF_RANGE };

	for (int round = -SIDE_ROUNDS; round <= SIDE_ROUNDS; round++) {
		uint64_t distance = abs(round);
		uint64_t noise = roce_noise(roce, (uint64_t)member << 32 |
							  distance << 16 |
							  halves[distance % 2]);

		/* A middle round that did nothing would undo all the others. */
		halves[1 - distance % 2] ^= (noise | !round) % HALF_RANGE;
	}
	return halves[1] * HALF_RANGE + halves[0];
}
