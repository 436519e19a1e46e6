/* Frames, built from a description. None of this uses softhca's own code. */
#pragma once

#include <asm/byteorder.h>
#include <linux/if_ether.h>
#include <netinet/in.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* For static tables. */
#define BE16(value) __constant_cpu_to_be16(value)
#define BE32(value) __constant_cpu_to_be32(value)
#define IP4(a, b, c, d) BE32((uint32_t)(a) << 24 | (b) << 16 | (c) << 8 | (d))

#define LONGEST_FRAME 9216
#define KEY_SIZE 40
#define ETHERTYPE_EXPERIMENT 0x88b5
#define MPLS_BOTTOM 0x100

enum {
	OUTER,
	INNER
};

enum tunnel {
	NO_TUNNEL,
	VXLAN,
	/* With one option. */
	GENEVE,
	/* With a key, unless `tunnel_id` is 0. */
	GRE,
	/* The rest carry IP with no Ethernet header. */
	GRE_IP,
	MPLS_OVER_GRE,
	MPLS_OVER_UDP,
	TUNNEL_COUNT,
};

/* What is zero gets a default, or is left out. */
struct layer {
	uint8_t dest_mac[ETH_ALEN], source_mac[ETH_ALEN];
	uint16_t service_vlan, vlan;
	/* Any other than IP's and MPLS's means that the payload follows. */
	uint16_t ethertype;
	uint32_t mpls;
	bool ipv6;
	const char *source, *dest;
	uint8_t tos;
	uint32_t flow_label;
	uint16_t id;
	/* An IPv4 option, or an IPv6 extension header. */
	bool options;
	/* The first of several. */
	bool fragment;
	uint8_t protocol;
	uint16_t source_port, dest_port;
	uint32_t sequence;
	uint8_t tcp_flags;
};

struct packet {
	struct layer outer, inner;
	enum tunnel tunnel;
	/* The VNI, the GRE key or the MPLS entry. */
	uint32_t tunnel_id;
	/* NULL gives bytes that depend on `seed`. */
	const uint8_t *payload;
	uint32_t payload_size;
	uint32_t seed;
};

struct test_frame {
	uint32_t length;
	/* Where each layer's headers start, and the payload. */
	uint32_t ip[2], transport[2], payload;
	uint8_t bytes[LONGEST_FRAME + 1];
};

/* The same packet with its defaults, and all that its tunnel implies, set. */
struct packet packet_complete(const struct packet *packet);
/* With all lengths and checksums right. */
struct test_frame frame_of(const struct packet *packet);
#define FRAME(...) frame_of(&(struct packet){ __VA_ARGS__ })

/* Returns the address's size. */
size_t ip_to_bytes(const char *text, uint8_t *bytes);
/* Store the checksum of `size` bytes and `sum` in `field`, which is in them. */
void store_checksum(uint8_t *field, const uint8_t *bytes, size_t size,
		    uint32_t sum);

/* The key of Microsoft's published verification values. */
extern const uint8_t rss_key[KEY_SIZE];
/* The Toeplitz hash, bit by bit, over a completed packet's `fields`. */
uint32_t expected_hash(const struct packet *packet, uint64_t fields,
		       const uint8_t *key);
