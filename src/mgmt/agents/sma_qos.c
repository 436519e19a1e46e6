/*
 * SL-to-VL mapping and VL arbitration. Traffic has no lanes to contend for, so
 * these are only kept: in the daemon, because they grow with ports squared.
 */
#include <stdlib.h>

#include "mgmt/agents/smp.h"

#define INPUT_PORT_SHIFT 8
#define ARBITRATION_BLOCK_SHIFT 16
/* Blocks 2 and 4 would hold entries 32 to 63. */
#define LOW_PRIORITY_BLOCK 1
#define HIGH_PRIORITY_BLOCK 3

/* Those of one output port. Zeroed, every SL uses VL0. */
struct qos_tables {
	ib_vl_arb_element_t arbitration[2][VL_ARBITRATION_ENTRIES];
	/* For each input port of a switch. An adapter has only the first. */
	ib_slvl_table_t sl_to_vl[];
};

static struct qos_tables *find_tables(const struct smp_call *call)
{
	return call->state->qos ? call->state->qos[call->port_index] : NULL;
}

static struct qos_tables *make_tables(const struct smp_call *call)
{
	struct sma_state *state = call->state;
	size_t inputs = call->node->port_count + 1;

	if (!state->qos)
		state->qos = calloc(call->fabric->ports.capacity,
				    sizeof(*state->qos));
	if (state->qos && !find_tables(call))
		state->qos[call->port_index] =
			calloc(1, sizeof(struct qos_tables) +
					  inputs * sizeof(ib_slvl_table_t));
	return find_tables(call);
}

/* -1 for a port that does not exist. */
static int input_port(const struct smp_call *call)
{
	uint32_t number = call->modifier >> INPUT_PORT_SHIFT;

	if (!smp_is_at_switch(call))
		return 0;
	return number <= call->node->port_count ? (int)number : -1;
}

uint16_t sl_to_vl_get(const struct smp_call *call, void *data)
{
	const struct qos_tables *tables = find_tables(call);
	int input = input_port(call);

	if (input < 0)
		return SMP_INVALID;
	if (tables)
		memcpy(data, &tables->sl_to_vl[input], sizeof(ib_slvl_table_t));
	return 0;
}

uint16_t sl_to_vl_set(const struct smp_call *call, const void *data)
{
	int input = input_port(call);
	struct qos_tables *tables;

	if (input < 0)
		return SMP_INVALID;
	tables = make_tables(call);
	if (!tables)
		return UMAD_STATUS_BUSY;
	memcpy(&tables->sl_to_vl[input], data, sizeof(ib_slvl_table_t));
	return 0;
}

/* 0 for the low-priority table, 1 for the high, and otherwise -1. */
static int priority(const struct smp_call *call)
{
	uint32_t block = call->modifier >> ARBITRATION_BLOCK_SHIFT;

	if (block != LOW_PRIORITY_BLOCK && block != HIGH_PRIORITY_BLOCK)
		return -1;
	return block == HIGH_PRIORITY_BLOCK;
}

uint16_t vl_arbitration_get(const struct smp_call *call, void *data)
{
	const struct qos_tables *tables = find_tables(call);
	int table = priority(call);

	if (table < 0)
		return SMP_INVALID;
	if (tables)
		memcpy(data, tables->arbitration[table],
		       sizeof(tables->arbitration[table]));
	return 0;
}

uint16_t vl_arbitration_set(const struct smp_call *call, const void *data)
{
	int table = priority(call);
	struct qos_tables *tables;

	if (table < 0)
		return SMP_INVALID;
	tables = make_tables(call);
	if (!tables)
		return UMAD_STATUS_BUSY;
	memcpy(tables->arbitration[table], data,
	       sizeof(tables->arbitration[table]));
	return 0;
}
