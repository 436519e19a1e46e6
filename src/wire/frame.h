/* Parsing an Ethernet frame into the fields that rules match and RSS hashes. */
#pragma once

#include <linux/types.h>

#include "base/util.h"
#include "wire/gid.h"

/* Without the FCS, like every frame length here. */
#define FRAME_MIN 14
#define FRAME_PADDED 60
#define FRAME_MAX 9216
#define VLAN_TAG_OFFSET 12
#define VLAN_TAG_SIZE 4

/* What a frame has. A rule that looks at a field also requires its header. */
enum layer_has {
	HAS_ETHERNET = 1 << 0,
	/* Its first tag is a customer tag, 0x8100. */
	HAS_VLAN = 1 << 1,
	HAS_MPLS = 1 << 2,
	HAS_IPV4 = 1 << 3,
	HAS_IPV6 = 1 << 4,
	/* A whole TCP or UDP header, in a packet that is not a fragment. */
	HAS_PORTS = 1 << 5,
	HAS_FRAGMENT = 1 << 6,
};

enum tunnel_has {
	HAS_VXLAN = 1 << 0,
	HAS_GENEVE = 1 << 1,
	HAS_GRE = 1 << 2,
	HAS_GRE_KEY = 1 << 3,
	HAS_MPLS_OVER_UDP = 1 << 4,
	HAS_MPLS_OVER_GRE = 1 << 5,
};

/* What a frame lacks is zero. */
struct layer_fields {
	uint8_t dest_mac[MAC_SIZE];
	uint8_t source_mac[MAC_SIZE];
	/* The one after the VLAN tags. */
	__be16 ethertype;
	__be16 vlan;
	uint8_t has;
	/* For IPv6, the one after the extension headers. */
	uint8_t protocol;
	uint8_t traffic_class;
	uint8_t unused;
	__be16 source_port;
	__be16 dest_port;
	__be32 flow_label;
	/* The first entry of the stack. */
	__be32 mpls;
	/* IPv4 uses the first four bytes. */
	uint8_t source_ip[16];
	uint8_t dest_ip[16];
};

struct tunnel_fields {
	uint8_t has;
	uint8_t unused;
	__be16 gre_protocol;
	__be32 gre_key;
	__be32 vni;
	__be32 mpls;
};

enum {
	LAYER_OUTER,
	LAYER_INNER,
	LAYER_COUNT
};

#define FLOW_WORDS 18

/* It serves as a frame's fields, and as a rule's value and mask. */
union flow_key {
	struct {
		struct layer_fields layers[LAYER_COUNT];
		struct tunnel_fields tunnel;
	};
	uint64_t words[FLOW_WORDS];
};

_Static_assert(offsetof(union flow_key, tunnel) +
			       sizeof(struct tunnel_fields) ==
		       sizeof(union flow_key),
	       "the words cover the fields exactly");

/* Offsets in the frame. Each is meaningful only if the layer has it. */
struct layer_offsets {
	uint32_t ip;
	uint32_t transport;
	/* Where the IP header says that the packet ends, perhaps wrongly. */
	uint32_t end;
};

struct frame_fields {
	union flow_key key;
	struct layer_offsets offsets[LAYER_COUNT];
};

/* Reads nothing past `length`. A header that is cut short counts as absent. */
void frame_parse(const uint8_t *frame, uint32_t length,
		 struct frame_fields *fields);

static inline bool frame_length_is_valid(uint32_t length)
{
	return length >= FRAME_MIN && length <= FRAME_MAX;
}

static inline bool mac_is_multicast(const uint8_t mac[MAC_SIZE])
{
	return mac[0] & 1;
}
