/*
 * The CRC, subnets, the shuffle of keys, and the window.
 *
 * variants: default sanitize
 */
#include <libdeflate.h>

#include "base/random.h"
#include "fabric/roce.h"
#include "link/congestion.h"
#include "unit.h"
#include "wire/crc32.h"
#include "wire/ip_address.h"

static void the_crc_is_zlibs_at_any_size(void **state)
{
	static uint8_t bytes[4500];
	uint64_t seed = 1;

	assert_int_equal(crc32_add(0, "123456789", 9), 0xcbf43926);
	for (size_t i = 0; i < sizeof(bytes); i++)
		bytes[i] = random_next(&seed);
	for (size_t size = 0; size < sizeof(bytes) - 64; size++) {
		const uint8_t *start = bytes + random_next(&seed) % 64;
		uint32_t crc = random_next(&seed);

		assert_int_equal(crc32_add(crc, start, size),
				 libdeflate_crc32(crc, start, size));
	}
}

static bool contains(const char *base, uint32_t prefix, const char *text)
{
	struct ip_subnet subnet;
	struct gid address;

	assert_true(ip_address_parse(base, &address));
	subnet = ip_subnet_of(&address, prefix);
	assert_true(ip_address_parse(text, &address));
	return ip_subnet_contains(&subnet, &address);
}

static void subnets_end_at_their_prefix(void **state)
{
	assert_true(contains("192.0.2.77", 96 + 27, "192.0.2.64"));
	assert_true(contains("192.0.2.77", 96 + 27, "192.0.2.95"));
	assert_false(contains("192.0.2.77", 96 + 27, "192.0.2.63"));
	assert_false(contains("192.0.2.77", 96 + 27, "192.0.2.96"));
	assert_false(contains("192.0.2.77", 128, "192.0.2.76"));
	assert_true(contains("0.0.0.0", 96, "192.0.2.1"));
	assert_false(contains("0.0.0.0", 96, "2001:db8::1"));
	assert_true(contains("2001:db8::", 33, "2001:db8:7fff::1"));
	assert_false(contains("2001:db8::", 33, "2001:db8:8000::"));
}

static void the_shuffle_undoes_itself(void **state)
{
	struct roce roce = { .settings.interface_index = 1 };
	uint64_t seed = 1;

	for (uint32_t i = 0; i < 100000; i++) {
		uint32_t value = random_next(&seed) & 0xffffff, shuffled;

		roce.secrets[i % 2] = random_next(&seed);
		shuffled = roce_shuffle(&roce, i, value);
		assert_in_range(shuffled, 0, 0xffffff);
		assert_int_not_equal(shuffled, value);
		assert_int_equal(roce_shuffle(&roce, i, shuffled), value);
	}
}

/* A buffer that holds `depth` packets loses the rest of each window. */
static void the_window_finds_the_buffers_depth(void **state)
{
	for (uint32_t depth = 8; depth <= 2 * CONGESTION_MAX_WINDOW;
	     depth *= 2) {
		uint32_t psn = UINT32_MAX - 1000, sent = 0, arrived = 0;
		struct congestion congestion = { 0 };
		const uint32_t rounds = 1000;

		for (uint32_t round = 0; round < rounds; round++) {
			uint32_t window = congestion_window(&congestion);
			uint32_t taken = MIN(window, depth);

			congestion_note_progress(&congestion, psn + taken,
						 taken);
			if (window > taken)
				congestion_note_loss(&congestion, psn + taken,
						     psn + taken + window);
			psn += taken;
			sent += window;
			arrived += taken;
		}
		assert_in_range(sent, arrived, arrived + arrived / 20);
		assert_true(arrived >
			    rounds * MIN(depth, CONGESTION_MAX_WINDOW) / 2);
	}
}

static void probes_back_off_to_a_limit(void **state)
{
	struct congestion congestion = { 0 };
	uint64_t first = congestion_patience(&congestion);

	congestion_note_probe(&congestion, 0, 16);
	assert_int_equal(congestion_window(&congestion), 1);
	assert_int_equal(congestion_patience(&congestion), 2 * first);
	for (int i = 0; i < 300; i++)
		congestion_note_probe(&congestion, 0, 16);
	assert_int_equal(congestion_patience(&congestion),
			 CONGESTION_MAX_PATIENCE);
	congestion_note_progress(&congestion, 1, 1);
	assert_int_equal(congestion_patience(&congestion), first);
	assert_int_equal(congestion_window(&congestion),
			 CONGESTION_FIRST_WINDOW * 3 / 4);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_crc_is_zlibs_at_any_size),
		cmocka_unit_test(subnets_end_at_their_prefix),
		cmocka_unit_test(the_shuffle_undoes_itself),
		cmocka_unit_test(the_window_finds_the_buffers_depth),
		cmocka_unit_test(probes_back_off_to_a_limit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
