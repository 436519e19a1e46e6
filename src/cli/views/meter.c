#include "cli/views/meter.h"

/* Counters that an operator has set so high still add up without overflow. */
#define READING_MAX (INT64_MAX / COUNTER_STORED)

static uint64_t read_counter(const struct fabric *fabric, uint32_t port,
			     enum counter counter)
{
	uint64_t value = counter_read_full(fabric, port, counter);

	return MIN(value, READING_MAX);
}

struct reading meter_read_port(const struct fabric *fabric, uint32_t port)
{
	struct reading reading = { {
		[METRIC_SENT_BYTES] =
			read_counter(fabric, port, COUNTER_XMIT_DATA) *
			COUNTER_DATA_UNIT,
		[METRIC_RECEIVED_BYTES] =
			read_counter(fabric, port, COUNTER_RCV_DATA) *
			COUNTER_DATA_UNIT,
		[METRIC_SENT] =
			read_counter(fabric, port, COUNTER_XMIT_PACKETS),
		[METRIC_RECEIVED] =
			read_counter(fabric, port, COUNTER_RCV_PACKETS),
	} };
	int64_t sums[TROUBLE_KIND_COUNT] = { 0 }, highest = 0;

	for (enum counter i = 0; i < COUNTER_STORED; i++) {
		const struct trouble *trouble = &counter_troubles[i];
		int64_t value;

		if (!trouble->step && !trouble->is_cause)
			continue;
		value = read_counter(fabric, port, i);
		sums[trouble->kind] += trouble->step * value;
		if (trouble->is_cause && value > highest) {
			highest = value;
			reading.cause = counter_infos[i].name;
		}
	}
	for (int kind = 0; kind < TROUBLE_KIND_COUNT; kind++)
		reading.total[METRIC_TROUBLES + kind] = MAX(sums[kind], 0);
	return reading;
}

static uint64_t read_rise(const struct fabric *fabric, uint32_t port,
			  enum counter counter, uint64_t marks[COUNTER_STORED])
{
	uint64_t before = marks[counter];

	marks[counter] = read_counter(fabric, port, counter);
	return meter_rise(before, marks[counter]);
}

struct cable_reading meter_read_cable(const struct fabric *fabric,
				      const uint32_t ports[2],
				      struct cable_marks *marks)
{
	struct cable_reading reading = { 0 };
	uint64_t highest = 0;

	for (int end = 0; end < 2; end++)
		reading.bytes[end] =
			COUNTER_DATA_UNIT * read_rise(fabric, ports[end],
						      COUNTER_XMIT_DATA,
						      marks->at[end]);
	for (enum counter i = 0; i < COUNTER_STORED; i++) {
		uint64_t rise;

		if (!counter_troubles[i].is_cause ||
		    counter_infos[i].group != COUNTERS_PORT)
			continue;
		rise = read_rise(fabric, ports[0], i, marks->at[0]) +
		       read_rise(fabric, ports[1], i, marks->at[1]);
		reading.troubles += rise;
		if (rise > highest) {
			highest = rise;
			reading.cause = counter_infos[i].name;
		}
	}
	return reading;
}
