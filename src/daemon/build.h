/* Making the shared model and adding to it. Only the daemon may. */
#pragma once

#include "fabric/identity.h"
#include "fabric/model.h"

/* For nodes that no file describes. The switch is a Switch-IB 2. */
#define ADAPTER_GUIDS ((uint64_t)IDENTITY_IEEE_VENDOR << 40 | 0x03ULL << 32)
#define SWITCH_DEVICE_ID 0xcf08

/* The model cannot move, so it is made at full size. Unused room is free. */
struct fabric_capacity {
	uint32_t hosts;
	uint32_t nodes;
	/* Those of the nodes that have forwarding tables. */
	uint32_t switches;
	/* Counting each switch's port 0. */
	uint32_t ports;
	/* The sum of all switches' `forwarding_size`. */
	uint32_t forwarding;
};

/* An empty model. Returns its descriptor, or -errno. */
int fabric_create(const struct fabric_capacity *capacity, struct fabric **out);

/* Tell readers that a table has changed. */
void fabric_changed(struct fabric *fabric);

/* These return the new entry's index, or FABRIC_NONE when there is no room. */

uint32_t fabric_add_host(struct fabric *fabric, const char *name);
/*
 * Add a copy of `node` with its ports, unplugged, at 4 lanes of EDR. An adapter
 * becomes its host's next. `first_port` and the table's place are filled in.
 */
uint32_t fabric_add_node(struct fabric *fabric, const struct node *node);
/* A NODE_PORT_DEVICE called `name`, for port `number` of `adapter`. */
uint32_t fabric_add_port_device(struct fabric *fabric,
				const struct node *adapter, uint32_t number,
				const char *name);

/* Make a node its host's next device, if the host has room. */
void fabric_list_device(struct fabric *fabric, uint32_t index);

/*
 * Join two ports that have never carried traffic, and train the link.
 * InfiniBand ports then wait in INIT for a subnet manager.
 */
void fabric_add_cable(struct fabric *fabric, uint32_t one, uint32_t other);
