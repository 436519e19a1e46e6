/* What the SMA's attributes are called with. */
#pragma once

#include "mgmt/agents/attributes.h"
#include "mgmt/agents/sma.h"

struct smp_call {
	struct fabric *fabric;
	/* NULL outside the daemon. */
	struct sma_state *state;
	struct node *node;
	/* Where the SMP arrived. */
	const struct port *arrival;
	/* The port that the modifier selects, or else the arrival port. */
	struct port *port;
	uint32_t port_index;
	uint32_t modifier;
	bool hides_m_key;
};

/*
 * A getter fills in zeroed `data`. A setter checks all of `data` before it
 * changes anything. Both return a MAD status.
 */
typedef uint16_t smp_getter(const struct smp_call *call, void *data);
typedef uint16_t smp_setter(const struct smp_call *call, const void *data);

#define SMP_INVALID UMAD_STATUS_INVALID_ATTR_VALUE

static inline bool smp_is_at_switch(const struct smp_call *call)
{
	return call->node->type == NODE_SWITCH;
}

/* sma_node.c */
smp_getter node_info_get, node_description_get, guid_info_get, pkey_table_get;
smp_setter node_description_set, pkey_table_set;

/* sma_port.c */
smp_getter port_info_get;
smp_setter port_info_set;

/* sma_link.c */
smp_getter port_info_extended_get, mellanox_port_info_get;
smp_setter port_info_extended_set, mellanox_port_info_set;
/* PortInfo's widths and speeds. The second changes a copy of a port's link. */
void link_fields_get(const struct port *port, ib_port_info_t *info);
bool link_fields_parse(const ib_port_info_t *info, struct port_link *link);

/* sma_switch.c */
smp_getter switch_info_get, linear_table_get, multicast_table_get;
smp_setter switch_info_set, linear_table_set, multicast_table_set;

/* sma_qos.c */
#define VL_ARBITRATION_ENTRIES 8
smp_getter sl_to_vl_get, vl_arbitration_get;
smp_setter sl_to_vl_set, vl_arbitration_set;
