/*
 * Flow counters.
 *
 * cases: listed
 * fabric: private
 */
#include "ethernet.h"

#define SENDERS 3
#define FRAMES_EACH 100000ULL

static int try_read(struct ibv_counters *counters, uint32_t slots,
		    uint32_t flags)
{
	uint64_t values[8];

	return ibv_read_counters(counters, values, slots, flags);
}

static void points_go_to_any_index_and_add_up(void)
{
	uint64_t values[7], expected[7] = { 0 };
	struct ibv_counters *counters;
	struct test_frame frame;
	struct queue *queue;

	wire_start();
	counters = counters_without_points();
	assert_ok(try_point(counters, IBV_COUNTER_BYTES, 0));
	assert_ok(try_point(counters, IBV_COUNTER_PACKETS, 5));
	assert_ok(try_point(counters, IBV_COUNTER_PACKETS, 2));
	assert_ok(try_point(counters, IBV_COUNTER_BYTES, 2));
	queue = queue_for(RULE(.specs = { TO_PORT(2000), COUNT(counters) }));
	WIRE(.outer.dest_port = 1);
	for (uint32_t size = 100; size <= 300; size += 100) {
		frame = WIRE(.outer.vlan = 1, .payload_size = size);
		expect_frame(queue, &frame);
		expected[0] += frame.length;
	}
	expected[5] = 3;
	expected[2] = expected[0] + 3;
	for (uint32_t flags = 0; flags <= IBV_READ_COUNTERS_ATTR_PREFER_CACHED;
	     flags++) {
		memset(values, BLANK, sizeof(values));
		assert_ok(ibv_read_counters(counters, values, 7, flags));
		assert_memory_equal(values, expected, sizeof(values));
	}
	assert_ok(try_read(counters, 6, 0));
	assert_int_equal(try_read(counters, 5, 0), EINVAL);
	assert_int_equal(try_read(counters, 6, 2), EINVAL);
	finish();
}

static void life_cycle(void)
{
	struct ibv_counter_attach_attr point = { 0 };
	struct ibv_counters *counters;
	struct ibv_flow *flow;
	struct ibv_qp *qp;

	wire_start();
	qp = QUEUE()->qp;
	counters = counters_without_points();
	assert_refused(try_flow(qp, RULE(.specs = { COUNT(counters) })),
		       EINVAL);
	/* After that refusal, rdma-core 44 leaves the object locked. */
	counters = counters_without_points();
	assert_int_equal(try_point(counters, IBV_COUNTER_BYTES + 1, 0),
			 ENOTSUP);
	assert_ok(try_point(counters, IBV_COUNTER_PACKETS, 0));
	assert_int_equal(try_read(counters, 1, 0), EINVAL);
	assert_refused(try_flow(qp, RULE(.specs = { COUNT(counters),
						    COUNT(counters) })),
		       EINVAL);

	flow = add_flow(qp, RULE(.specs = { DROP, COUNT(counters) }));
	assert_int_equal(try_point(counters, IBV_COUNTER_BYTES, 1), EBUSY);
	assert_int_equal(ibv_attach_counters_point_flow(counters, &point, flow),
			 ENOTSUP);
	assert_int_equal(ibv_destroy_counters(counters), EBUSY);
	WIRE();
	expect_counts(counters, 1, 0);

	discard(flow);
	assert_int_equal(try_read(counters, 1, 0), EINVAL);
	WIRE();
	note("the totals stay with the object");
	assert_ok(try_point(counters, IBV_COUNTER_BYTES, 1));
	add_flow(qp, RULE(.specs = { DROP, COUNT(counters) }));
	expect_counts(counters, 1, FRAME().length);
	finish();
}

static void one_object_on_many_flows(void)
{
	struct ibv_counters *shared, *single;
	struct ibv_flow *first = NULL;
	uint32_t length = FRAME().length;
	struct ibv_qp *qp;

	wire_start();
	shared = counters_create();
	single = counters_create();
	note("frames count whether or not a receive is posted");
	qp = QUEUE(.empty = true)->qp;
	for (uint16_t port = 10; port > 0; port--)
		first = add_flow(
			qp, RULE(.specs = { TO_PORT(port), COUNT(shared) }));
	add_flow(qp, RULE(.priority = 1, .specs = { COUNT(single), DROP }));
	for (uint16_t port = 1; port <= 12; port++)
		WIRE(.outer.dest_port = port);
	expect_counts(shared, 10, 10 * length);
	expect_counts(single, 2, 2 * length);
	discard(first);
	WIRE(.outer.dest_port = 1);
	WIRE(.outer.dest_port = 2);
	expect_counts(shared, 11, 11 * length);
	expect_counts(single, 3, 3 * length);
	finish();
}

static void send_twice(struct peer *parent)
{
	struct test_frame frame = FRAME();
	struct queue *queue = QUEUE();

	meet(parent);
	send_stream(queue, &frame, FRAMES_EACH / 2);
	hear(parent, &(char){ 0 }, 1);
	send_stream(queue, &frame, FRAMES_EACH / 2);
	finish();
}

static void exact_under_concurrent_senders(void)
{
	struct ibv_counters *counters;
	struct peer senders[SENDERS];

	for (int i = 0; i < SENDERS; i++)
		senders[i] = peer_start(OTHER_HOST, send_twice);
	counters = counters_create();
	queue_for(RULE(.specs = { COUNT(counters), DROP }));
	for (int i = 0; i < SENDERS; i++)
		meet(&senders[i]);
	/* The first leaves while the others still have frames to send. */
	tell(&senders[0], "", 1);
	peer_finish(&senders[0]);
	for (int i = 1; i < SENDERS; i++)
		tell(&senders[i], "", 1);
	for (int i = 1; i < SENDERS; i++)
		peer_finish(&senders[i]);
	expect_counts(counters, SENDERS * FRAMES_EACH,
		      SENDERS * FRAMES_EACH * FRAME().length);
	assert_int_equal(strtoull(flows(".rules[0].hits"), NULL, 10),
			 SENDERS * FRAMES_EACH);
	finish();
}

const struct test_case cases[] = {
	CASE(points_go_to_any_index_and_add_up, ROCE_ONLY),
	CASE(life_cycle, ROCE_ONLY),
	CASE(one_object_on_many_flows, ROCE_ONLY),
	CASE(exact_under_concurrent_senders, ROCE_ONLY),
	END_OF_CASES,
};
