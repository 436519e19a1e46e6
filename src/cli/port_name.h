/*
 * PORT, as users write it: NODE/N. NODE is DEVICE, HOST/DEVICE, 0xGUID, or a
 * description that only one node has.
 */
#pragma once

#include "fabric/model.h"

#define PORT_NAME_SIZE (HOST_NAME_SIZE + 32)
/* With room for a NUL. */
#define NODE_DESCRIPTION_SIZE (sizeof((struct node){ 0 }.description) + 1)

/*
 * The port's index, or FABRIC_NONE after a line that names the valid choices.
 * `host` is the one that DEVICE/N refers to.
 */
uint32_t port_name_resolve(const struct fabric *fabric, uint32_t host,
			   const char *text);

/* One port's index, or those of all ports of a node. */
struct port_span {
	uint32_t first;
	uint32_t count;
	bool whole_node;
};

/* The same for a PORT or a NODE. */
bool port_span_resolve(const struct fabric *fabric, uint32_t host,
		       const char *text, struct port_span *span);

/* The longest form that fits the port. Returns `name`. */
const char *port_name(const struct fabric *fabric, uint32_t port,
		      char name[PORT_NAME_SIZE]);

/* With control characters made spaces, for a terminal. Returns `text`. */
const char *node_description(const struct node *node,
			     char text[NODE_DESCRIPTION_SIZE]);
