/* The part of an InfiniBand fabric that one switch reaches over live links. */
#pragma once

#include "fabric/model.h"

#define UNREACHED UINT32_MAX
#define PORT_MAX_LMC 7

struct subnet {
	struct fabric *fabric;
	/* Node indexes, nearest first. */
	uint32_t *switches;
	uint32_t switch_count;
	/* For each node: links from the root, or UNREACHED. */
	uint32_t *hops;
};

/* Returns 0 or -ENOMEM. Call subnet_release() either way. */
int subnet_init(struct subnet *subnet, struct fabric *fabric);
void subnet_release(struct subnet *subnet);

/* Search breadth first from the switch `root`, forgetting the last search. */
void subnet_discover(struct subnet *subnet, uint32_t root);

struct node *subnet_switch(const struct subnet *subnet, uint32_t position);

/* The far end of a node's port `number`, or NULL unless the link is up. */
struct port *linked_port(const struct fabric *fabric, const struct node *node,
			 uint32_t number);
/* The same, but NULL also unless that end is on a switch. */
struct port *linked_switch_port(const struct fabric *fabric,
				const struct node *node, uint32_t number);

/*
 * The port with a LID that a switch's port `number` delivers to: the switch's
 * own for 0, or an adapter's. NULL when there is none.
 */
struct port *end_port(const struct fabric *fabric, const struct node *node,
		      uint32_t number);

/* The first LID above those that `port` answers to. */
static inline uint32_t port_lid_end(const struct port *port)
{
	return MIN(port->lid + (1U << (port->lmc & 7)), LID_FIRST_MULTICAST);
}

/* Whether a port can have this LID and LMC. LID 0 is none. */
static inline bool lid_is_valid(uint64_t lid, uint64_t lmc)
{
	return lmc <= PORT_MAX_LMC && lid < LID_FIRST_MULTICAST &&
	       lid % (1U << lmc) == 0;
}

/* What lid_is_valid() wants, for messages. */
#define LID_RULE "a LID is below 49152, and a multiple of 2 to the LMC"
