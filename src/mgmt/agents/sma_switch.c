/* SwitchInfo and the forwarding tables. */
#include "mgmt/agents/smp.h"

#define LIFE_TIME_SHIFT 3
#define CAN_ENFORCE_INBOUND 0x80
#define CAN_ENFORCE_OUTBOUND 0x40
#define HAS_ENHANCED_PORT0 0x08
#define MULTICAST_BLOCK_MASK 0x1ff
#define PORTS_PER_WORD 16

static struct node_management *management_of(const struct smp_call *call)
{
	return fabric_node_management(call->fabric, call->port->node);
}

uint16_t switch_info_get(const struct smp_call *call, void *data)
{
	const struct node_management *management = management_of(call);
	const struct node *node = call->node;
	ib_switch_info_t *info = data;

	if (!management)
		return SMP_INVALID;
	info->lin_cap = htobe16(node->forwarding_size);
	info->lin_top = htobe16(node->forwarding_top);
	info->mcast_cap = htobe16(MULTICAST_LIDS);
	info->def_port = management->default_port;
	info->def_mcast_pri_port = management->default_multicast_primary_port;
	info->def_mcast_not_port = management->default_multicast_other_port;
	info->life_state = management->life_time << LIFE_TIME_SHIFT |
			   (management->port_state_changed ? IB_SWITCH_PSC : 0);
	info->enforce_cap = htobe16(PORT_PKEYS);
	info->flags = CAN_ENFORCE_INBOUND | CAN_ENFORCE_OUTBOUND |
		      (node->enhanced_port0 ? HAS_ENHANCED_PORT0 : 0);
	return 0;
}

/* An SM may write entries above the top, and raise the top afterwards. */
static uint8_t *linear_entry(const struct smp_call *call, uint32_t lid)
{
	if (lid >= call->node->forwarding_size)
		return NULL;
	return fabric_table_entry(call->fabric, &call->fabric->forwarding,
				  call->node->forwarding_start + lid, 1);
}

/* Tables are sparse: from this LID up, one has never been touched. */
static uint32_t filled_end(const struct smp_call *call)
{
	return MAX(management_of(call)->forwarding_filled,
		   call->node->forwarding_top + 1U);
}

static void fill_below(const struct smp_call *call, uint32_t end)
{
	uint32_t lid = filled_end(call);
	uint8_t *entry;

	for (; lid < end && (entry = linear_entry(call, lid)); lid++)
		store_relaxed(entry, FORWARD_NOWHERE);
	store_release(&management_of(call)->forwarding_filled, lid);
}

uint16_t switch_info_set(const struct smp_call *call, const void *data)
{
	struct node_management *management = management_of(call);
	const ib_switch_info_t *info = data;
	uint16_t top = be16toh(info->lin_top);

	if (!management || top >= call->node->forwarding_size)
		return SMP_INVALID;
	fill_below(call, top + 1);
	store_release(&call->node->forwarding_top, top);
	store_release(&call->node->routed_links, 0);
	management->default_port = info->def_port;
	management->default_multicast_primary_port = info->def_mcast_pri_port;
	management->default_multicast_other_port = info->def_mcast_not_port;
	management->life_time = info->life_state >> LIFE_TIME_SHIFT;
	if (info->life_state & IB_SWITCH_PSC)
		management->port_state_changed = false;
	return 0;
}

static bool is_linear_block(const struct smp_call *call)
{
	return management_of(call) &&
	       call->modifier < howmany(call->node->forwarding_size + 0U,
					LINEAR_BLOCK_LIDS);
}

uint16_t linear_table_get(const struct smp_call *call, void *data)
{
	uint32_t first = call->modifier * LINEAR_BLOCK_LIDS;
	uint8_t *ports = data;
	uint32_t end;

	if (!is_linear_block(call))
		return SMP_INVALID;
	end = filled_end(call);
	for (uint32_t i = 0; i < LINEAR_BLOCK_LIDS; i++) {
		const uint8_t *entry =
			first + i < end ? linear_entry(call, first + i) : NULL;

		ports[i] = entry ? load_relaxed(entry) : FORWARD_NOWHERE;
	}
	return 0;
}

uint16_t linear_table_set(const struct smp_call *call, const void *data)
{
	uint32_t first = call->modifier * LINEAR_BLOCK_LIDS;
	const uint8_t *ports = data;

	if (!is_linear_block(call))
		return SMP_INVALID;
	fill_below(call, first + LINEAR_BLOCK_LIDS);
	for (uint32_t i = 0; i < LINEAR_BLOCK_LIDS; i++) {
		uint8_t *entry = linear_entry(call, first + i);

		if (entry)
			store_relaxed(entry, ports[i]);
	}
	store_release(&call->node->routed_links, 0);
	return 0;
}

/* The word for the block's `offset`th LID, and the modifier's 16 ports. */
static uint16_t *multicast_word(const struct smp_call *call, uint32_t offset)
{
	uint32_t position = call->modifier >> MULTICAST_POSITION_SHIFT;
	uint32_t block = call->modifier & MULTICAST_BLOCK_MASK;
	uint16_t *entry = fabric_multicast_entry(
		call->fabric, call->node,
		LID_FIRST_MULTICAST + block * MULTICAST_BLOCK_LIDS + offset);

	if (!entry || position >= node_multicast_words(call->node))
		return NULL;
	return entry + position;
}

uint16_t multicast_table_get(const struct smp_call *call, void *data)
{
	__be16 *masks = data;

	for (uint32_t i = 0; i < MULTICAST_BLOCK_LIDS; i++) {
		const uint16_t *word = multicast_word(call, i);

		if (!word)
			return SMP_INVALID;
		masks[i] = htobe16(load_relaxed(word));
	}
	return 0;
}

uint16_t multicast_table_set(const struct smp_call *call, const void *data)
{
	uint32_t first_port =
		(call->modifier >> MULTICAST_POSITION_SHIFT) * PORTS_PER_WORD;
	const __be16 *masks = data;
	uint32_t existing;

	if (!multicast_word(call, MULTICAST_BLOCK_LIDS - 1))
		return SMP_INVALID;
	existing = MIN(call->node->port_count + 1 - first_port, PORTS_PER_WORD);
	for (uint32_t i = 0; i < MULTICAST_BLOCK_LIDS; i++)
		store_relaxed(multicast_word(call, i),
			      be16toh(masks[i]) & ((1U << existing) - 1));
	return 0;
}
