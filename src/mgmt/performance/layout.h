/* Counters in the fields of a big-endian attribute or register. */
#pragma once

#include "fabric/counters.h"

/* Offsets count from the most significant bit of the first byte. */
struct bit_range {
	uint16_t offset;
	uint8_t bits;
};

uint64_t bit_range_get(const uint8_t *data, struct bit_range range);
void bit_range_put(uint8_t *data, struct bit_range range, uint64_t value);

/* For a field that nothing here counts. */
#define NO_COUNTER COUNTER_COUNT

/* A layout is an array of these that ends with a zeroed one. */
struct counter_field {
	struct bit_range range;
	enum counter counter;
	/* The bit of a select mask that clears it. */
	uint8_t select;
	/*
	 * If not 0, the row stands for this many fields, and select bits, side
	 * by side. The port's active lanes share the count evenly.
	 */
	uint8_t lanes;
	/* It shows a data counter in bytes. */
	bool in_bytes;
	/* In a register, whose fields the command prints. */
	const char *name;
};

static inline unsigned int field_repeats(const struct counter_field *field)
{
	return field->lanes ?: 1;
}

static inline struct bit_range field_range(const struct counter_field *field,
					   unsigned int lane)
{
	return (struct bit_range){ field->range.offset +
					   lane * field->range.bits,
				   field->range.bits };
}

/* Ports of one node, which follow each other in the fabric's table. */
struct node_ports {
	const struct fabric *fabric;
	uint32_t first;
	uint32_t count;
};

#define ALL_PORTS 255

/*
 * The ports that `number` means in a request that arrived at port `arrival`.
 * An adapter answers for that port alone, as mlx5 does. Returns false if the
 * node has no such port.
 */
bool node_ports_select(const struct fabric *fabric, uint32_t arrival,
		       unsigned int number, struct node_ports *ports);

/* Write the sums over `ports` to zeroed fields. Each stops at all ones. */
void layout_fill(const struct counter_field *layout,
		 const struct node_ports *ports, uint8_t *data);
void layout_clear(const struct counter_field *layout,
		  const struct node_ports *ports, uint64_t select_mask);
