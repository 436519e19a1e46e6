/*
 * How the rules of a port act together: order, actions, and several processes.
 *
 * cases: listed
 * fabric: private
 */
#include "ethernet.h"

#define DONT_TRAP .flags = IBV_FLOW_ATTR_FLAGS_DONT_TRAP
#define EGRESS .flags = IBV_FLOW_ATTR_FLAGS_EGRESS
#define MULTICAST .outer.dest_mac = { 1, 0, 0x5e, 0, 0, 1 }
#define PRIORITIES 16
#define RULES_PER_MATCH 32
#define MASKS_PER_TABLE 1024

static void lowest_priority_number_wins(void)
{
	struct ibv_flow *flows_by_priority[PRIORITIES];
	struct test_frame frame = FRAME();
	struct queue *queue;

	wire_start();
	queue = QUEUE();
	for (int i = 0; i < PRIORITIES; i++) {
		/* In neither rising nor falling order. */
		int priority = i * 7 % PRIORITIES;

		flows_by_priority[priority] = add_flow(
			queue->qp, RULE(.priority = priority,
					.specs = { TAG(0xffffff - priority) }));
	}
	for (int i = 0; i < PRIORITIES; i++) {
		wire_send(&frame);
		assert_int_equal(expect_frame(queue, &frame).tag, 0xffffff - i);
		discard(flows_by_priority[i]);
	}
	wire_send(&frame);
	finish();
}

static void dont_trap_delivers_and_goes_on(void)
{
	struct queue *taker, *watchers[2];
	struct test_frame frame;

	wire_start();
	taker = queue_for(RULE(.priority = 3, .specs = { UDP(), TAG(3) }));
	watchers[0] = queue_for(RULE(DONT_TRAP, .specs = { TAG(1) }));
	watchers[1] = queue_for(RULE(DONT_TRAP, .priority = 3));
	queue_for(RULE(DONT_TRAP, .priority = 4));
	frame = WIRE();
	assert_int_equal(expect_frame(watchers[0], &frame).tag, 1);
	assert_int_equal(expect_frame(watchers[1], &frame).tag, 0);
	assert_int_equal(expect_frame(taker, &frame).tag, 3);
	finish();
}

static void multicast_rules_come_after_all_priorities(void)
{
	struct queue *multicast, *last;
	struct test_frame frame;

	wire_start();
	queue_for(RULE(.type = IBV_FLOW_ATTR_MC_DEFAULT));
	multicast = queue_for(RULE(.specs = { ETH(.val.dst_mac = { 1 },
						  .mask.dst_mac = { 1 }) }));
	last = queue_for(RULE(.priority = 15, .specs = { TO_PORT(7) }));
	frame = WIRE(MULTICAST, .outer.dest_port = 7);
	expect_frame(last, &frame);
	frame = WIRE(MULTICAST);
	expect_frame(multicast, &frame);
	finish();
}

static void defaults_take_what_is_left(void)
{
	struct queue *normal, *multicast, *all;
	struct test_frame frame;

	wire_start();
	multicast = queue_for(RULE(.type = IBV_FLOW_ATTR_MC_DEFAULT));
	normal = queue_for(RULE(.priority = 15, .specs = { TO_PORT(7) }));
	WIRE(.seed = 1);
	frame = WIRE(MULTICAST);
	expect_frame(multicast, &frame);

	note("a default flow ignores its specs");
	all = queue_for(RULE(.type = IBV_FLOW_ATTR_ALL_DEFAULT,
			     .specs = { TCP(), TAG(9) }));
	frame = WIRE(.outer.dest_port = 7);
	expect_frame(normal, &frame);
	frame = WIRE(.seed = 2);
	assert_int_equal(expect_frame(all, &frame).tag, 0);
	frame = WIRE(MULTICAST, .seed = 3);
	expect_frame(all, &frame);
	expect_frame(multicast, &frame);
	finish();
}

static void sniffer_sees_both_directions(void)
{
	struct queue *sniffer, *queue;
	struct test_frame frame;

	wire_start();
	sniffer = queue_for(RULE(.type = IBV_FLOW_ATTR_SNIFFER));
	queue = queue_for(RULE(.specs = { TO_PORT(7) }));
	queue_for(RULE(.specs = { TO_PORT(8), DROP }));
	for (uint16_t port = 7; port <= 9; port++) {
		frame = WIRE(.outer.dest_port = port);
		expect_frame(sniffer, &frame);
		if (port == 7)
			expect_frame(queue, &frame);
	}
	frame = FRAME(.seed = 1);
	send_frame(queue, &frame, 0);
	expect_frame(sniffer, &frame);
	finish();
}

static void drop_hides_from_later_rules(void)
{
	struct test_frame frame;
	struct queue *queue;

	wire_start();
	queue_for(RULE(.specs = { TO_PORT(7), DROP }));
	queue = queue_for(RULE(.priority = 1));
	WIRE(.outer.dest_port = 7);
	frame = WIRE();
	expect_frame(queue, &frame);
	assert_int_equal(drops("drop_rule"), 1);
	finish();
}

static void hear_ports_7_and_9(struct peer *parent)
{
	struct queue *queue = queue_for(RULE());
	struct test_frame frame;

	meet(parent);
	for (uint16_t port = 7; port <= 9; port += 2) {
		frame = FRAME(.outer.dest_port = port);
		expect_frame(queue, &frame);
	}
	note("egress rules do not meet what arrives");
	frame = FRAME(.outer.dest_port = 8);
	send_frame(queue, &frame, 0);
	finish();
}

static void egress(void)
{
	struct peer peer = peer_start(OTHER_HOST, hear_ports_7_and_9);
	struct ibv_counters *counters = counters_create();
	struct queue *owner = queue_for(RULE()), *sender = QUEUE();
	struct test_frame frame;

	add_flow(owner->qp,
		 RULE(EGRESS, .specs = { TO_PORT(7), COUNT(counters) }));
	add_flow(owner->qp,
		 RULE(EGRESS, .priority = 1,
		      .specs = { UDP(MASKED(dst_port, 0, BE16(1))), DROP }));
	add_flow(owner->qp,
		 RULE(EGRESS, .priority = 2, .specs = { TO_PORT(7), DROP }));
	meet(&peer);
	for (uint16_t port = 7; port <= 9; port++) {
		frame = FRAME(.outer.dest_port = port);
		send_frame(sender, &frame, 0);
	}
	frame = FRAME(.outer.dest_port = 8);
	expect_frame(owner, &frame);
	peer_finish(&peer);
	expect_counts(counters, 1, frame.length);
	assert_int_equal(drops("egress_drop_rule"), 1);
	finish();
}

static void one_match_has_many_destinations(void)
{
	const struct rule *rule = RULE(.specs = { UDP(), TAG(5) });
	struct queue *first, *second;
	struct test_frame frame;

	wire_start();
	first = queue_for(rule);
	second = queue_for(rule);
	assert_refused(try_flow(second->qp, RULE(.specs = { UDP(), TAG(6) })),
		       EEXIST);
	assert_refused(try_flow(second->qp, RULE(.specs = { UDP(), DROP })),
		       EEXIST);
	add_flow(second->qp, RULE(.priority = 1, .specs = { UDP(), DROP }));
	note("a queue that is named again still gets one copy");
	for (int i = 2; i < RULES_PER_MATCH; i++)
		add_flow(first->qp, rule);
	assert_refused(try_flow(first->qp, rule), ENOSPC);
	frame = WIRE();
	assert_int_equal(expect_frame(first, &frame).tag, 5);
	assert_int_equal(expect_frame(second, &frame).tag, 5);
	assert_int_equal(ibv_destroy_qp(first->qp), EBUSY);
	finish();
}

static long daemon_kilobytes(void)
{
	return strtol(
		shell("awk '/^VmRSS/ { print $2 }' /proc/$(softhca status "
		      "--json | env -u LD_PRELOAD jq .daemon_pid)/status"),
		NULL, 10);
}

static void an_emptied_table_gives_its_memory_back(void)
{
	static struct ibv_flow *many[10000];
	struct test_frame frame;
	struct queue *queue;
	long crowded;

	wire_start();
	queue = QUEUE();
	for (size_t i = 0; i < ARRAY_SIZE(many); i++) {
		many[i] = try_flow(queue->qp, RULE(.specs = { TO_PORT(i) }));
		assert_non_null(many[i]);
	}
	crowded = daemon_kilobytes();
	for (size_t i = 0; i < ARRAY_SIZE(many); i++)
		assert_ok(ibv_destroy_flow(many[i]));
	assert_true(daemon_kilobytes() < crowded - 1000);

	add_flow(queue->qp, RULE(.specs = { UDP(), TAG(7) }));
	frame = WIRE();
	assert_int_equal(expect_frame(queue, &frame).tag, 7);
	assert_string_equal(flows("[.rules[].hits]"), "[1]");
	finish();
}

static void masks_have_a_limit(void)
{
	struct rule rule = { .specs = { UDP(.val.dst_port = UINT16_MAX) } };
	__be16 *mask = &rule.specs[0].tcp_udp.mask.dst_port;
	struct ibv_qp *qp = QUEUE()->qp;
	struct ibv_flow *last = NULL;

	for (*mask = 1; *mask <= MASKS_PER_TABLE; ++*mask)
		last = add_flow(qp, &rule);
	assert_refused(try_flow(qp, &rule), ENOSPC);
	discard(last);
	add_flow(qp, &rule);
	finish();
}

static void take_port_7(struct peer *parent)
{
	struct ibv_counters *counters = counters_create();
	struct queue *queue =
		queue_for(RULE(.specs = { TO_PORT(7), COUNT(counters) }));
	struct test_frame frame = FRAME(.outer.dest_port = 7);

	add_flow(hash_qp(spread_create().table, HASH_IPV4),
		 RULE(.specs = { TCP() }));
	meet(parent);
	expect_frame(queue, &frame);
	meet(parent);
	meet(parent);
}

static void processes_share_a_table_until_they_die(void)
{
	struct peer peer = peer_start(SAME_HOST, take_port_7);
	struct ibv_counters *counters;
	struct test_frame frame;
	struct queue *queue;

	wire_start();
	queue = queue_for(RULE(.priority = 1));
	meet(&peer);
	assert_refused(try_flow(queue->qp, RULE(.specs = { TO_PORT(7), DROP })),
		       EEXIST);
	WIRE(.outer.dest_port = 7);
	frame = WIRE();
	expect_frame(queue, &frame);
	meet(&peer);
	assert_string_equal(flows("[.rules, .rss | length]"), "[3,1]");

	peer_kill(&peer);
	WAIT_UNTIL(!strcmp(flows("[.rules, .rss | length]"), "[1,0]"));
	frame = WIRE(.outer.dest_port = 7);
	expect_frame(queue, &frame);
	note("what the dead process counted is not inherited");
	counters = counters_create();
	add_flow(queue->qp, RULE(.specs = { TO_PORT(7), COUNT(counters) }));
	expect_counts(counters, 0, 0);
	assert_string_equal(flows("[.rules[].hits]"), "[0,2]");
	finish();
}

#define CHURN_FRAMES 200000

static void send_during_churn(struct peer *parent)
{
	struct test_frame frame = FRAME();
	struct queue *queue = QUEUE();

	meet(parent);
	send_stream(queue, &frame, CHURN_FRAMES);
	tell(parent, "", 1);
	finish();
}

static void changes_do_not_disturb_other_rules(void)
{
	struct peer peer = peer_start(OTHER_HOST, send_during_churn);
	struct ibv_counters *counters = counters_create();
	struct ibv_qp *qp = QUEUE()->qp;

	add_flow(qp, RULE(.priority = 8,
			  .specs = { TO_PORT(2000), DROP, COUNT(counters) }));
	meet(&peer);
	for (uint32_t i = 0; !readable_within(peer.socket, 0); i++)
		discard(add_flow(qp, RULE(.priority = i % PRIORITIES,
					  .specs = { TO_PORT(1), DROP })));
	peer_finish(&peer);
	expect_counts(counters, CHURN_FRAMES,
		      (uint64_t)CHURN_FRAMES * FRAME().length);
	finish();
}

const struct test_case cases[] = {
	CASE(lowest_priority_number_wins, ROCE_ONLY),
	CASE(dont_trap_delivers_and_goes_on, ROCE_ONLY),
	CASE(multicast_rules_come_after_all_priorities, ROCE_ONLY),
	CASE(defaults_take_what_is_left, ROCE_ONLY),
	CASE(sniffer_sees_both_directions, ROCE_ONLY),
	CASE(drop_hides_from_later_rules, ROCE_ONLY),
	CASE(egress, ROCE_ONLY),
	CASE(one_match_has_many_destinations, ROCE_ONLY),
	CASE(an_emptied_table_gives_its_memory_back, ROCE_ONLY),
	CASE(masks_have_a_limit, ROCE_ONLY),
	CASE(processes_share_a_table_until_they_die, ROCE_ONLY),
	CASE(changes_do_not_disturb_other_rules, ROCE_ONLY),
	END_OF_CASES,
};
