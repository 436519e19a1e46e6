/*
 * The limit on explanations, with a clock of the test's own.
 * variants: default sanitize
 */
#include "../unit/unit.h"

#include <stdio.h>
#include <string.h>

#include "base/log_limit.h"
#include "base/random.h"

#define START (5 * SECOND)

static struct log_limit limit;
static uint64_t reported;
static char example[LOG_TEXT_SIZE];

static void report(unsigned int kind, uint64_t count, const char *text)
{
	reported += count;
	snprintf(example, sizeof(example), "%s", text);
}

static int reset(void **state)
{
	memset(&limit, 0, sizeof(limit));
	limit.report = report;
	reported = 0;
	return 0;
}

static unsigned int repeat(const char *text, unsigned int times, uint64_t now)
{
	unsigned int admitted = 0;

	while (times--)
		admitted += log_limit_admit(&limit, 0, text, now);
	return admitted;
}

static void a_repeated_line_hides_no_other(void **state)
{
	assert_int_equal(repeat("QP 0x12 is full", 1000, START),
			 LOG_SAME_LINES);
	assert_int_equal(repeat("QP 0x13 is full", 1, START), 1);
	assert_int_equal(repeat("QP 0x12 is dead", 1, START), 1);
}

static void changing_numbers_do_not_beat_the_limit(void **state)
{
	unsigned int admitted = 0;
	char text[LOG_TEXT_SIZE];

	for (unsigned int i = 0; i < 1000; i++) {
		snprintf(text, sizeof(text), "%u bytes at %#x for fe80::%x:ab",
			 i, i * 4099, i);
		admitted += repeat(text, 1, START);
	}
	assert_int_equal(admitted, LOG_SHAPE_LINES);
	assert_int_equal(repeat("8 bytes at 0x10 are bad", 1, START), 1);
}

static void the_count_comes_when_the_window_ends(void **state)
{
	repeat("QP 0x12 is full", 10, START);
	assert_true(log_limit_expire(&limit, START + LOG_WINDOW - 1));
	assert_int_equal(reported, 0);
	assert_false(log_limit_expire(&limit, START + LOG_WINDOW));
	assert_int_equal(reported, 10 - LOG_SAME_LINES);
	assert_string_equal(example, "QP 0x12 is full");
	assert_int_equal(repeat("QP 0x12 is full", 1, START + LOG_WINDOW), 1);
}

/* With more shapes than the table holds, too. */
static void every_line_is_printed_or_counted(void **state)
{
	const unsigned int lines = 20000;
	uint64_t now = START, admitted = 0;

	for (unsigned int i = 0; i < lines; i++) {
		uint64_t dice = random_mix(i);
		char text[] = { (char)('g' + dice % 9),
				(char)('g' + (dice >> 8) % 9), ' ',
				(char)('0' + (dice >> 16) % 5), '\0' };

		now += (dice >> 24) % (400 * MICROSECOND);
		admitted += repeat(text, 1, now);
	}
	log_limit_expire(&limit, now + LOG_WINDOW);
	assert_true(reported > 0);
	assert_int_equal(admitted + reported, lines);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(a_repeated_line_hides_no_other, reset),
		cmocka_unit_test_setup(changing_numbers_do_not_beat_the_limit,
				       reset),
		cmocka_unit_test_setup(the_count_comes_when_the_window_ends,
				       reset),
		cmocka_unit_test_setup(every_line_is_printed_or_counted, reset),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
