/*
 * PSN arithmetic, packet sizes and headers.
 *
 * variants: default sanitize
 */
#include "base/clock.h"
#include "base/random.h"
#include "unit.h"
#include "wire/grh.h"

static void psns_compare_across_the_wrap(void **state)
{
	assert_int_equal(psn_distance(2, 0xfffffe), 4);
	assert_int_equal(psn_distance(0xfffffe, 2), -4);
	assert_int_equal(psn_distance(0x1000005, 5), 0);
	assert_int_equal(psn_distance(0x7fffff, 0), 0x7fffff);
	assert_int_equal(psn_distance(0x800000, 0), -0x800000);
}

static void rnr_codes_follow_the_specification(void **state)
{
	static const uint64_t microseconds[][2] = {
		{ 0, 655360 }, { 1, 10 },     { 2, 20 },      { 3, 30 },
		{ 4, 40 },     { 5, 60 },     { 12, 640 },    { 13, 960 },
		{ 14, 1280 },  { 20, 10240 }, { 31, 491520 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(microseconds); i++)
		assert_int_equal(rnr_delay(microseconds[i][0]),
				 microseconds[i][1] * MICROSECOND);
}

static void time_scales_are_bounded(void **state)
{
	assert_int_equal(duration_scale(SECOND, 0.5), 500 * MILLISECOND);
	assert_int_equal(duration_scale(SECOND, 1e300), 1000 * SECOND);
}

static void pkeys_need_one_full_member(void **state)
{
	assert_true(pkeys_match(0xffff, 0x7fff));
	assert_true(pkeys_match(0x8001, 0x8001));
	assert_false(pkeys_match(0x7fff, 0x7fff));
	assert_false(pkeys_match(0x8001, 0x8002));
	assert_false(pkeys_match(0x8000, 0x8000));
}

static void cutting_a_segment_keeps_its_packets_and_bytes(void **state)
{
	static const enum operation kinds[] = { OP_SEND, OP_WRITE,
						OP_READ_RESPONSE };
	uint64_t seed = 1;

	for (int round = 0; round < 10000; round++) {
		struct segment whole = {
			.operation = kinds[round % ARRAY_SIZE(kinds)],
			.flags = SEGMENT_FIRST | SEGMENT_LAST |
				 (round % 2 ? SEGMENT_IMMEDIATE : 0),
			.mtu_shift = 8 + random_next(&seed) % 5,
			.length = 4097 + random_next(&seed) % 100000,
		};
		struct segment head = whole, rest = whole;

		head.length =
			(1 + random_next(&seed) % (segment_packets(&whole) - 1))
			<< whole.mtu_shift;
		head.flags &= ~SEGMENT_ENDING;
		rest.length -= head.length;
		rest.flags &= ~SEGMENT_FIRST;
		assert_int_equal(segment_packets(&head) +
					 segment_packets(&rest),
				 segment_packets(&whole));
		assert_int_equal(segment_wire_bytes(&head) +
					 segment_wire_bytes(&rest),
				 segment_wire_bytes(&whole));
	}
}

static void gids_and_macs_convert(void **state)
{
	const uint8_t mac[MAC_SIZE] = { 0x00, 0x02, 0xc9, 0x0a, 0x0b, 0x0c };
	struct gid link_local = gid_from_mac(mac);
	struct gid expected =
		gid_from_guid(GID_LINK_LOCAL_PREFIX, 0x0202c9fffe0a0b0cULL);
	struct gid group = gid_from_ipv4(0xefc10203);
	uint8_t found[MAC_SIZE];

	assert_memory_equal(&link_local, &expected, sizeof(expected));
	gid_to_mac(&link_local, found);
	assert_memory_equal(found, mac, MAC_SIZE);
	gid_to_mac(&group, found);
	assert_memory_equal(found, "\x01\x00\x5e\x41\x02\x03", MAC_SIZE);
}

static void an_ipv4_header_fills_the_second_half(void **state)
{
	const struct grh_fields fields = { gid_from_ipv4(0xc0a80001),
					   gid_from_ipv4(0xc0a800c7),
					   GID_TYPE_ROCE_V2, .hop_limit = 64 };
	const struct segment segment = { .service = SERVICE_UD, .length = 60 };
	const uint8_t expected[GRH_SIZE] = {
		[20] = 0x45, 0,	   0,	112, 0, 0, 0x40, 0,   64, 17,
		0xb8,	     0x64, 192, 168, 0, 1, 192,	 168, 0,  199,
	};
	uint8_t header[GRH_SIZE];
	struct gid dest;

	grh_build(&fields, &segment, header);
	assert_memory_equal(header, expected, GRH_SIZE);
	dest = grh_dest(header);
	assert_true(gid_equal(&dest, &fields.dest));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(psns_compare_across_the_wrap),
		cmocka_unit_test(rnr_codes_follow_the_specification),
		cmocka_unit_test(time_scales_are_bounded),
		cmocka_unit_test(pkeys_need_one_full_member),
		cmocka_unit_test(cutting_a_segment_keeps_its_packets_and_bytes),
		cmocka_unit_test(gids_and_macs_convert),
		cmocka_unit_test(an_ipv4_header_fills_the_second_half),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
