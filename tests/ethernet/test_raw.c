/*
 * Raw packet QPs: the switch, loopback, frame sizes and receives.
 *
 * cases: listed
 * fabric: private
 */
#include "ethernet.h"

#define UDP_HEADERS 42
#define STREAM_FRAMES 5000
#define MULTICAST_MAC .dest_mac = { 1, 0, 0x5e, 0, 0, 1 }

static const uint32_t sizes[] = { 60,	61,   64,   72,	  73,	127,
				  1024, 1025, 1514, 4097, 9000, LONGEST_FRAME };

static struct test_frame sized(uint32_t length)
{
	return FRAME(.payload_size = length - UDP_HEADERS, .seed = length);
}

static struct test_frame to_own_port(struct test_frame frame)
{
	port_mac(frame.bytes);
	return frame;
}

static void echo(struct peer *parent)
{
	struct queue *queue = queue_for(RULE());

	meet(parent);
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		struct test_frame frame = sized(sizes[i]);

		assert_int_equal(expect_frame(queue, &frame).tag, 0);
		send_frame(queue, &frame, sizes[i] < 128 ? IBV_SEND_INLINE : 0);
	}
	finish();
}

static void between_hosts(void)
{
	struct peer peer = peer_start(OTHER_HOST, echo);
	struct queue *queue = queue_for(RULE());

	meet(&peer);
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		struct test_frame frame = sized(sizes[i]);

		send_frame(queue, &frame, 0);
		expect_frame(queue, &frame);
	}
	peer_finish(&peer);
	finish();
}

static void gather(void)
{
	struct queue *receiver = queue_for(RULE());
	struct queue *sender = QUEUE(.pd = another_pd());
	struct test_frame frame = to_own_port(sized(300));
	const uint32_t cuts[] = { 0, 20, 21, 300 };
	struct ibv_sge pieces[3];
	struct ibv_send_wr request = { .sg_list = pieces,
				       .num_sge = 3,
				       .opcode = IBV_WR_SEND };

	for (size_t i = 0; i < ARRAY_SIZE(pieces); i++) {
		uint8_t *place = sender->bytes + (3 - i) * KIB;

		pieces[i] = (struct ibv_sge){ (uintptr_t)place,
					      cuts[i + 1] - cuts[i],
					      sender->mr->lkey };
		memcpy(place, frame.bytes + cuts[i], pieces[i].length);
	}
	assert_ok(try_send(sender, &request));
	expect_frame(receiver, &frame);
	pieces[2].lkey ^= 0xff;
	assert_int_equal(try_send(sender, &request), IBV_WC_LOC_PROT_ERR);
	finish();
}

static void bystander(struct peer *parent)
{
	struct queue *queue = queue_for(RULE());
	struct test_frame unknown = FRAME(.seed = 2);
	struct test_frame multicast = FRAME(.outer = { MULTICAST_MAC });

	meet(parent);
	expect_frame(queue, &unknown);
	expect_frame(queue, &multicast);
	finish();
}

static void switch_floods_all_but_adapters_addresses(void)
{
	struct peer third = peer_start("third", bystander);
	struct test_frame frame;
	struct queue *queue;

	wire_start();
	queue = queue_for(RULE());
	meet(&third);
	frame = to_own_port(FRAME(.seed = 1));
	wire_send(&frame);
	expect_frame(queue, &frame);
	frame = WIRE(.seed = 2);
	expect_frame(queue, &frame);
	frame = WIRE(.outer = { MULTICAST_MAC });
	expect_frame(queue, &frame);
	peer_finish(&third);
	finish();
}

static void cables_lose_frames_on_demand(void)
{
	struct test_frame frame;
	struct queue *queue;

	wire_start();
	queue = queue_for(RULE());
	shell("softhca fault add drop --probability 1");
	WIRE(.seed = 1);
	shell("softhca fault clear");
	shell("softhca link mlx5_1/1 set fec=none ber=0.5");
	WIRE(.seed = 2);
	shell("softhca link mlx5_1/1 set ber=0");
	frame = WIRE(.seed = 3);
	expect_frame(queue, &frame);
	finish();
}

static void only_the_switch_pads(void)
{
	struct test_frame frame;
	struct queue *queue;

	wire_start();
	queue = queue_for(RULE());
	frame = to_own_port(sized(43));
	send_frame(QUEUE(.pd = another_pd()), &frame, 0);
	expect_frame(queue, &frame);
	wire_send(&frame);
	frame.length = ETH_ZLEN;
	expect_frame(queue, &frame);
	finish();
}

static void oversized_frames_are_dropped(void)
{
	struct queue *queue = queue_for(RULE());
	struct queue *sender = QUEUE(.pd = another_pd());
	struct test_frame frame = to_own_port(sized(LONGEST_FRAME + 1));

	watch_stderr();
	send_frame(sender, &frame, 0);
	assert_true(softhca_spoke());
	assert_int_equal(drops("bad_length"), 1);
	frame.length--;
	send_frame(sender, &frame, 0);
	expect_frame(queue, &frame);
	finish();
}

static const struct loop {
	struct row row;
	uint32_t flags;
	bool unicast, multicast;
} loops[] = {
	{ { "no_flags" }, 0, false, false },
	{ { "unicast" },
	  MLX5DV_QP_CREATE_TIR_ALLOW_SELF_LOOPBACK_UC,
	  true,
	  false },
	{ { "multicast" },
	  MLX5DV_QP_CREATE_TIR_ALLOW_SELF_LOOPBACK_MC,
	  false,
	  true },
};

static void loopback(void)
{
	const struct loop *loop = form.row;
	struct queue *own = QUEUE(.driver_flags = loop->flags);
	struct queue *other = QUEUE(.pd = another_pd());
	struct test_frame unicast = to_own_port(FRAME(.seed = 1));
	struct test_frame multicast = FRAME(.outer = { MULTICAST_MAC });
	struct test_frame elsewhere = FRAME(.seed = 2);

	add_flow(own->qp, RULE());
	add_flow(other->qp, RULE());
	send_frame(own, &elsewhere, 0);
	send_frame(own, &unicast, 0);
	send_frame(own, &multicast, 0);
	expect_frame(other, &unicast);
	expect_frame(other, &multicast);
	if (loop->unicast)
		expect_frame(own, &unicast);
	if (loop->multicast)
		expect_frame(own, &multicast);
	assert_int_equal(drops("own_frame"),
			 2 - loop->unicast - loop->multicast);
	finish();
}

static void frames_without_a_receive_are_dropped(void)
{
	struct test_frame frame;
	struct queue *queue;

	wire_start();
	queue = QUEUE(.empty = true);
	WIRE(.seed = 1);
	assert_int_equal(drops("no_rule"), 1);
	add_flow(queue->qp, RULE());
	WIRE(.seed = 2);
	WAIT_UNTIL(drops("no_receive") == 1);
	assert_int_equal(counter("hw_counters/out_of_buffer"), 1);
	post_slot(queue, KIB);
	frame = WIRE(.seed = 3);
	expect_frame(queue, &frame);
	finish();
}

static void short_receive_fails(void)
{
	struct test_frame frame = sized(100);
	struct received got;
	struct queue *queue;

	wire_start();
	queue = QUEUE(.empty = true);
	add_flow(queue->qp, RULE());
	post_slot(queue, 99);
	post_slot(queue, 100);
	wire_send(&frame);
	got = receive(queue);
	assert_int_equal(got.status, IBV_WC_LOC_LEN_ERR);
	assert_int_equal(got.bytes[99], 0);
	assert_int_equal(receive(queue).status, IBV_WC_WR_FLUSH_ERR);
	wire_send(&frame);
	WAIT_UNTIL(drops("queue_not_ready") == 1);
	finish();
}

static void send_many(struct peer *parent)
{
	struct test_frame frame = sized(200);

	meet(parent);
	send_stream(QUEUE(), &frame, STREAM_FRAMES);
	finish();
}

static void stream_outruns_the_receives(void)
{
	struct peer peer = peer_start(OTHER_HOST, send_many);
	struct queue *queue = queue_for(RULE());
	struct test_frame frame = sized(200);

	meet(&peer);
	for (int i = 0; i < STREAM_FRAMES; i++)
		expect_frame(queue, &frame);
	peer_finish(&peer);
	assert_int_equal(counter("counters/port_rcv_packets"), STREAM_FRAMES);
	assert_int_equal(counter("counters/port_rcv_data"),
			 STREAM_FRAMES * (200 + ETH_FCS_LEN) / 4);
	finish();
}

static void listen_for_ever(struct peer *parent)
{
	queue_for(RULE());
	meet(parent);
	meet(parent);
}

static void stopped_receiver_does_not_block_the_sender(void)
{
	struct peer peer = peer_start(OTHER_HOST, listen_for_ever);
	struct test_frame frame = sized(200);
	struct queue *queue = QUEUE();

	meet(&peer);
	peer_stop(&peer);
	send_stream(queue, &frame, STREAM_FRAMES);
	assert_in_range(drops("receiver_stalled"), 1, STREAM_FRAMES - 1);
	peer_kill(&peer);
	send_stream(queue, &frame, STREAM_FRAMES);
	finish();
}

static void infiniband_has_no_raw_qps(void)
{
	struct end *end = end_create();
	struct ibv_qp_init_attr init = { .send_cq = end->send_cq,
					 .recv_cq = end->recv_cq,
					 .cap = options.cap,
					 .qp_type = IBV_QPT_RAW_PACKET };
	struct ibv_device_attr_ex caps;

	assert_refused(ibv_create_qp(device()->pd, &init), EOPNOTSUPP);
	assert_ok(ibv_query_device_ex(device()->context, NULL, &caps));
	assert_int_equal(caps.rss_caps.supported_qpts, 0);
	assert_int_equal(caps.raw_packet_caps, 0);
}

const struct test_case cases[] = {
	CASE(between_hosts, ROCE_ONLY | BOTH_APIS),
	CASE(gather, ROCE_ONLY | BOTH_APIS),
	CASE(switch_floods_all_but_adapters_addresses, ROCE_ONLY),
	CASE(cables_lose_frames_on_demand, ROCE_ONLY),
	CASE(only_the_switch_pads, ROCE_ONLY),
	CASE(oversized_frames_are_dropped, ROCE_ONLY),
	TABLE(loopback, ROCE_ONLY, loops),
	CASE(frames_without_a_receive_are_dropped, ROCE_ONLY),
	CASE(short_receive_fails, ROCE_ONLY),
	CASE(stream_outruns_the_receives, ROCE_ONLY),
	CASE(stopped_receiver_does_not_block_the_sender, ROCE_ONLY),
	CASE(infiniband_has_no_raw_qps, IB_ONLY),
	END_OF_CASES,
};
