/* The records that hold an SMP attribute behind a LID, and LinkRecord. */
#include "mgmt/sa/query.h"

/* In PortInfoRecord's modifier: a mask matches if it has the wanted bits. */
#define MATCH_CAPABILITY_BITS (1U << 31)
#define MATCH_CAPABILITY2_BITS (1U << 30)
#define MULTICAST_RECORD_POSITION_SHIFT 12

struct port_info_extended_record {
	__be16 lid;
	uint8_t port_number;
	uint8_t options;
	struct port_info_extended info;
	uint8_t padding[4];
};

static __be16 lid_of(const struct query *query, uint32_t port)
{
	const struct fabric *fabric = query->fabric;

	return htobe16(fabric_port(fabric, port_with_lid(fabric, port))->lid);
}

static const struct node *node_of(const struct query *query, uint32_t port)
{
	return fabric_port_node(query->fabric, port);
}

/* A switch's LID stands for all of its ports, and an adapter's for one. */
static uint32_t first_number(const struct query *query, uint32_t port)
{
	return fabric_port(query->fabric, port)->number;
}

static uint32_t last_number(const struct query *query, uint32_t port)
{
	const struct node *node = node_of(query, port);

	return node->type == NODE_SWITCH ? node->port_count
					 : first_number(query, port);
}

/* Copy the start of an attribute. False if the port has no such one. */
static bool read_into(const struct query *query, uint32_t port,
		      uint16_t attribute, uint32_t modifier, void *field,
		      size_t size)
{
	uint64_t data[UMAD_LEN_SMP_DATA / sizeof(uint64_t)];

	if (sma_read(query->fabric, query->sa->sma, port, attribute, modifier,
		     data))
		return false;
	memcpy(field, data, size);
	return true;
}

#define READ(attribute, modifier, field)                                       \
	read_into(query, port, UMAD_SM_ATTR_##attribute, modifier, &(field),   \
		  sizeof(field))

static void offer_node(struct query *query, uint32_t port)
{
	ib_node_record_t record = { .lid = lid_of(query, port) };

	if (READ(NODE_INFO, 0, record.node_info) &&
	    READ(NODE_DESC, 0, record.node_desc))
		query_offer(query, &record);
}

/* Where only some bits of a mask count, have the others match as they are. */
static void want_other_bits(struct query *query,
			    const ib_portinfo_record_t *record)
{
	const ib_portinfo_record_t *asked = (const void *)query->request->data;
	uint32_t modifier = be32toh(query->request->mad_hdr.attr_mod);
	ib_portinfo_record_t *wanted = (void *)query->wanted;

	if (modifier & MATCH_CAPABILITY_BITS)
		wanted->port_info.capability_mask =
			asked->port_info.capability_mask |
			record->port_info.capability_mask;
	if (modifier & MATCH_CAPABILITY2_BITS)
		wanted->port_info.capability_mask2 =
			asked->port_info.capability_mask2 |
			record->port_info.capability_mask2;
}

static void offer_port_info(struct query *query, uint32_t port)
{
	for (uint32_t number = first_number(query, port);
	     number <= last_number(query, port); number++) {
		ib_portinfo_record_t record = { lid_of(query, port), number };

		if (!READ(PORT_INFO, number, record.port_info))
			continue;
		want_other_bits(query, &record);
		query_offer(query, &record);
	}
}

static void offer_port_info_extended(struct query *query, uint32_t port)
{
	for (uint32_t number = first_number(query, port);
	     number <= last_number(query, port); number++) {
		struct port_info_extended_record record = { lid_of(query, port),
							    number };

		if (READ(PORT_INFO_EXT, number, record.info))
			query_offer(query, &record);
	}
}

static void offer_links(struct query *query, uint32_t port)
{
	const struct fabric *fabric = query->fabric;

	for (uint32_t number = first_number(query, port);
	     number <= last_number(query, port); number++) {
		const struct port *near = fabric_port(
			fabric, node_port(node_of(query, port), number));
		const struct port *far = fabric_port(fabric, near->peer);

		if (far && near->physical_state == PORT_LINK_UP)
			query_offer(query, &(ib_link_record_t){
						   lid_of(query, port), number,
						   far->number,
						   lid_of(query, near->peer) });
	}
}

static void offer_switch_info(struct query *query, uint32_t port)
{
	ib_switch_info_record_t record = { .lid = lid_of(query, port) };

	if (READ(SWITCH_INFO, 0, record.switch_info))
		query_offer(query, &record);
}

static void offer_linear_table(struct query *query, uint32_t port)
{
	uint32_t last =
		node_of(query, port)->forwarding_top / LINEAR_BLOCK_LIDS;

	for (uint32_t block = 0; block <= last; block++) {
		ib_lft_record_t record = { lid_of(query, port),
					   htobe16(block) };

		if (READ(LINEAR_FT, block, record.lft))
			query_offer(query, &record);
	}
}

static bool block_has_groups(const struct sa *sa, uint32_t block)
{
	for (uint32_t i = 0; i < MULTICAST_BLOCK_LIDS; i++)
		if (sa->groups[block * MULTICAST_BLOCK_LIDS + i])
			return true;
	return false;
}

static void offer_multicast_block(struct query *query, uint32_t port,
				  uint32_t block)
{
	ib_mft_record_t record = { .lid = lid_of(query, port) };

	for (uint32_t position = 0;
	     position < node_multicast_words(node_of(query, port));
	     position++) {
		record.position_block_num = htobe16(
			position << MULTICAST_RECORD_POSITION_SHIFT | block);
		if (READ(MCAST_FT, position << MULTICAST_POSITION_SHIFT | block,
			 record.mft))
			query_offer(query, &record);
	}
}

static void offer_multicast_table(struct query *query, uint32_t port)
{
	for (uint32_t i = 0; i < MULTICAST_LIDS / MULTICAST_BLOCK_LIDS; i++)
		if (block_has_groups(query->sa, i))
			offer_multicast_block(query, port, i);
}

static void offer_pkey_table(struct query *query, uint32_t port)
{
	for (uint32_t number = first_number(query, port);
	     number <= last_number(query, port); number++) {
		ib_pkey_table_record_t record = { .lid = lid_of(query, port),
						  .port_num = number };

		for (uint32_t block = 0;
		     READ(PKEY_TABLE, number << PKEY_PORT_SHIFT | block,
			  record.pkey_tbl);
		     block++) {
			record.block_num = htobe16(block);
			query_offer(query, &record);
		}
	}
}

static void offer_guid_info(struct query *query, uint32_t port)
{
	ib_guidinfo_record_t record = { .lid = lid_of(query, port) };

	if (READ(GUID_INFO, 0, record.guid_info))
		query_offer(query, &record);
}

static void offer_sm_info(struct query *query, uint32_t port)
{
	ib_sminfo_record_t record = { .lid = lid_of(query, port) };

	if (port != fabric_sm_port(query->fabric))
		return;
	sa_sm_info(query->sa, &record.sm_info);
	/* Only SMs tell each other the key. */
	record.sm_info.sm_key = 0;
	query_offer(query, &record);
}

const struct record_type sa_port_record_types[] = {
	{ UMAD_SA_ATTR_NODE_REC, sizeof(ib_node_record_t),
	  COMPONENTS(16, 16, 8, 8, 8, 8, 64, 64, 64, 16, 16, 32, 8, 24, 512),
	  offer_node },
	{ UMAD_SA_ATTR_PORT_INFO_REC, sizeof(ib_portinfo_record_t),
	  COMPONENTS(16, 8, 8, 64, 64, 16, 16, 32, 16, 16, 8, 8, 8, 8, 4, 4, 4,
		     4, 2, 3, 3, 4, 4, 4, 4, 4, 4, 8, 8, 8, 4, 4, 3, 5, 4, 1, 1,
		     1, 1, 16, 16, 16, 8, 1, 2, 5, 3, 5, 4, 4, 16, 8, 24, 16, 4,
		     4, 3, 5),
	  offer_port_info },
	{ UMAD_SA_ATTR_PORT_INFO_EXT_REC,
	  sizeof(struct port_info_extended_record),
	  COMPONENTS(16, 8, 8, 32, 16, 16, 16, 16, 16, 16, 16, 16, 16),
	  offer_port_info_extended },
	{ UMAD_SA_ATTR_LINK_REC, sizeof(ib_link_record_t),
	  COMPONENTS(16, 8, 8, 16), offer_links },
	{ UMAD_SA_ATTR_SWITCH_INFO_REC, sizeof(ib_switch_info_record_t),
	  COMPONENTS(16), offer_switch_info },
	{ UMAD_SA_ATTR_LINEAR_FT_REC, sizeof(ib_lft_record_t),
	  COMPONENTS(16, 16), offer_linear_table },
	{ UMAD_SA_ATTR_MCAST_FT_REC, sizeof(ib_mft_record_t),
	  COMPONENTS(16, 4, 3, 9), offer_multicast_table },
	{ UMAD_SA_ATTR_PKEY_TABLE_REC, sizeof(ib_pkey_table_record_t),
	  COMPONENTS(16, 16, 8), offer_pkey_table },
	{ UMAD_SA_ATTR_GUID_INFO_REC, sizeof(ib_guidinfo_record_t),
	  COMPONENTS(16, 8, 8, 32, 64, 64, 64, 64, 64, 64, 64, 64),
	  offer_guid_info },
	{ UMAD_SA_ATTR_SM_INFO_REC, sizeof(ib_sminfo_record_t),
	  COMPONENTS(16, 16, 64, 64, 32, 4, 4), offer_sm_info },
	{ 0 },
};
