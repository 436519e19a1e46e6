/*
 * What a link trains to when its ends differ.
 *
 * variants: default sanitize
 */
#include "../unit/unit.h"
#include "mgmt/cable.h"

#define EDR_FEC (SPEED_EDR - SPEED_FDR)

static struct port_link near, far;

static int equip_ends(void **state)
{
	cable_equip(&near, 12, SPEED_EDR);
	cable_equip(&far, 4, SPEED_NDR);
	return 0;
}

static void assert_trains_to(uint8_t lanes, enum link_speed speed,
			     enum fec_mode fec)
{
	struct link_mode mode;

	assert_true(cable_negotiate(&near, &far, &mode));
	assert_int_equal(mode.lanes, lanes);
	assert_int_equal(mode.speed, speed);
	assert_int_equal(mode.fec, fec);
}

static void the_best_that_both_enable_wins(void **state)
{
	assert_trains_to(4, SPEED_EDR, FEC_REED_SOLOMON);
	near.fec_enabled[EDR_FEC] = 1 << FEC_NONE | 1 << FEC_LOW_LATENCY;
	far.lanes_enabled = 1 << 1 | 1 << 2;
	assert_trains_to(1, SPEED_EDR, FEC_LOW_LATENCY);
}

static void a_speed_with_no_shared_fec_is_passed_over(void **state)
{
	near.fec_enabled[EDR_FEC] = 1 << FEC_NONE;
	far.fec_enabled[EDR_FEC] = 1 << FEC_REED_SOLOMON;
	assert_trains_to(4, SPEED_FDR, FEC_FIRE_CODE);
}

static void ends_with_nothing_in_common_do_not_train(void **state)
{
	struct link_mode mode;

	near.lanes_enabled = 1 << 8;
	assert_false(cable_negotiate(&near, &far, &mode));
	near.lanes_enabled = near.lanes_supported;
	far.speeds_enabled = 1 << SPEED_NDR;
	assert_false(cable_negotiate(&near, &far, &mode));
}

static void only_supported_modes_can_be_enabled(void **state)
{
	struct port_link wanted[] = { near, near, far, far, far };

	assert_true(cable_masks_are_valid(&near));
	wanted[0].speeds_enabled |= 1 << SPEED_HDR;
	wanted[1].fec_enabled[EDR_FEC] = 0;
	wanted[2].lanes_enabled |= 1 << 8;
	wanted[3].lanes_enabled = 0;
	wanted[4].fec_enabled[SPEED_NDR - SPEED_FDR] = 1 << FEC_NONE;
	for (size_t i = 0; i < ARRAY_SIZE(wanted); i++)
		assert_false(cable_masks_are_valid(&wanted[i]));
}

#define CASE(name) cmocka_unit_test_setup(name, equip_ends)

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(the_best_that_both_enable_wins),
		CASE(a_speed_with_no_shared_fec_is_passed_over),
		CASE(ends_with_nothing_in_common_do_not_train),
		CASE(only_supported_modes_can_be_enabled),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
