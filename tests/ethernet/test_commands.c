/*
 * `softhca replay` and `softhca flows`, on captures that the cases write.
 *
 * cases: listed
 * fabric: private
 */
#include "ethernet.h"

#define CAPTURE "capture"
#define LINK_ETHERNET 1
#define LINK_RAW_IP 101
#define PORT_NAME "node0/mlx5_1/1"

enum format {
	PCAP,
	PCAP_BIG_ENDIAN_NANOSECONDS,
	PCAPNG,
};

static FILE *file;
static enum format format;

static void put_words(const uint32_t *words, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		uint32_t word = format == PCAP_BIG_ENDIAN_NANOSECONDS
					? htobe32(words[i])
					: htole32(words[i]);

		fwrite(&word, sizeof(word), 1, file);
	}
}

#define PUT(...)                                                               \
	put_words((uint32_t[]){ __VA_ARGS__ },                                 \
		  ARRAY_SIZE(((uint32_t[]){ __VA_ARGS__ })))

static void capture_begin(enum format wanted, uint32_t link_type)
{
	format = wanted;
	file = fopen(CAPTURE, "w");
	assert_non_null(file);
	if (format == PCAPNG) {
		PUT(0x0a0d0d0a, 28, 0x1a2b3c4d, 1, UINT32_MAX, UINT32_MAX, 28);
		PUT(1, 20, link_type, UINT16_MAX, 20);
	} else {
		PUT(format == PCAP ? 0xa1b2c3d4 : 0xa1b23c4d,
		    format == PCAP ? 0x40002 : 0x20004, 0, 0, UINT16_MAX,
		    link_type);
	}
}

static void capture_add(const struct test_frame *frame, uint32_t microseconds)
{
	uint32_t length = frame->length, padded = roundup(length, 4);

	if (format == PCAPNG)
		PUT(6, 32 + padded, 0, 0, microseconds, length, length);
	else
		PUT(0, microseconds * (format == PCAP ? 1 : 1000), length,
		    length);
	fwrite(frame->bytes, 1, format == PCAPNG ? padded : length, file);
	if (format == PCAPNG)
		PUT(32 + padded);
}

static void capture_end(void)
{
	assert_ok(fclose(file));
}

static struct test_frame numbered(uint32_t number)
{
	return FRAME(.seed = number, .payload_size = 1 + number * 997 % 3000);
}

/* Frames 0 to `count` - 1, `gap` microseconds apart. */
static void write_capture(enum format wanted, uint32_t count, uint32_t gap)
{
	capture_begin(wanted, LINK_ETHERNET);
	for (uint32_t i = 0; i < count; i++) {
		struct test_frame frame = numbered(i);

		capture_add(&frame, i * gap);
	}
	capture_end();
}

static struct received expect_numbered(struct queue *queue, uint32_t number)
{
	struct test_frame frame = numbered(number);

	return expect_frame(queue, &frame);
}

static void expect_text(const char *text, const char *part)
{
	/* A failure shows the whole text. */
	assert_string_equal(strstr(text, part) ? part : text, part);
}

static void expect_refusal(const char *arguments, int status, const char *cause)
{
	char command[256];

	snprintf(command, sizeof(command), "softhca %s 2>&1; test $? = %d",
		 arguments, status);
	expect_text(shell(command), cause);
}

static const struct format_row {
	struct row row;
	enum format format;
} formats[] = {
	{ { "pcap" }, PCAP },
	{ { "big_endian" }, PCAP_BIG_ENDIAN_NANOSECONDS },
	{ { "pcapng" }, PCAPNG },
};

static enum format row_format(void)
{
	return ((const struct format_row *)form.row)->format;
}

static void replay_ends_when_frames_are_taken(void)
{
	struct queue *queue = queue_for(RULE());
	const struct mlx5_cqe64 *last = queue->ring.buf;

	write_capture(row_format(), 100, 1);
	expect_text(shell("softhca replay " CAPTURE), "100 frames");
	note("the last completion is there before any poll");
	assert_int_equal(last[99].op_own >> 4, MLX5_CQE_RESP_SEND);
	for (uint32_t i = 0; i < 100; i++)
		expect_numbered(queue, i);
	assert_int_equal(counter("counters/port_rcv_packets"), 100);
	finish();
}

static void replay_keeps_the_timing(void)
{
	struct queue *queue = queue_for(RULE());
	double start = now_ms();

	write_capture(row_format(), 3, 60000);
	shell("softhca replay --timed - <" CAPTURE);
	/* No frame can be early, however slow the machine. */
	for (uint32_t i = 0; i < 3; i++)
		assert_true((double)expect_numbered(queue, i).timestamp / 1e6 >=
			    start + i * 60);
	finish();
}

static void replay_loops_without_loss(void)
{
	struct queue *queue = queue_for(RULE());
	FILE *replay;

	write_capture(PCAP, 50, 0);
	replay = popen("softhca replay --loop 60 " CAPTURE " >/dev/null", "r");
	for (uint32_t i = 0; i < 50 * 60; i++)
		expect_numbered(queue, i % 50);
	assert_ok(pclose(replay));
	finish();
}

static void take_100(struct peer *parent)
{
	struct queue *queue = queue_for(RULE());

	meet(parent);
	for (uint32_t i = 0; i < 100; i++)
		expect_numbered(queue, i);
	finish();
}

/* Start a replay to a stopped process, and see that it waits. */
static FILE *replay_to_stopped(struct peer *peer)
{
	FILE *replay;

	write_capture(PCAP, 100, 0);
	*peer = peer_start(OTHER_HOST, take_100);
	meet(peer);
	peer_stop(peer);
	replay = popen("softhca replay --port other/mlx5_1/1 " CAPTURE, "r");
	WAIT_UNTIL(strcmp(flows(".rules[0].hits"), "0"));
	/* Longer than a QP would wait before it drops. */
	assert_false(readable_within(fileno(replay), 600));
	return replay;
}

static void expect_end(FILE *replay)
{
	char line[128];

	assert_true(readable_within(fileno(replay), PATIENCE_MS));
	assert_non_null(fgets(line, sizeof(line), replay));
	expect_text(line, "bytes to other/mlx5_1/1");
	assert_ok(pclose(replay));
}

static void replay_waits_for_a_stopped_receiver(void)
{
	struct peer peer;
	FILE *replay = replay_to_stopped(&peer);

	peer_continue(&peer);
	expect_end(replay);
	peer_finish(&peer);
}

static void replay_outlives_its_receiver(void)
{
	struct peer peer;
	FILE *replay = replay_to_stopped(&peer);

	peer_kill(&peer);
	expect_end(replay);
}

static void endless_replay_ends_with_the_fabric(void)
{
	write_capture(PCAP, 1, 0);
	expect_text(shell("softhca up --fabric brief >/dev/null; "
			  "{ until softhca flows --fabric brief | "
			  "grep -q no_rule; do sleep 0.01; done; "
			  "softhca down --fabric brief; } & "
			  "softhca replay --fabric brief --loop 0 " CAPTURE
			  " 2>&1; test $? = 1"),
		    "the fabric ended");
}

static void damaged_capture(void)
{
	struct queue *queue = queue_for(RULE());

	write_capture(row_format(), 3, 0);
	shell("truncate -s -5 " CAPTURE);
	expect_refusal("replay " CAPTURE, 1, "damaged at frame 3: truncated");
	expect_numbered(queue, 0);
	expect_numbered(queue, 1);
	expect_refusal("flows --explain " CAPTURE, 1, "damaged at frame 3");
	assert_ok(truncate(CAPTURE, 10));
	expect_refusal("replay " CAPTURE, 1, "as pcap or pcapng");
	capture_begin(row_format(), LINK_RAW_IP);
	capture_end();
	expect_refusal("replay " CAPTURE, 1, "is Raw IP, not Ethernet");
	finish();
}

static void mistakes(void)
{
	write_capture(PCAP, 0, 0);
	expect_text(shell("softhca replay --loop 0 " CAPTURE), "0 frames");
	expect_refusal("replay", 2, "needs one pcap");
	expect_refusal("replay missing", 1, "No such file");
	expect_refusal("replay --loop -1 " CAPTURE, 2, "whole number");
	expect_refusal("replay --loop 2 - <" CAPTURE, 2, "read again");
	expect_refusal("replay --port mlx5_0/1 " CAPTURE, 1, "not the port");
	expect_refusal("replay --port mlx5_1/2 " CAPTURE, 1, "no port");
	expect_refusal("replay --fabric absent " CAPTURE, 1, "softhca up");
	expect_refusal("flows --port mlx5_1/1", 2, "--explain");
	expect_refusal("tap", 2, "needs the name");
	assert_string_equal(shell("softhca flows"), "no rules\n");
}

#define HASHED (HASH_IPV4 | HASH_TCP | HASH_INNER)

/* Its hash is the first of Microsoft's verification values. */
static const struct packet tunnelled = {
	.tunnel = VXLAN,
	.tunnel_id = 42,
	.inner = { .source = "66.9.149.187",
		   .dest = "161.142.100.80",
		   .protocol = IPPROTO_TCP,
		   .source_port = 2794,
		   .dest_port = 1766 },
};

/* Three rules, and a capture with a frame for each and two that none takes. */
static struct spread set_the_scene(void)
{
	const struct packet packets[] = {
		tunnelled,
		{ .outer = { .ipv6 = true, .dest_port = 53 } },
		{ .outer.vlan = 7 },
		{ .outer.protocol = IPPROTO_TCP },
	};
	struct spread spread = spread_create();
	struct ibv_qp *qp = hash_qp(spread.table, HASHED);
	struct ibv_counters *counters = counters_create();
	struct test_frame frame;

	add_flow(qp, RULE(.priority = 2,
			  .specs = { TO_PORT(4789), VNI(42),
				     INSIDE(ipv4, IPV4,
					    MASKED(src_ip, IP4(66, 9, 0, 0),
						   IP4(255, 255, 0, 0))),
				     TAG(9), COUNT(counters) }));
	add_flow(qp, RULE(.priority = 1,
			  .specs = { IPV6(.val.dst_ip = { 0x20, 1 },
					  .mask.dst_ip = { 0xff, 0xff }),
				     TO_PORT(53), DROP }));
	add_flow(qp, RULE(.priority = 3,
			  .specs = { ETH(.val.dst_mac = { 2 },
					 .mask.dst_mac = { 0xff },
					 MASKED(vlan_tag, BE16(7), BE16(0xfff)),
					 EXACT16(ether_type, ETH_P_IP)) }));
	capture_begin(PCAP, LINK_ETHERNET);
	for (size_t i = 0; i < ARRAY_SIZE(packets); i++) {
		frame = frame_of(&packets[i]);
		capture_add(&frame, 0);
	}
	frame.length = ETH_HLEN - 1;
	capture_add(&frame, 0);
	capture_end();
	return spread;
}

static void flows_shows_rules_shares_and_drops(void)
{
	struct spread spread = set_the_scene();
	char expected[1024];
	int pid = getpid();

	expect_text(shell("softhca replay " CAPTURE " 2>&1"), "dropped 1 ");
	receive(spread.queues[0]);
	receive(spread.queues[0]);
	snprintf(expected, sizeof(expected),
		 "rules on " PORT_NAME "\n"
		 "         1 hits  rule 2 (pid %d, priority 1): ipv6 dst_ip "
		 "2001::/16 udp dst_port 53 -> drop\n"
		 "         1 hits  rule 1 (pid %d, priority 2): udp dst_port "
		 "4789 vni 42 inner ipv4 src_ip 66.9.0.0/16 -> rss 1, tag 9, "
		 "counter 1\n"
		 "         1 hits  rule 3 (pid %d, priority 3): dst_mac "
		 "02:00:00:00:00:00/ff:00:00:00:00:00 vlan 7/0xfff ethertype "
		 "0x0800 -> rss 1\n\n"
		 "rss 1 on " PORT_NAME " (pid %d, 4 entries): inner src_ipv4 "
		 "dst_ipv4 src_port_tcp dst_port_tcp\n"
		 "         2 hits  100.0%%  queue %#x\n",
		 pid, pid, pid, pid, spread.queues[0]->number);
	expect_text(shell("softhca flows"), expected);
	expect_text(shell("softhca flows"), "drops on " PORT_NAME "\n"
					    "         1 frames  no_rule\n"
					    "         1 frames  drop_rule\n"
					    "         1 frames  bad_length\n");
	assert_string_equal(flows(".rules[1] | [.port, .tag, .counter.bytes]"),
			    "[\"" PORT_NAME "\",9,136]");
	assert_string_equal(flows("[.rss[0].queues[].share * 100]"),
			    "[100,0,0,0]");
	finish();
}

static void flows_lists_a_repeated_queue_once(void)
{
	struct ibv_wq *first = QUEUE(.work_queue = true)->wq;
	struct ibv_wq *second = QUEUE(.work_queue = true)->wq;
	struct ibv_wq *wqs[] = { second, first, second, second };
	struct ibv_rwq_ind_table_init_attr init = { 2, wqs };
	char expected[64];

	hash_qp(keep(OBJECT_TABLE,
		     ibv_create_rwq_ind_table(device()->context, &init)),
		IBV_RX_HASH_SRC_IPV4);
	snprintf(expected, sizeof(expected), "[%u,3,%u,1]", second->wq_num,
		 first->wq_num);
	assert_string_equal(flows("[.rss[0].queues[] | .queue, .entries]"),
			    expected);
	finish();
}

static void explain_says_why_and_counts_nothing(void)
{
	struct spread spread = set_the_scene();
	const char *text = shell("softhca flows --explain " CAPTURE);
	char expected[256];

	snprintf(expected, sizeof(expected),
		 "counter 1\n"
		 "    hashed inner src_ip 66.9.149.187 dst_ip 161.142.100.80 "
		 "src_port 2794 dst_port 1766\n"
		 "    hash 0x51ccc178, entry 0, queue %#x\nframe 2,",
		 spread.queues[0]->number);
	expect_text(text, "frame 1, 136 bytes\n  rule 1 (pid ");
	expect_text(text, expected);
	expect_text(text, "-> drop\n  dropped: drop_rule\nframe 3,");
	expect_text(text, "hashed nothing\n    hash 0x00000000");
	expect_text(text, "frame 4, 86 bytes\n  dropped: no_rule\n"
			  "frame 5, 13 bytes\n  dropped: bad_length\n");
	assert_string_equal(
		shell("softhca flows --json --explain " CAPTURE " | "
		      "env -u LD_PRELOAD jq -cj '[.matches[0].rss.hash]'"),
		"[1372373368][null][0][null][null]");
	assert_string_equal(flows("[.rules[].hits, .rss[].hits, .drops[]]"),
			    "[0,0,0,0]");
	finish();
}

const struct test_case cases[] = {
	TABLE(replay_ends_when_frames_are_taken, ROCE_ONLY, formats),
	TABLE(replay_keeps_the_timing, ROCE_ONLY, formats),
	CASE(replay_loops_without_loss, ROCE_ONLY),
	CASE(replay_waits_for_a_stopped_receiver, ROCE_ONLY),
	CASE(replay_outlives_its_receiver, ROCE_ONLY),
	CASE(endless_replay_ends_with_the_fabric, ROCE_ONLY),
	TABLE(damaged_capture, ROCE_ONLY, formats),
	CASE(mistakes, ROCE_ONLY),
	CASE(flows_shows_rules_shares_and_drops, ROCE_ONLY),
	CASE(flows_lists_a_repeated_queue_once, ROCE_ONLY),
	CASE(explain_says_why_and_counts_nothing, ROCE_ONLY),
	END_OF_CASES,
};
