/*
 * A topology: the nodes and cables that a fabric is to have.
 *
 * The command makes it, so that errors reach the user before anything starts
 * and a pipe is as good as a file. It holds no pointers and lives in a memfd,
 * which the command hands to the daemon. Room that is not used costs nothing.
 */
#pragma once

#include "fabric/model.h"

/* Each switch, and each adapter port with a cable, needs a LID. */
#define TOPOLOGY_MAX_LIDS (LID_FIRST_MULTICAST - 1)
#define TOPOLOGY_MAX_NODES TOPOLOGY_MAX_LIDS
#define TOPOLOGY_MAX_SWITCHES 8192
#define TOPOLOGY_MAX_PORTS (1U << 20)
#define NODE_MAX_PORTS 254

struct topology_port {
	uint64_t guid;
	uint32_t node;
	/* FABRIC_NONE without a cable. */
	uint32_t peer;
	/* 0 leaves the choice to the SM. */
	uint16_t lid;
	uint8_t lmc;
	uint8_t number;
	/* The best that this end can do. `lanes` is 0 without a cable. */
	uint8_t lanes;
	uint8_t speed;
};

/* Ports have the indexes that they will have in the model. */
struct topology {
	struct fabric_origin origin;
	uint32_t node_count;
	uint32_t switch_count;
	uint32_t port_count;
	/* With no host, device name or tables yet. */
	struct node nodes[TOPOLOGY_MAX_NODES];
	struct topology_port ports[TOPOLOGY_MAX_PORTS];
};

/* An empty one. Returns its descriptor, or -errno after a line. */
int topology_create(struct topology **out);
/* Map what topology_create() made. NULL after a line that says why. */
struct topology *topology_map(int fd);
void topology_unmap(struct topology *topology);

/* The limit that one more such node would pass, in words; NULL if it fits. */
const char *topology_limit_passed(const struct topology *topology,
				  enum node_type type, uint32_t port_count);
/*
 * Add a node that fits, as a ConnectX-5 or Switch-IB 2 whose ports have no
 * cables and, on a switch, the node's GUID.
 */
struct node *topology_add_node(struct topology *topology, enum node_type type,
			       uint32_t port_count, uint64_t guid);
/* Set `origin`, once all is added. */
void topology_finish(struct topology *topology, const char *name,
		     uint32_t adapters);
