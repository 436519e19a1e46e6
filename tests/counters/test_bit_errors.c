/*
 * The bit-error model, against the binomial sums worked out to 200 digits.
 *
 * variants: default sanitize
 */
#include <math.h>

#include "fabric/bit_errors.h"
#include "unit.h"

#define TOLERANCE 1e-6

static struct port port_with(enum link_speed speed, enum fec_mode fec,
			     double bit_error_rate)
{
	return (struct port){
		.physical_state = PORT_LINK_UP,
		.lanes = 4,
		.speed = speed,
		.link = { .fec_active = fec, .bit_error_rate = bit_error_rate },
	};
}

static void assert_close(double actual, double expected)
{
	if (!(actual >= expected * (1 - TOLERANCE) &&
	      actual <= expected * (1 + TOLERANCE)))
		fail_msg("expected %.7g, got %.7g", expected, actual);
}

static void each_code_gives_its_rates(void **state)
{
	static const struct {
		enum link_speed speed;
		enum fec_mode fec;
		double bit_error_rate;
		double corrected_blocks, corrected_symbols, damaged, loss;
	} rows[] = {
		{ SPEED_QDR, FEC_NONE, 1e-9, 0, 0, 40, 1e-8 },
		{ SPEED_EDR, FEC_NONE, 1e-9, 0, 0, 103.125, 8.25e-9 },
		{ SPEED_EDR, FEC_FIRE_CODE, 1e-7, 1.031032e4, 1.031032e4,
		  1.088331, 8.706650e-11 },
		{ SPEED_EDR, FEC_REED_SOLOMON, 1e-9, 103.1247, 103.125,
		  2.774203e-40, 2.219363e-50 },
		{ SPEED_EDR, FEC_REED_SOLOMON, 5e-5, 4.531866e6, 5.155090e6,
		  8.588062e-3, 6.870450e-13 },
		{ SPEED_EDR, FEC_REED_SOLOMON, 2e-3, 3.485603e6, 2.087570e7,
		  1.604515e7, 2.688927e-3 },
		{ SPEED_EDR, FEC_LOW_LATENCY, 5e-5, 4.822285e6, 5.155090e6,
		  8.581998e-5, 7.047641e-15 },
		{ SPEED_HDR, FEC_REED_SOLOMON, 2.4e-4, 2.847784e7, 5.094496e7,
		  3.184208e-5, 1.273683e-15 },
		{ SPEED_NDR, FEC_LOW_LATENCY, 5e-5, 1.986880e7, 2.124522e7,
		  3.628992e-4, 7.257984e-15 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		struct port port = port_with(rows[i].speed, rows[i].fec,
					     rows[i].bit_error_rate);
		struct bit_error_rates rates = bit_error_rates(&port);

		assert_close(rates.corrected_blocks, rows[i].corrected_blocks);
		assert_close(rates.corrected_symbols,
			     rows[i].corrected_symbols);
		assert_close(rates.symbol_errors, rows[i].damaged);
		assert_close(rates.uncorrectable_blocks,
			     rows[i].fec == FEC_NONE ? 0 : rows[i].damaged);
		assert_close(bit_error_loss_per_byte(&port), rows[i].loss);
	}
}

static void width_scales_the_rates_but_not_the_loss(void **state)
{
	struct port port = port_with(SPEED_EDR, FEC_NONE, 1e-9);

	port.lanes = 1;
	assert_close(bit_error_rates(&port).symbol_errors, 25.78125);
	assert_close(bit_error_rates(&port).sync_header_errors,
		     25.78125 * 2 / 66);
	assert_close(bit_error_loss_per_byte(&port), 8.25e-9);
}

static void a_clean_or_dead_link_has_no_errors(void **state)
{
	const double clean[] = { 0, -1, NAN };
	struct port port;

	for (size_t i = 0; i < ARRAY_SIZE(clean); i++) {
		port = port_with(SPEED_EDR, FEC_REED_SOLOMON, clean[i]);
		assert_close(bit_error_rates(&port).corrected_blocks, 0);
		assert_close(bit_error_loss_per_byte(&port), 0);
	}
	port = port_with(SPEED_EDR, FEC_NONE, 1e-3);
	port.physical_state = PORT_POLLING;
	assert_close(bit_error_rates(&port).symbol_errors, 0);
}

static void loss_rises_with_noise_until_nothing_arrives(void **state)
{
	for (enum fec_mode fec = 0; fec < FEC_MODE_COUNT; fec++) {
		struct port port = port_with(SPEED_EDR, fec, 0x1p-50);
		double last = 0;

		while (port.link.bit_error_rate <= 1) {
			double loss = bit_error_loss_per_byte(&port);

			assert_true(loss >= last && loss > 0 && loss <= 1);
			last = loss;
			port.link.bit_error_rate *= 2;
		}
		assert_close(last, 1);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_code_gives_its_rates),
		cmocka_unit_test(width_scales_the_rates_but_not_the_loss),
		cmocka_unit_test(a_clean_or_dead_link_has_no_errors),
		cmocka_unit_test(loss_rises_with_noise_until_nothing_arrives),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
