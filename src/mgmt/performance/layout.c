#include "mgmt/performance/layout.h"

uint64_t bit_range_get(const uint8_t *data, struct bit_range range)
{
	uint64_t value = 0;

	for (unsigned int i = range.offset; i < range.offset + range.bits; i++)
		value = value << 1 | (data[i / 8] >> (7 - i % 8) & 1);
	return value;
}

void bit_range_put(uint8_t *data, struct bit_range range, uint64_t value)
{
	for (unsigned int i = range.offset + range.bits; i-- > range.offset;
	     value >>= 1) {
		uint8_t bit = 0x80 >> i % 8;

		data[i / 8] =
			value & 1 ? data[i / 8] | bit : data[i / 8] & ~bit;
	}
}

bool node_ports_select(const struct fabric *fabric, uint32_t arrival,
		       unsigned int number, struct node_ports *ports)
{
	const struct node *node = fabric_port_node(fabric, arrival);

	if (!node)
		return false;
	*ports = (struct node_ports){ fabric, node_port(node, number), 1 };
	if (node->type != NODE_SWITCH) {
		if (number <= node->port_count || number == ALL_PORTS)
			ports->first = arrival;
	} else if (number == ALL_PORTS) {
		ports->first = node_port(node, !node->enhanced_port0);
		ports->count = node->port_count + node->enhanced_port0;
	}
	return ports->first != FABRIC_NONE;
}

static uint64_t saturating_add(uint64_t a, uint64_t b)
{
	return a + MIN(b, UINT64_MAX - a);
}

static uint64_t lane_share(uint64_t total, unsigned int lane,
			   unsigned int lanes)
{
	return lane < lanes ? total / lanes + (lane < total % lanes) : 0;
}

/* The store is read once, so that the lanes add up to one value of it. */
static void add_port(const struct counter_field *field,
		     const struct fabric *fabric, uint32_t index, uint8_t *data)
{
	const struct port *port = fabric_port(fabric, index);
	uint64_t total = counter_read_full(fabric, index, field->counter);
	unsigned int lanes = field->lanes && port ? MAX(port->lanes, 1) : 1;

	if (field->in_bytes &&
	    __builtin_mul_overflow(total, COUNTER_DATA_UNIT, &total))
		total = UINT64_MAX;
	for (unsigned int lane = 0; total && lane < field_repeats(field);
	     lane++) {
		struct bit_range range = field_range(field, lane);
		uint64_t sum = saturating_add(bit_range_get(data, range),
					      lane_share(total, lane, lanes));

		bit_range_put(data, range, counter_saturate(sum, range.bits));
	}
}

void layout_fill(const struct counter_field *layout,
		 const struct node_ports *ports, uint8_t *data)
{
	for (const struct counter_field *field = layout; field->range.bits;
	     field++) {
		if (field->counter == NO_COUNTER)
			continue;
		for (uint32_t i = 0; i < ports->count; i++)
			add_port(field, ports->fabric, ports->first + i, data);
	}
}

void layout_clear(const struct counter_field *layout,
		  const struct node_ports *ports, uint64_t select_mask)
{
	for (const struct counter_field *field = layout; field->range.bits;
	     field++) {
		uint64_t own_bits = ((1ULL << field_repeats(field)) - 1)
				    << field->select;

		if (field->counter == NO_COUNTER || !(select_mask & own_bits))
			continue;
		for (uint32_t i = 0; i < ports->count; i++)
			counter_set(ports->fabric, ports->first + i,
				    field->counter, 0);
	}
}
