/*
 * Fault rules and captures, for raw Ethernet.
 *
 * cases: listed
 * fabric: private
 * variants: default sanitize
 */
#include "../ethernet/ethernet.h"
#include "rules.h"

static void frames_meet_the_rules(void)
{
	struct test_frame first, second;
	struct queue *queue;
	double start;

	wire_start();
	queue = queue_for(RULE());
	add_fault("corrupt --count 1 --port mlx5_1/1");
	WIRE(.seed = 1);
	assert_int_equal(counter("counters/port_rcv_errors"), 1);

	add_fault("duplicate --count 1 --opcode frame");
	first = WIRE(.seed = 2);
	expect_frame(queue, &first);
	expect_frame(queue, &first);

	add_fault("delay 20ms --count 1");
	start = now_ms();
	first = WIRE(.seed = 3);
	second = WIRE(.seed = 4);
	expect_frame(queue, &first);
	assert_true(now_ms() - start >= 20);
	expect_frame(queue, &second);
	finish();
}

/* One copy of each, though the switch floods the second to two ports. */
static void a_capture_can_be_replayed(void)
{
	struct test_frame frames[2];
	struct queue *queue;
	char line[256];
	FILE *capture;

	wire_start();
	shell("softhca run --host third -- true");
	queue = queue_for(RULE());
	capture = popen("softhca capture -w frames.pcapng --count 2 2>&1", "r");
	assert_non_null(fgets(line, sizeof(line), capture));
	frames[0] = WIRE(.seed = 1);
	frames[1] = WIRE(.outer = { .dest_mac = { 1, 0, 0x5e, 0, 0, 1 } });
	assert_non_null(fgets(line, sizeof(line), capture));
	assert_string_equal(line, "softhca: 2 packets captured, 0 dropped\n");
	assert_ok(pclose(capture));
	shell("softhca replay frames.pcapng");
	for (size_t i = 0; i < 2 * ARRAY_SIZE(frames); i++)
		expect_frame(queue, &frames[i % ARRAY_SIZE(frames)]);
	finish();
}

const struct test_case cases[] = {
	CASE(frames_meet_the_rules, ROCE_ONLY),
	CASE(a_capture_can_be_replayed, ROCE_ONLY),
	END_OF_CASES,
};
