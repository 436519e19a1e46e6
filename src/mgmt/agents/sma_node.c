/* Who a node is: NodeInfo, NodeDescription, GUIDs and P_Keys. */
#include "fabric/identity.h"
#include "fabric/port.h"
#include "mgmt/agents/smp.h"

#define PKEY_BLOCK_MASK 0xffff
#define LOCAL_PORT_SHIFT 24

uint16_t node_info_get(const struct smp_call *call, void *data)
{
	const struct node *node = call->node;
	ib_node_info_t *info = data;

	info->base_version = UMAD_BASE_VERSION;
	info->class_version = SMP_CLASS_VERSION;
	info->node_type = node->type;
	info->num_ports = node->port_count;
	info->sys_guid = htobe64(node->system_image_guid);
	info->node_guid = htobe64(node->guid);
	info->port_guid = htobe64(call->port->guid);
	info->partition_cap = htobe16(PORT_PKEYS);
	info->device_id = htobe16(node->device_id);
	info->revision = htobe32(IDENTITY_HARDWARE_REVISION);
	info->port_num_vendor_id =
		htobe32((uint32_t)call->arrival->number << LOCAL_PORT_SHIFT |
			node->vendor_id);
	return 0;
}

uint16_t node_description_get(const struct smp_call *call, void *data)
{
	memcpy(data, call->node->description, sizeof(call->node->description));
	return 0;
}

uint16_t node_description_set(const struct smp_call *call, const void *data)
{
	memcpy(call->node->description, data, sizeof(call->node->description));
	call->state->effects.description_changed = true;
	return 0;
}

/* There are no alias GUIDs, so the one block holds the port's own. */
uint16_t guid_info_get(const struct smp_call *call, void *data)
{
	ib_guid_info_t *info = data;

	if (call->modifier)
		return SMP_INVALID;
	info->guid[0] = htobe64(call->port->guid);
	return 0;
}

static uint16_t *pkey_block(const struct smp_call *call)
{
	uint32_t first = (call->modifier & PKEY_BLOCK_MASK) *
			 IB_NUM_PKEY_ELEMENTS_IN_BLOCK;

	return first < PORT_PKEYS ? &call->port->pkeys[first] : NULL;
}

uint16_t pkey_table_get(const struct smp_call *call, void *data)
{
	const uint16_t *block = pkey_block(call);
	ib_pkey_table_t *table = data;

	if (!block)
		return SMP_INVALID;
	for (size_t i = 0; i < ARRAY_SIZE(table->pkey_entry); i++)
		table->pkey_entry[i] = htobe16(block[i]);
	return 0;
}

uint16_t pkey_table_set(const struct smp_call *call, const void *data)
{
	const ib_pkey_table_t *table = data;
	uint16_t *block = pkey_block(call);

	if (!block)
		return SMP_INVALID;
	for (size_t i = 0; i < ARRAY_SIZE(table->pkey_entry); i++)
		store_relaxed(&block[i], be16toh(table->pkey_entry[i]));
	return 0;
}
