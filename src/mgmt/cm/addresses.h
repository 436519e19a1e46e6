/*
 * The IP addresses and names of simulated hosts, as functions of the model.
 *
 * A host has one address of its own. Its Nth InfiniBand adapter has another, as
 * it would with IPoIB, and that one's name is the host's and "-ibN".
 * Addresses are in host order.
 */
#pragma once

#include "fabric/model.h"

#define ADDRESS_NAME_SIZE (HOST_NAME_SIZE + sizeof("-ib15"))

struct address_owner {
	uint32_t host;
	/* The adapter's node, or FABRIC_NONE for the host's own address. */
	uint32_t adapter;
};

/* The address that leads to the valid `owner`. */
uint32_t address_of(const struct fabric *fabric, struct address_owner owner);
void address_name(const struct fabric *fabric, struct address_owner owner,
		  char name[ADDRESS_NAME_SIZE]);

/* These two return false when no host has it. */
bool address_find(const struct fabric *fabric, uint32_t ipv4,
		  struct address_owner *owner);
bool address_find_name(const struct fabric *fabric, const char *name,
		       struct address_owner *owner);

/* The node of the host's `nth` adapter of that kind, or FABRIC_NONE. */
uint32_t host_adapter(const struct fabric *fabric, uint32_t host,
		      enum link_layer layer, uint32_t nth);
