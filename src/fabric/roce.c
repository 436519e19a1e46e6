#include "fabric/roce.h"

#include "base/random.h"
#include "fabric/model.h"

struct ip_subnet ip_subnet_of(const struct gid *address, uint32_t prefix)
{
	struct ip_subnet subnet = { .prefix = MIN(prefix, GID_BITS) };
	uint32_t whole = subnet.prefix / 8;

	memcpy(subnet.address.raw, address->raw, whole);
	if (subnet.prefix % 8)
		subnet.address.raw[whole] =
			address->raw[whole] & 0xff00 >> subnet.prefix % 8;
	return subnet;
}

bool ip_subnet_contains(const struct ip_subnet *subnet,
			const struct gid *address)
{
	struct ip_subnet own = ip_subnet_of(address, subnet->prefix);

	return gid_equal(&own.address, &subnet->address);
}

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
	return random_mix(random_mix(halves[0] ^ roce->secrets[0]) +
			  random_mix(halves[1] ^ roce->secrets[1])) >>
	       (64 - ROCE_TAG_BITS);
}
