/*
 * The fabric as every process sees it: one shared mapping.
 *
 * Only the daemon writes the tables. It raises `generation` after each change,
 * so a reader that caches anything notes the generation before it reads.
 * Entries are filled in before their count is raised, and never move.
 * Integers are in host order. There are no locks here.
 */
#pragma once

#include "base/util.h"
#include "fabric/cable.h"
#include "fabric/capture.h"
#include "fabric/faults.h"
#include "fabric/management.h"
#include "fabric/roce.h"
#include "wire/gid.h"

#define FABRIC_MAGIC 0x61636874666f73ULL
/* Raise this with any change to shared memory or to the daemon's messages. */
#define FABRIC_LAYOUT 3

#define FABRIC_NONE UINT32_MAX
#define FABRIC_MAX_MEMBERS 4096
#define FABRIC_QPN_BLOCKS 65536
#define FABRIC_MAX_GROUP_ENTRIES 65536
#define HOST_NAME_SIZE 64
#define DEVICE_NAME_SIZE 20
#define HOST_MAX_ADAPTERS 16
#define PORT_PKEYS 128
#define LID_FIRST_MULTICAST 0xc000
#define LID_PERMISSIVE 0xffff
#define FORWARD_NOWHERE 255
/* The LIDs in a switch's multicast table, from LID_FIRST_MULTICAST. */
#define MULTICAST_LIDS 1024

enum node_type {
	NODE_ADAPTER = 1,
	NODE_SWITCH = 2,
	/* Answers management packets as an adapter does, and has no host. */
	NODE_ROUTER = 3,
	/*
	 * Not a node of the subnet, so skip it in a walk over all nodes: one
	 * port of a multi-port adapter, which its host sees as a device of its
	 * own. That port's `node` is the adapter.
	 */
	NODE_PORT_DEVICE = 0x80,
};

/* These three have the values that verbs and PortInfo use. */
enum link_layer {
	LINK_INFINIBAND = 1,
	LINK_ETHERNET = 2,
};

enum port_state {
	PORT_DOWN = 1,
	PORT_INIT,
	PORT_ARMED,
	PORT_ACTIVE,
};

enum port_physical_state {
	PORT_POLLING = 2,
	PORT_DISABLED = 3,
	PORT_LINK_UP = 5,
};

/* Indexes link_speeds[]. */
enum link_speed {
	SPEED_SDR,
	SPEED_DDR,
	SPEED_QDR,
	SPEED_FDR10,
	SPEED_FDR,
	SPEED_EDR,
	SPEED_HDR,
	SPEED_NDR,
	SPEED_COUNT,
};

struct host {
	char name[HOST_NAME_SIZE];
	uint32_t ipv4;
	uint32_t adapter_count;
	/* Node indexes; the position is the N of uverbsN. */
	uint32_t adapters[HOST_MAX_ADAPTERS];
};

struct node {
	uint64_t guid;
	uint64_t system_image_guid;
	char description[64];
	/* An adapter's name on its host: "mlx5_0". */
	char device[DEVICE_NAME_SIZE];
	/* FABRIC_NONE for a switch. */
	uint32_t host;
	/* The index of port 0 on a switch, and of port 1 on an adapter. */
	uint32_t first_port;
	/* An InfiniBand switch's linear table: where it starts, and its top. */
	uint32_t forwarding_start;
	uint16_t forwarding_top;
	/* How many entries are set aside for that table. */
	uint16_t forwarding_size;
	/*
	 * Digests of what the built-in SM last routed for: the links between
	 * all switches, and the LIDs at this one. Others who write the table
	 * zero the first.
	 */
	uint64_t routed_links;
	uint64_t routed_lids;
	/* Where its multicast table starts: see fabric_multicast_entry(). */
	uint32_t multicast_start;
	uint32_t vendor_id;
	uint16_t device_id;
	bool enhanced_port0;
	/* Not counting a switch's port 0. */
	uint8_t port_count;
	uint8_t type;
	uint8_t link_layer;
};

struct port {
	uint64_t guid;
	uint64_t gid_prefix;
	uint32_t node;
	/* The port at the other end of the cable, or FABRIC_NONE. */
	uint32_t peer;
	/* Where an unplugged cable led, or FABRIC_NONE. */
	uint32_t former_peer;
	uint32_t capability_mask;
	uint16_t lid;
	uint16_t sm_lid;
	uint8_t mac[MAC_SIZE];
	uint8_t number;
	uint8_t state;
	uint8_t physical_state;
	uint8_t lmc;
	uint8_t sm_sl;
	uint8_t subnet_timeout;
	uint8_t lanes;
	uint8_t speed;
	/* As enum ibv_mtu: 128 << mtu bytes. */
	uint8_t mtu;
	/* A switch port drops packets whose P_Key is not in its table. */
	bool enforces_inbound;
	bool enforces_outbound;
	/* Raised each time that an SM sets ClientReregister. */
	uint8_t reregistrations;
	/*
	 * Management packets that arrive here are lost: this share, out of
	 * 2^32, of those with this attribute, or of all when it is 0.
	 */
	uint16_t deaf_attribute;
	uint64_t deaf_probability;
	struct port_link link;
	uint16_t pkeys[PORT_PKEYS];
};

/* Says that `member` has a QP on `port` attached to the group. */
struct group_entry {
	struct gid gid;
	uint32_t port;
	/* MEMBER_NONE marks a free entry. */
	uint32_t member;
	uint16_t lid;
};

/* A member's id is its slot plus FABRIC_MAX_MEMBERS times an epoch above 0. */
#define MEMBER_NONE 0

/* A process with an open device. */
struct member {
	/* Written by the daemon. `id` is MEMBER_NONE once it has died. */
	OWN_LINE uint32_t id;
	int32_t pid;
	uint32_t host;
	/* Raised for each introduction that waits at the daemon. */
	uint32_t introductions;
	/* See fabric/member.h. */
	uint32_t sleep;
	/* Written by the member each time that it looks for work. */
	OWN_LINE uint32_t heartbeat;
};

/* Who owns 256 QP numbers. Claimed by one swap; the daemon frees it. */
union qpn_block {
	struct {
		uint32_t member;
		/* The member's slot for the first of them: see qpn_slot(). */
		uint32_t first_slot;
	};
	uint64_t word;
};

/* An array that follows the header. */
struct fabric_table {
	uint64_t offset;
	uint32_t capacity;
	uint32_t count;
};

/* What a fabric was made from. All zero for the default fabric. */
struct fabric_origin {
	/* The value of --topology, perhaps cut short. */
	char topology[256];
	/* Equal topologies have equal digests. */
	uint64_t digest;
	/* On each generated host; 0 for a file. */
	uint32_t adapters;
};

struct fabric {
	uint64_t magic;
	uint32_t layout;
	uint64_t size;

	OWN_LINE uint32_t generation;
	struct fabric_table hosts;
	struct fabric_table nodes;
	struct fabric_table ports;
	/* One struct port_counters for each port. */
	struct fabric_table counters;
	/* The bytes of all linear forwarding tables. */
	struct fabric_table forwarding;
	/* The 16-bit words of all multicast tables. */
	struct fabric_table multicast;
	/* One for each node, and one for each port. */
	struct fabric_table node_management;
	struct fabric_table port_management;
	struct fabric_table groups;
	/*
	 * Where the built-in SM sits: a switch, or an adapter that is cabled to
	 * another adapter. FABRIC_NONE for `--sm none`.
	 */
	uint32_t sm_node;
	struct fabric_origin origin;
	struct roce roce;
	/* No member has had a slot this high. */
	uint32_t member_slots;

	OWN_LINE struct capture_table captures;
	struct fault_table faults;
	/* Where the search for a free block starts. Raised by members. */
	OWN_LINE uint32_t next_qpn_block;
	struct member members[FABRIC_MAX_MEMBERS];
	union qpn_block qpn_blocks[FABRIC_QPN_BLOCKS];
};

static inline uint32_t fabric_generation(const struct fabric *fabric)
{
	return load_acquire(&fabric->generation);
}

/* These return NULL for an index that is out of range. */
struct host *fabric_host(const struct fabric *fabric, uint32_t index);
struct node *fabric_node(const struct fabric *fabric, uint32_t index);
struct port *fabric_port(const struct fabric *fabric, uint32_t index);
/* The node that has the port with this index. */
struct node *fabric_port_node(const struct fabric *fabric, uint32_t port);
/* The device that is `host`'s uverbsN, for N = `number`. */
struct node *fabric_host_device(const struct fabric *fabric,
				const struct host *host, uint32_t number);
struct group_entry *fabric_group_entry(const struct fabric *fabric,
				       uint32_t index);
/* The entry of a switch's linear table that says where `lid` goes. */
uint8_t *fabric_forwarding_entry(const struct fabric *fabric,
				 const struct node *node, uint32_t lid);
/* The ports that `lid` leaves by: port n is bit n % 16 of word n / 16. */
uint16_t *fabric_multicast_entry(const struct fabric *fabric,
				 const struct node *node, uint32_t lid);
struct node_management *fabric_node_management(const struct fabric *fabric,
					       uint32_t index);
struct port_management *fabric_port_management(const struct fabric *fabric,
					       uint32_t index);
void *fabric_table_entry(const struct fabric *fabric,
			 const struct fabric_table *table, uint32_t index,
			 size_t entry_size);

static inline uint32_t node_multicast_words(const struct node *node)
{
	return node->port_count / 16 + 1;
}

/* The index of a node's port `number`, or FABRIC_NONE. */
uint32_t node_port(const struct node *node, uint32_t number);
/* The index of the host called `name`, or FABRIC_NONE. */
uint32_t fabric_find_host(const struct fabric *fabric, const char *name);
