/* Global identifiers, and how RoCE derives them from MAC and IP addresses. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define MAC_SIZE 6
#define GID_BITS 128
/* The bits before a mapped IPv4 address. */
#define GID_IPV4_PREFIX 96
#define GID_LINK_LOCAL_PREFIX 0xfe80000000000000ULL

struct gid {
	uint8_t raw[16];
};

/* The values of enum ib_uverbs_gid_type. */
enum gid_type {
	GID_TYPE_IB,
	GID_TYPE_ROCE_V1,
	GID_TYPE_ROCE_V2,
};

/* Integers are in host order. */
struct gid gid_from_guid(uint64_t prefix, uint64_t guid);
struct gid gid_from_mac(const uint8_t mac[MAC_SIZE]);
struct gid gid_from_ipv4(uint32_t address);

bool gid_is_ipv4(const struct gid *gid);
uint32_t gid_ipv4(const struct gid *gid);
/* An ff00::/8 address, or a mapped IPv4 multicast address. */
bool gid_is_multicast(const struct gid *gid);
/* The MAC address that a link-local or multicast GID implies. */
void gid_to_mac(const struct gid *gid, uint8_t mac[MAC_SIZE]);

static inline bool gid_equal(const struct gid *a, const struct gid *b)
{
	return !memcmp(a, b, sizeof(*a));
}
