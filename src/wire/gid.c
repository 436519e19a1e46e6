#include "wire/gid.h"

#include <endian.h>

#define IPV4_MAPPED (0xffffULL << 32)
/* Modified EUI-64 inverts the "locally administered" bit. */
#define EUI64_FLIP 0x02

struct gid gid_from_guid(uint64_t prefix, uint64_t guid)
{
	uint64_t halves[] = { htobe64(prefix), htobe64(guid) };
	struct gid gid;

	memcpy(&gid, halves, sizeof(gid));
	return gid;
}

struct gid gid_from_mac(const uint8_t mac[MAC_SIZE])
{
	return (struct gid){ { 0xfe, 0x80, [8] = mac[0] ^ EUI64_FLIP, mac[1],
			       mac[2], 0xff, 0xfe, mac[3], mac[4], mac[5] } };
}

struct gid gid_from_ipv4(uint32_t address)
{
	return gid_from_guid(0, IPV4_MAPPED | address);
}

bool gid_is_ipv4(const struct gid *gid)
{
	static const uint8_t prefix[12] = { [10] = 0xff, 0xff };

	return !memcmp(gid->raw, prefix, sizeof(prefix));
}

uint32_t gid_ipv4(const struct gid *gid)
{
	uint32_t address;

	memcpy(&address, gid->raw + GID_IPV4_PREFIX / 8, sizeof(address));
	return be32toh(address);
}

bool gid_is_multicast(const struct gid *gid)
{
	return gid_is_ipv4(gid) ? gid->raw[12] >> 4 == 0xe
				: gid->raw[0] == 0xff;
}

void gid_to_mac(const struct gid *gid, uint8_t mac[MAC_SIZE])
{
	const uint8_t *raw = gid->raw;

	if (!gid_is_multicast(gid))
		memcpy(mac, (uint8_t[]){ raw[8] ^ EUI64_FLIP, raw[9], raw[10] },
		       3);
	else if (gid_is_ipv4(gid))
		memcpy(mac, (uint8_t[]){ 0x01, 0x00, 0x5e }, 3);
	else
		memcpy(mac, (uint8_t[]){ 0x33, 0x33, raw[12] }, 3);
	memcpy(mac + 3, raw + 13, 3);
	if (gid_is_multicast(gid) && gid_is_ipv4(gid))
		mac[3] &= 0x7f;
}
