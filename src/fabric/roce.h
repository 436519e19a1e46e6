/* The real network that --roce attaches one Ethernet port to. */
#pragma once

#include "base/util.h"
#include "wire/ip_address.h"

struct fabric;

#define ROCE_MAX_SUBNETS 32
#define ROCE_INTERFACE_SIZE 16
/* That port's RoCE v2 entry for its address. */
#define ROCE_GID_INDEX 3

/* What the options ask for. All zero without --roce, and without padding. */
struct roce_settings {
	struct gid address;
	char interface[ROCE_INTERFACE_SIZE];
	uint32_t interface_index;
	/* The senders that are heard. */
	uint32_t subnet_count;
	struct ip_subnet subnets[ROCE_MAX_SUBNETS];
};

struct roce {
	struct roce_settings settings;
	/* The attached port's index. */
	uint32_t port;
	/* Random. They key roce_noise(). */
	uint64_t secrets[2];
};

static inline bool roce_is_on(const struct roce *roce)
{
	return roce->settings.interface_index;
}

static inline bool roce_has_port(const struct roce *roce, uint32_t port)
{
	return roce_is_on(roce) && roce->port == port;
}

bool roce_hears(const struct roce *roce, const struct gid *sender);
/* Whether `port` sends to `dest` through the socket, if no port has it. */
bool roce_reaches(const struct fabric *fabric, uint32_t port,
		  const struct gid *dest);

/*
 * A segment has no room for an address, so it carries this in its place: an
 * IPv4 address itself, or a hash of an IPv6 address that outsiders cannot
 * compute.
 */
#define ROCE_TAG_BITS 55
uint64_t roce_sender_tag(const struct roce *roce, const struct gid *sender);

/*
 * A function of `value` that other machines cannot compute; 0 without --roce.
 */
uint64_t roce_noise(const struct roce *roce, uint64_t value);
/* Such a permutation of 24 bits, one for each member. It is its own inverse. */
uint32_t roce_shuffle(const struct roce *roce, uint32_t member, uint32_t value);
