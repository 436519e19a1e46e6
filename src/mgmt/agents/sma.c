#include "mgmt/agents/sma.h"

#include "mgmt/agents/m_key.h"
#include "mgmt/agents/smp.h"

#define PORT_NUMBER_MASK 0xff

enum attribute_flags {
	SWITCHES_ONLY = 1 << 0,
	/* It is kept in the daemon's own memory. */
	PRIVATE = 1 << 1,
	/* The modifier's low byte is a port: on any node, or on a switch. */
	PORT_IN_LOW_BYTE = 1 << 2,
	SWITCH_PORT_IN_LOW_BYTE = 1 << 3,
	SWITCH_PORT_IN_HIGH_HALF = 1 << 4,
};

static const struct attribute {
	uint16_t id;
	smp_getter *get;
	smp_setter *set;
	unsigned int flags;
} attributes[] = {
	{ UMAD_SM_ATTR_NODE_INFO, node_info_get },
	{ UMAD_SM_ATTR_NODE_DESC, node_description_get, node_description_set },
	{ UMAD_SM_ATTR_PORT_INFO, port_info_get, port_info_set,
	  PORT_IN_LOW_BYTE },
	{ UMAD_SM_ATTR_PORT_INFO_EXT, port_info_extended_get,
	  port_info_extended_set, PORT_IN_LOW_BYTE },
	{ UMAD_SM_ATTR_MLNX_EXT_PORT_INFO, mellanox_port_info_get,
	  mellanox_port_info_set, PORT_IN_LOW_BYTE },
	{ UMAD_SM_ATTR_GUID_INFO, guid_info_get },
	{ UMAD_SM_ATTR_PKEY_TABLE, pkey_table_get, pkey_table_set,
	  SWITCH_PORT_IN_HIGH_HALF },
	{ UMAD_SM_ATTR_SWITCH_INFO, switch_info_get, switch_info_set,
	  SWITCHES_ONLY },
	{ UMAD_SM_ATTR_LINEAR_FT, linear_table_get, linear_table_set,
	  SWITCHES_ONLY },
	{ UMAD_SM_ATTR_MCAST_FT, multicast_table_get, multicast_table_set,
	  SWITCHES_ONLY },
	{ UMAD_SM_ATTR_SLVL_TABLE, sl_to_vl_get, sl_to_vl_set,
	  PRIVATE | SWITCH_PORT_IN_LOW_BYTE },
	{ UMAD_SM_ATTR_VL_ARB_TABLE, vl_arbitration_get, vl_arbitration_set,
	  PRIVATE | SWITCH_PORT_IN_LOW_BYTE },
};

static const struct attribute *find_attribute(uint16_t id)
{
	for (size_t i = 0; i < ARRAY_SIZE(attributes); i++)
		if (attributes[i].id == id)
			return &attributes[i];
	return NULL;
}

/* On an adapter, port 0 means the one where the SMP arrived. */
static uint32_t selected_number(const struct smp_call *call, unsigned int flags)
{
	uint32_t low = call->modifier & PORT_NUMBER_MASK;

	if (!smp_is_at_switch(call))
		return flags & PORT_IN_LOW_BYTE && low ? low
						       : call->arrival->number;
	if (flags & (PORT_IN_LOW_BYTE | SWITCH_PORT_IN_LOW_BYTE))
		return low;
	return flags & SWITCH_PORT_IN_HIGH_HALF
		       ? call->modifier >> PKEY_PORT_SHIFT
		       : 0;
}

/* The response to a Set, even a refused one, holds what now applies. */
static uint16_t perform(struct smp_call *call, uint32_t port, uint16_t id,
			bool is_set, void *data)
{
	const struct attribute *attribute = find_attribute(id);
	uint16_t set_status = 0, get_status;

	call->arrival = fabric_port(call->fabric, port);
	call->node = fabric_node(call->fabric, call->arrival->node);
	if (!attribute || !call->node || (is_set && !attribute->set) ||
	    (attribute->flags & SWITCHES_ONLY && !smp_is_at_switch(call)))
		return UMAD_STATUS_ATTR_NOT_SUPPORTED;
	call->port_index =
		node_port(call->node, selected_number(call, attribute->flags));
	call->port = fabric_port(call->fabric, call->port_index);
	if (!call->port)
		return SMP_INVALID;
	if (is_set) {
		set_status = attribute->set(call, data);
		call->state->effects.model_changed =
			!set_status && !(attribute->flags & PRIVATE);
	}
	memset(data, 0, UMAD_LEN_SMP_DATA);
	get_status = attribute->get(call, data);
	return set_status ? set_status : get_status;
}

uint16_t sma_answer(struct mad_call *mad_call)
{
	struct umad_smp *smp = (struct umad_smp *)mad_call->mad;
	struct smp_call call = {
		.fabric = mad_call->fabric,
		.state = mad_call->sma,
		.modifier = be32toh(smp->attr_mod),
		.hides_m_key = m_key_is_hidden(mad_call),
	};

	return perform(&call, mad_call->port, be16toh(smp->attr_id),
		       smp->method == UMAD_METHOD_SET, smp->data);
}

bool sma_needs_daemon(const struct mad_call *call)
{
	const struct attribute *attribute =
		find_attribute(be16toh(call->mad->mad_hdr.attr_id));

	return attribute && attribute->flags & PRIVATE;
}

uint16_t sma_read(struct fabric *fabric, struct sma_state *state, uint32_t port,
		  uint16_t attribute, uint32_t modifier, void *data)
{
	struct smp_call call = { .fabric = fabric,
				 .state = state,
				 .modifier = modifier,
				 .hides_m_key = true };

	return perform(&call, port, attribute, false, data);
}
