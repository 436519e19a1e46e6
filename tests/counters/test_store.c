/*
 * The counter store, on three ports of which the first two share a cable.
 *
 * variants: default sanitize
 */
#include <pthread.h>

#include "base/clock.h"
#include "fabric/bit_errors.h"
#include "fabric/counters.h"
#include "unit.h"

enum {
	NEAR,
	FAR,
	SPARE,
	PORTS
};

#define READERS 4
#define READS 2000

static struct model {
	struct fabric fabric;
	struct port ports[PORTS];
	struct port_counters counters[PORTS];
} model;
static const struct fabric *const fabric = &model.fabric;

static int reset(void **state)
{
	memset(&model, 0, sizeof(model));
	model.fabric.size = sizeof(model);
	model.fabric.ports =
		(struct fabric_table){ offsetof(struct model, ports), PORTS,
				       PORTS };
	model.fabric.counters =
		(struct fabric_table){ offsetof(struct model, counters), PORTS,
				       PORTS };
	model.ports[NEAR] = (struct port){ .peer = FAR,
					   .lanes = 4,
					   .speed = SPEED_EDR,
					   .physical_state = PORT_LINK_UP };
	model.ports[FAR].peer = NEAR;
	model.ports[SPARE].peer = FABRIC_NONE;
	return 0;
}

static void setting_one_counter_changes_no_other(void **state)
{
	uint64_t expected[PORTS][COUNTER_COUNT];

	for (enum counter i = 0; i < COUNTER_STORED; i++) {
		counter_add(fabric, NEAR, i, 100 + i);
		counter_add(fabric, FAR, i, 200 + i);
	}
	for (uint32_t port = 0; port < PORTS; port++)
		for (enum counter i = 0; i < COUNTER_COUNT; i++)
			expected[port][i] = counter_read_full(fabric, port, i);
	for (enum counter set = 0; set < COUNTER_MILLISECONDS; set++) {
		expected[NEAR][set] = set % 2 ? 1000 + set : 0;
		counter_set(fabric, NEAR, set, expected[NEAR][set]);
		for (uint32_t port = 0; port < PORTS; port++)
			for (enum counter i = 0; i < COUNTER_MILLISECONDS; i++)
				assert_int_equal(
					counter_read_full(fabric, port, i),
					expected[port][i]);
	}
}

static void counting_goes_on_from_a_set_value(void **state)
{
	counter_add(fabric, FAR, COUNTER_XMIT_DATA, 500);
	counter_set(fabric, NEAR, COUNTER_RCV_DATA, 7);
	counter_add(fabric, FAR, COUNTER_XMIT_DATA, 10);
	assert_int_equal(counter_read(fabric, NEAR, COUNTER_RCV_DATA), 17);
	assert_int_equal(counter_read(fabric, FAR, COUNTER_XMIT_DATA), 510);
}

static void port_counters_stop_and_hardware_counters_wrap(void **state)
{
	counter_set(fabric, NEAR, COUNTER_LINK_DOWNED, 254);
	counter_add(fabric, NEAR, COUNTER_LINK_DOWNED, 3);
	assert_int_equal(counter_read(fabric, NEAR, COUNTER_LINK_DOWNED), 255);
	counter_set(fabric, NEAR, COUNTER_OUT_OF_BUFFER, UINT32_MAX);
	counter_add(fabric, NEAR, COUNTER_OUT_OF_BUFFER, 3);
	assert_int_equal(counter_read(fabric, NEAR, COUNTER_OUT_OF_BUFFER), 2);
}

static void a_new_cable_keeps_what_was_received(void **state)
{
	counter_add(fabric, FAR, COUNTER_UNICAST_XMIT_PACKETS, 5);
	counter_add(fabric, SPARE, COUNTER_UNICAST_XMIT_PACKETS, 900);
	counters_before_peer_change(fabric, NEAR, SPARE);
	model.ports[NEAR].peer = SPARE;
	counter_add(fabric, SPARE, COUNTER_MULTICAST_XMIT_PACKETS, 1);
	assert_int_equal(counter_read(fabric, NEAR, COUNTER_RCV_PACKETS), 6);
}

static void a_clean_link_leaves_its_store_unwritten(void **state)
{
	static const struct port_counters zeroed;

	counters_before_link_change(fabric, NEAR);
	for (enum counter i = 0; i < COUNTER_COUNT; i++)
		counter_read(fabric, NEAR, i);
	assert_memory_equal(&model.counters[NEAR], &zeroed, sizeof(zeroed));
}

static void *read_often(void *unused)
{
	for (int i = 0; i < READS; i++)
		counter_read(fabric, NEAR, COUNTER_SYMBOL_ERROR);
	return NULL;
}

/* Far more reads than errors, so that any rounding in a read would add up. */
static void noise_does_not_depend_on_who_reads(void **state)
{
	const uint64_t *clock = &model.counters[NEAR].noise_counted_until;
	pthread_t readers[READERS];
	uint64_t start, counted;
	double expected;

	counters_before_error_rate_change(fabric, NEAR);
	model.ports[NEAR].link.bit_error_rate = 1e-7;
	start = *clock;
	for (int i = 0; i < READERS; i++)
		assert_int_equal(
			pthread_create(&readers[i], NULL, read_often, NULL), 0);
	for (int i = 0; i < READERS; i++)
		pthread_join(readers[i], NULL);
	counted = counter_read_full(fabric, NEAR, COUNTER_SYMBOL_ERROR);
	expected = bit_error_rates(&model.ports[NEAR]).symbol_errors *
		   (double)(*clock - start) / SECOND;
	assert_true(*clock > start);
	assert_true(counted > expected - 2 && counted < expected + 2);
}

static void errors_belong_to_the_mode_that_was_active(void **state)
{
	struct port *port = &model.ports[NEAR];

	counters_before_error_rate_change(fabric, NEAR);
	port->link.bit_error_rate = 1e-9;
	port->link.fec_active = FEC_FIRE_CODE;
	model.counters[NEAR].noise_counted_until -= SECOND;
	counters_before_link_change(fabric, NEAR);
	port->link.fec_active = FEC_NONE;
	assert_true(counter_read(fabric, NEAR,
				 COUNTER_FIRE_CODE_CORRECTED_BLOCKS) >= 103);
	assert_int_equal(
		counter_read(fabric, NEAR, COUNTER_RS_CORRECTED_SYMBOLS), 0);
}

static void a_corrected_block_has_a_corrected_symbol(void **state)
{
	const uint64_t *counted = model.counters[NEAR].value;

	counters_before_error_rate_change(fabric, NEAR);
	model.ports[NEAR].link.fec_active = FEC_REED_SOLOMON;
	model.ports[NEAR].link.bit_error_rate = 1e-6;
	for (int i = 0; i < READS; i++) {
		counter_read(fabric, NEAR, COUNTER_SYMBOL_ERROR);
		assert_true(counted[COUNTER_RS_CORRECTED_SYMBOLS] >=
			    counted[COUNTER_RS_CORRECTED_BLOCKS]);
	}
}

#define TEST(name) cmocka_unit_test_setup(name, reset)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(setting_one_counter_changes_no_other),
		TEST(counting_goes_on_from_a_set_value),
		TEST(port_counters_stop_and_hardware_counters_wrap),
		TEST(a_new_cable_keeps_what_was_received),
		TEST(a_clean_link_leaves_its_store_unwritten),
		TEST(noise_does_not_depend_on_who_reads),
		TEST(errors_belong_to_the_mode_that_was_active),
		TEST(a_corrected_block_has_a_corrected_symbol),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
