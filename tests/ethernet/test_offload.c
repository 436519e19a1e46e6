/*
 * Checksums both ways, TSO, VLAN stripping and timestamps.
 *
 * cases: listed
 * fabric: private
 */
#include <netinet/tcp.h>

#include "ethernet.h"

#define TCP_CWR 0x80
#define L3_OK (MLX5_CQE_L2_OK | MLX5_CQE_L3_OK)
#define L4_OK (MLX5_CQE_L2_OK | MLX5_CQE_L4_OK)
#define VLAN_STRIPPED 1
#define HEADER_TCP 1
#define HEADER_UDP 2

static struct queue *receiver, *sender;

/* Two contexts on one port. `packet` gets the port's address. */
static void loop_back(struct packet *packet, const struct queue_options *how)
{
	receiver = queue_create(how);
	add_flow(receiver->qp, RULE());
	sender = QUEUE(.pd = another_pd(), .driver_flags = how->driver_flags);
	port_mac(packet->outer.dest_mac);
}

static const struct shape {
	struct row row;
	struct packet packet;
} shapes[] = {
	{ { "udp4" }, { .payload_size = 33 } },
	{ { "udp6" }, { .outer = { .ipv6 = true }, .payload_size = 1001 } },
	{ { "tcp4_options_vlan" },
	  { .outer = { .protocol = IPPROTO_TCP,
		       .options = true,
		       .vlan = 5 } } },
	{ { "tcp6_extension" },
	  { .outer = { .protocol = IPPROTO_TCP, .options = true, .ipv6 = true },
	    .payload_size = 8999 } },
};

static uint8_t *transport_sum(struct test_frame *frame,
			      const struct layer *layer, int which)
{
	return frame->bytes + frame->transport[which] +
	       (layer->protocol == IPPROTO_TCP ? 16 : 6);
}

static uint8_t *ip_sum(struct test_frame *frame, int which)
{
	return frame->bytes + frame->ip[which] + 10;
}

static struct received pass(const struct test_frame *frame)
{
	send_frame(sender, frame, 0);
	return expect_frame(receiver, frame);
}

static void checksums(void)
{
	struct packet packet = ((const struct shape *)form.row)->packet;
	const struct layer *layer = &packet.outer;
	struct test_frame right, wrong;
	struct received got;

	loop_back(&packet, &(struct queue_options){ 0 });
	wrong = right = frame_of(&packet);
	got = pass(&right);
	assert_int_equal(got.entry.hds_ip_ext, L3_OK | L4_OK);
	assert_int_equal(got.flags, layer->ipv6 ? 0 : IBV_WC_IP_CSUM_OK);
	assert_int_equal(got.entry.l4_hdr_type_etc,
			 (layer->protocol ? HEADER_TCP : HEADER_UDP) << 4 |
				 (layer->ipv6 ? MLX5_CQE_L3_HDR_TYPE_IPV6
					      : MLX5_CQE_L3_HDR_TYPE_IPV4)
					 << 2);

	wrong.bytes[wrong.length - 1] ^= 1;
	got = pass(&wrong);
	assert_int_equal(got.entry.hds_ip_ext, L3_OK);
	assert_int_equal(got.flags, 0);

	wrong = right;
	if (!layer->ipv6) {
		*ip_sum(&wrong, OUTER) ^= 0x10;
		got = pass(&wrong);
		assert_int_equal(got.entry.hds_ip_ext, L4_OK);
		assert_int_equal(got.flags, 0);
	}
	*transport_sum(&wrong, layer, OUTER) ^= 0x10;
	send_frame(sender, &wrong, IBV_SEND_IP_CSUM);
	expect_frame(receiver, &right);
	finish();
}

static void checksums_of_odd_packets(void)
{
	struct packet packet = { 0 };
	struct test_frame frame;
	uint8_t payload[32] = { 0 };

	loop_back(&packet, &(struct queue_options){ 0 });
	note("UDP over IPv4 may have none");
	frame = frame_of(&packet);
	memset(transport_sum(&frame, &packet.outer, OUTER), 0, 2);
	assert_int_equal(pass(&frame).flags, IBV_WC_IP_CSUM_OK);

	note("padding is not summed");
	frame = frame_of(&packet);
	frame.bytes[frame.length++] = 0x77;
	assert_int_equal(pass(&frame).flags, IBV_WC_IP_CSUM_OK);

	note("a packet that is cut short has no right checksum");
	frame.length -= 2;
	assert_int_equal(pass(&frame).entry.hds_ip_ext, L3_OK);

	note("a sum of zero is sent as all ones");
	packet.payload = payload;
	frame = frame_of(&packet);
	memcpy(payload, transport_sum(&frame, &packet.outer, OUTER), 2);
	frame = frame_of(&packet);
	assert_memory_equal(transport_sum(&frame, &packet.outer, OUTER),
			    "\xff\xff", 2);
	send_frame(sender, &frame, IBV_SEND_IP_CSUM);
	expect_frame(receiver, &frame);

	note("a fragment has only an IP checksum");
	packet.outer.fragment = true;
	frame = frame_of(&packet);
	assert_int_equal(pass(&frame).entry.hds_ip_ext, L3_OK);

	note("other frames stay as they are");
	packet.outer.ethertype = ETHERTYPE_EXPERIMENT;
	frame = frame_of(&packet);
	send_frame(sender, &frame, IBV_SEND_IP_CSUM);
	assert_int_equal(expect_frame(receiver, &frame).entry.hds_ip_ext,
			 MLX5_CQE_L2_OK);
	finish();
}

static void checksums_in_a_tunnel(void)
{
	struct packet packet = { .tunnel = GRE };
	struct test_frame frame;
	struct received got;

	loop_back(&packet,
		  &(struct queue_options){
			  .driver_flags = MLX5DV_QP_CREATE_TUNNEL_OFFLOADS });
	frame = frame_of(&packet);
	assert_int_equal(pass(&frame).flags, IBV_WC_IP_CSUM_OK);
	*ip_sum(&frame, INNER) ^= 1;
	got = pass(&frame);
	assert_int_equal(got.entry.hds_ip_ext, L4_OK);
	finish();
}

static const struct large_send {
	struct row row;
	struct packet packet;
	uint32_t size, mss;
} large_sends[] = {
	{ { "ipv4" }, { .outer.id = 0xfffe }, 5001, 1460 },
	{ { "ipv6" }, { .outer = { .ipv6 = true, .vlan = 7 } }, 3000, 1000 },
	{ { "one_piece" }, { .outer.options = true }, 100, 1460 },
	{ { "largest" }, { .outer.id = 1 }, 256 * KIB, 8960 },
	{ { "vxlan" }, { .tunnel = VXLAN, .inner.ipv6 = true }, 4000, 1390 },
	{ { "gre" }, { .tunnel = GRE, .outer.ipv6 = true }, 4000, 1390 },
};

static void tso(void)
{
	const struct large_send *large = form.row;
	const uint8_t flags = TH_ACK | TH_PUSH | TH_FIN | TCP_CWR;
	struct packet packet = large->packet;
	struct layer *tcp = packet.tunnel ? &packet.inner : &packet.outer;
	struct ibv_send_wr request = { .num_sge = 1, .opcode = IBV_WR_TSO };
	struct test_frame headers;

	loop_back(&packet,
		  &(struct queue_options){
			  .driver_flags = MLX5DV_QP_CREATE_TUNNEL_OFFLOADS });
	tcp->protocol = IPPROTO_TCP;
	tcp->sequence = 0xfffffa00;
	tcp->tcp_flags = flags;
	headers = frame_of(&packet);
	fill(sender->bytes, large->size, 1);
	request.sg_list = &(struct ibv_sge){ (uintptr_t)sender->bytes,
					     large->size, sender->mr->lkey };
	request.send_flags = IBV_SEND_IP_CSUM;
	request.tso.hdr = headers.bytes;
	request.tso.hdr_sz = headers.payload;
	request.tso.mss = large->mss;
	assert_ok(try_send(sender, &request));

	for (uint32_t at = 0; at < large->size; at += large->mss) {
		struct test_frame piece;

		note("the piece at %u", at);
		packet.payload = sender->bytes + at;
		packet.payload_size = MIN(large->mss, large->size - at);
		tcp->tcp_flags = at ? flags & ~TCP_CWR : flags;
		if (at + large->mss < large->size)
			tcp->tcp_flags &= ~(TH_PUSH | TH_FIN);
		piece = frame_of(&packet);
		expect_frame(receiver, &piece);
		tcp->sequence += large->mss;
		packet.outer.id++;
		packet.inner.id++;
	}
	/* ibv_post_send() refuses this itself. */
	request.sg_list->length = 256 * KIB + 1;
	if (form.wr_api)
		assert_int_equal(try_send(sender, &request),
				 IBV_WC_LOC_LEN_ERR);
	finish();
}

static void expect_stripped(struct queue *queue, struct packet packet)
{
	uint16_t vlan = packet.outer.vlan;
	struct test_frame frame;
	struct received got;

	packet.outer.vlan = 0;
	frame = frame_of(&packet);
	got = expect_frame(queue, &frame);
	assert_int_equal(got.entry.l4_hdr_type_etc & VLAN_STRIPPED, !!vlan);
	assert_int_equal(got.vlan, vlan);
}

static void vlan_stripping(void)
{
	struct packet packet = { .outer.vlan = 0xa123 };
	struct test_frame frame;
	struct queue *plain;

	wire_start();
	plain = queue_for(RULE());
	receiver = QUEUE(.strips_vlan = true);
	add_flow(receiver->qp, RULE());
	frame = wire_packet(&packet);
	assert_int_equal(expect_frame(plain, &frame).vlan, 0);
	expect_stripped(receiver, packet);

	note("only a customer tag that comes first is stripped");
	packet.outer.service_vlan = 9;
	frame = wire_packet(&packet);
	expect_frame(plain, &frame);
	expect_frame(receiver, &frame);
	frame = WIRE();
	expect_frame(plain, &frame);
	expect_stripped(receiver, (struct packet){ 0 });
	finish();
}

static void vlan_stripping_on_a_wq(void)
{
	struct ibv_wq_attr keep_tags = {
		.attr_mask = IBV_WQ_ATTR_FLAGS,
		.flags_mask = IBV_WQ_FLAGS_CVLAN_STRIPPING,
	};
	struct packet packet = { .outer.vlan = 77 };
	struct ibv_rwq_ind_table_init_attr init = { 0 };
	struct ibv_rwq_ind_table *table;
	struct test_frame frame;

	wire_start();
	receiver = QUEUE(.work_queue = true, .strips_vlan = true);
	init.ind_tbl = &receiver->wq;
	table = keep(OBJECT_TABLE,
		     ibv_create_rwq_ind_table(device()->context, &init));
	add_flow(hash_qp(table, 0), RULE());
	wire_packet(&packet);
	expect_stripped(receiver, packet);
	assert_ok(ibv_modify_wq(receiver->wq, &keep_tags));
	frame = wire_packet(&packet);
	expect_frame(receiver, &frame);
	finish();
}

/* The adapter's clock is CLOCK_MONOTONIC, in nanoseconds. */
static void timestamps(void)
{
	struct packet packet = { 0 };
	struct test_frame frame;

	loop_back(&packet, &(struct queue_options){ 0 });
	frame = frame_of(&packet);
	for (int i = 0; i < 3; i++) {
		double before = now_ms();
		double stamp = (double)pass(&frame).timestamp / 1e6;

		assert_true(before <= stamp && stamp <= now_ms());
	}
	finish();
}

static void capabilities(void)
{
	struct mlx5dv_context driver = {
		.comp_mask = MLX5DV_CONTEXT_MASK_TUNNEL_OFFLOADS
	};
	const uint32_t tunnels = MLX5DV_RAW_PACKET_CAP_TUNNELED_OFFLOAD_VXLAN |
				 MLX5DV_RAW_PACKET_CAP_TUNNELED_OFFLOAD_GRE |
				 MLX5DV_RAW_PACKET_CAP_TUNNELED_OFFLOAD_GENEVE;
	struct ibv_device_attr_ex caps;

	assert_ok(ibv_query_device_ex(device()->context, NULL, &caps));
	assert_int_equal(caps.raw_packet_caps,
			 IBV_RAW_PACKET_CAP_CVLAN_STRIPPING |
				 IBV_RAW_PACKET_CAP_IP_CSUM);
	assert_true(caps.device_cap_flags_ex & IBV_DEVICE_RAW_IP_CSUM);
	assert_true(caps.device_cap_flags_ex &
		    IBV_DEVICE_MANAGED_FLOW_STEERING);
	assert_int_equal(caps.tso_caps.max_tso, 256 * KIB);
	assert_int_equal(caps.tso_caps.supported_qpts, 1 << IBV_QPT_RAW_PACKET);
	assert_ok(mlx5dv_query_device(device()->context, &driver));
	assert_int_equal(driver.tunnel_offloads_caps & tunnels, tunnels);
}

const struct test_case cases[] = {
	TABLE(checksums, ROCE_ONLY | BOTH_APIS, shapes),
	CASE(checksums_of_odd_packets, ROCE_ONLY),
	CASE(checksums_in_a_tunnel, ROCE_ONLY),
	TABLE(tso, ROCE_ONLY | BOTH_APIS, large_sends),
	CASE(vlan_stripping, ROCE_ONLY),
	CASE(vlan_stripping_on_a_wq, ROCE_ONLY),
	CASE(timestamps, ROCE_ONLY),
	CASE(capabilities, ROCE_ONLY),
	END_OF_CASES,
};
