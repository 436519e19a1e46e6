/* What goes over the wire, packet by packet. wire.sh runs these. */
#include <arpa/inet.h>
#include <rdma/rdma_cma.h>

#include "stranger.h"

/* Two packets before the PSNs wrap. */
#define PSN 0xfffffe
#define QPN 0x11
#define MTU 1024
#define ACK 0x1f
#define SEQUENCE_NAK 0x60
#define FIRST_WINDOW 16
#define PIECE_PACKETS 64

static struct stranger friend;
static struct end *end;

/* A timeout of 0 keeps the QP from sending anything again by itself. */
static void connect_to_friend(uint8_t timeout)
{
	friend = stranger_open(FRIEND);
	options.psn = PSN;
	options.size = 256 * KIB;
	options.timeout = timeout;
	end = end_create();
	end_connect(end, &(struct address){ friend.gid, .qpn = QPN, .psn = PSN,
					    .rkey = 0x1234, .memory = 0x8000 });
}

static struct packet packet_at(uint8_t opcode, uint32_t number)
{
	return (struct packet){ opcode, .qpn = end->qp->qp_num,
				.psn = PSN + number };
}

static struct packet write_of(uint64_t word)
{
	struct packet packet = packet_at(WRITE_ONLY, 0);

	packet.asks = true;
	append(&packet, 8, end->local.memory);
	append(&packet, 4, end->local.rkey);
	append(&packet, 4, sizeof(word));
	append(&packet, 8, word);
	return packet;
}

static void answer(uint8_t syndrome, uint32_t number)
{
	struct packet packet = packet_at(ACKNOWLEDGE, number);

	append(&packet, AETH_SIZE, (uint32_t)syndrome << 24);
	stranger_send(&friend, &packet);
}

static void expect_answer(uint8_t syndrome, uint32_t number, uint32_t msn)
{
	struct packet packet =
		stranger_expect(&friend, ACKNOWLEDGE, (int)(PSN + number));

	assert_int_equal(packet.qpn, QPN);
	assert_int_equal(get(packet.body, 4), (uint32_t)syndrome << 24 | msn);
}

/* Packets `from` up to `to`, and then no more until there is an answer. */
static void expect_burst(uint32_t from, uint32_t to)
{
	for (; from + 1 < to; from++)
		stranger_expect(&friend, -1, (int)(PSN + from));
	assert_true(stranger_expect(&friend, -1, (int)(PSN + from)).asks);
	stranger_expect_silence(&friend);
}

static void send_part(uint8_t opcode, uint32_t number, size_t size, bool asks)
{
	struct packet packet = packet_at(opcode, number);

	packet.asks = asks;
	packet.size = size;
	fill(packet.body, size, number);
	stranger_send(&friend, &packet);
}

/* rxe asks in the middle of a long message, and stalls without an answer. */
static void gaps_and_duplicates_are_answered(void)
{
	connect_to_friend(0);
	post_receive(end, 1, 0, 3 * MTU);
	send_part(SEND_FIRST, 0, MTU, true);
	expect_answer(ACK, 0, 0);
	send_part(SEND_LAST, 2, 3, true);
	expect_answer(SEQUENCE_NAK, 1, 0);
	send_part(SEND_LAST, 2, 3, true);
	send_part(SEND_MIDDLE, 1, MTU, false);
	stranger_expect_silence(&friend);
	send_part(SEND_LAST, 2, 3, true);
	expect_answer(ACK, 2, 1);
	send_part(SEND_FIRST, 0, MTU, false);
	expect_answer(ACK, 2, 1);
	expect_received(end, 1, 2 * MTU + 3);
	expect_filled(end->bytes + MTU, MTU, 1);
	expect_blank(end->bytes + 2 * MTU + 3, 1);
}

static void a_repeated_atomic_acts_once(void)
{
	struct packet packet;

	connect_to_friend(0);
	*(uint64_t *)end->bytes = 0x100;
	packet = packet_at(FETCH_ADD, 0);
	append(&packet, 8, end->local.memory);
	append(&packet, 4, end->local.rkey);
	append(&packet, 8, 5);
	append(&packet, 8, 0);
	for (int i = 0; i < 2; i++) {
		struct packet reply;

		stranger_send(&friend, &packet);
		reply = stranger_expect(&friend, ATOMIC_ACKNOWLEDGE, PSN);
		assert_int_equal(get(reply.body + AETH_SIZE, 8), 0x100);
		assert_int_equal(get(reply.body, AETH_SIZE), ACK << 24 | 1);
	}
	assert_int_equal(*(uint64_t *)end->bytes, 0x105);
}

static void the_window_grows_and_shrinks(void)
{
	connect_to_friend(0);
	post(end, IBV_WR_RDMA_WRITE, 1, 0, options.size);
	expect_burst(0, FIRST_WINDOW);
	answer(ACK, FIRST_WINDOW - 1);
	expect_burst(FIRST_WINDOW, 3 * FIRST_WINDOW);
	answer(SEQUENCE_NAK, FIRST_WINDOW);
	expect_burst(FIRST_WINDOW, FIRST_WINDOW + 2 * FIRST_WINDOW * 3 / 4);
}

/* The QP's own timeout is hours, and it has only one retry. */
static void a_silence_draws_probes(void)
{
	options.retry_count = 1;
	connect_to_friend(31);
	post(end, IBV_WR_SEND, 1, 0, 8);
	for (int i = 0; i < 4; i++)
		stranger_expect(&friend, SEND_ONLY, PSN);
	answer(ACK, 0);
	expect_done(end, 1);
}

static void expect_read(uint32_t number, size_t length)
{
	struct packet packet =
		stranger_expect(&friend, READ_REQUEST, (int)(PSN + number));

	assert_int_equal(get(packet.body, 8), 0x8000 + number * MTU);
	assert_int_equal(get(packet.body + 12, 4), length);
}

static void respond(uint8_t opcode, uint32_t number)
{
	struct packet packet = packet_at(opcode, number);

	if (opcode != READ_MIDDLE)
		append(&packet, AETH_SIZE, ACK << 24);
	fill(packet.body + packet.size, MTU, number);
	packet.size += MTU;
	stranger_send(&friend, &packet);
}

/* rxe resumes a READ without a first packet, and only within its bounds. */
static void a_long_read_goes_in_pieces(void)
{
	const uint32_t lost = 5, total = PIECE_PACKETS + 2;

	options.read_depth = 1;
	connect_to_friend(0);
	post(end, IBV_WR_RDMA_READ, 1, 0, total * MTU);
	expect_read(0, PIECE_PACKETS * MTU);
	for (uint32_t i = 0; i < lost; i++)
		respond(i ? READ_MIDDLE : READ_FIRST, i);
	respond(READ_MIDDLE, lost + 1);
	expect_read(lost, (PIECE_PACKETS - lost) * MTU);
	for (uint32_t i = lost; i < PIECE_PACKETS - 1; i++)
		respond(READ_MIDDLE, i);
	stranger_expect_silence(&friend);
	respond(READ_LAST, PIECE_PACKETS - 1);
	expect_read(PIECE_PACKETS, 2 * MTU);
	respond(READ_FIRST, total - 2);
	respond(READ_LAST, total - 1);
	expect_done(end, 1);
	for (uint32_t i = 0; i < total; i++)
		expect_filled(end->bytes + i * MTU, MTU, i);
}

static void expect_only_the_friend_to_write(void)
{
	struct packet packet = write_of(0x1111111111111111);

	stranger_send(&friend, &packet);
	expect_answer(ACK, 0, 1);
	assert_int_equal(*(uint64_t *)end->bytes, 0x1111111111111111);
	stranger_expect_silence(&friend);
}

static void only_the_peer_is_heard(void)
{
	const struct stranger others[] = { stranger_open(NEIGHBOUR),
					   stranger_open(OUTSIDER) };
	struct packet packet;

	connect_to_friend(0);
	packet = write_of(0);
	for (size_t i = 0; i < ARRAY_SIZE(others); i++) {
		stranger_send(&others[i], &packet);
		WAIT_UNTIL(counter("counters/port_rcv_constraint_errors") ==
			   i + 1);
		stranger_expect_silence(&others[i]);
	}
	expect_only_the_friend_to_write();
}

static struct packet datagram_to(uint32_t qpn, uint32_t qkey, uint32_t source)
{
	struct packet packet = { UD_SEND_ONLY, .qpn = qpn };

	append(&packet, 4, qkey);
	append(&packet, 4, source);
	return packet;
}

static void datagrams_stay_in_the_subnet(void)
{
	struct stranger outsider = stranger_open(OUTSIDER);
	struct packet packet;
	struct ibv_wc wc;

	connect_to_friend(0);
	post_receive(end, 1, 0, 8);
	packet = datagram_to(end->qp->qp_num, QKEY, QPN);
	append(&packet, 5, 0);
	stranger_send(&outsider, &packet);
	stranger_send(&friend, &packet);
	wc = expect_received(end, 1, 5);
	assert_int_equal(wc.src_qp, QPN);
	assert_int_equal(get(end->grh->bytes + 32, 4), friend.address);

	end = end_create();
	end_connect(end, &(struct address){ outsider.gid, .qpn = QPN });
	post(end, IBV_WR_SEND, 2, 0, 8);
	expect_done(end, 2);
	stranger_expect_silence(&outsider);
}

static void the_traffic_class_and_hop_limit_are_sent(void)
{
	uint8_t control[2 * CMSG_SPACE(sizeof(int))];
	struct msghdr message = { .msg_control = control,
				  .msg_controllen = sizeof(control) };
	struct ibv_qp_attr attr;
	int on = 1, mask;

	friend = stranger_open(FRIEND);
	assert_ok(setsockopt(friend.listener, SOL_IP, IP_RECVTTL, &on, 4));
	assert_ok(setsockopt(friend.listener, SOL_IP, IP_RECVTOS, &on, 4));
	end = end_create();
	end->remote.gid = friend.gid;
	end_step(end, IBV_QPS_INIT);
	mask = step_attributes(end, IBV_QPS_RTR, &attr);
	attr.ah_attr.grh.traffic_class = 0x6a;
	attr.ah_attr.grh.hop_limit = 9;
	assert_ok(ibv_modify_qp(end->qp, &attr, mask));
	end_step(end, IBV_QPS_RTS);
	if (end->ah) {
		assert_ok(ibv_destroy_ah(end->ah));
		end->ah = ibv_create_ah(device()->pd, &attr.ah_attr);
	}
	post(end, IBV_WR_SEND, 1, 0, 8);
	assert_true(readable_within(friend.listener, PATIENCE_MS));
	assert_ok(recvmsg(friend.listener, &message, 0));
	assert_int_equal(*CMSG_DATA((struct cmsghdr *)control), 9);
	assert_int_equal(*CMSG_DATA(CMSG_NXTHDR(&message, (void *)control)),
			 0x6a);
}

static void bad_packets_are_counted_and_dropped(void)
{
	uint8_t bytes[2 * sizeof(struct packet)];
	struct packet packet;
	uint64_t sent = 0;
	size_t size;

	connect_to_friend(0);
	packet = write_of(0);
	size = stranger_encode(&friend, &packet, bytes);
	for (size_t i = 0; i < size; i++, sent++)
		stranger_send_bytes(&friend, bytes, i);
	/* Routers may change byte 4. */
	for (size_t i = 0; i < size; i++) {
		bytes[i] ^= 0x10;
		if (i != 4 && ++sent)
			stranger_send_bytes(&friend, bytes, size);
		bytes[i] ^= 0x10;
	}
	packet.size = sizeof(packet.body);
	stranger_send(&friend, &packet);
	WAIT_UNTIL(counter("counters/port_rcv_errors") == sent + 1);
	expect_only_the_friend_to_write();
}

/* These have the right ICRC, address, QP and PSN, and random headers. */
static void nonsense_touches_no_memory(void)
{
	uint64_t seed = 1;

	connect_to_friend(0);
	for (unsigned int i = 0; i < 2000; i++) {
		struct packet packet = packet_at(next_random(&seed) % 24, 0);
		static const size_t sizes[] = { 0, 4, 12, 16, 28, MTU, 4096 };

		packet.size = sizes[next_random(&seed) % ARRAY_SIZE(sizes)] +
			      next_random(&seed) % 2 * RETH_SIZE;
		fill(packet.body, packet.size, i);
		stranger_send(&friend, &packet);
		WAIT_UNTIL(counter("counters/port_rcv_packets") > i);
		end_move(end, IBV_QPS_RESET);
		end_connect(end, &end->remote);
	}
	expect_blank(end->bytes, options.size);
}

#define MAD_HEADER_SIZE 24
#define CM_REQ 0x10
#define CM_REP 0x13
#define CM_DREQ 0x15
#define CM_DREP 0x16
#define LISTENING 7001
#define CLOSED 7002

static struct packet cm_message(uint16_t attribute, uint32_t id)
{
	struct packet packet = datagram_to(1, 0x80010000, 1);
	uint8_t *mad = packet.body + DETH_SIZE;

	packet.size += 256;
	put(mad, 4, 0x01070203);
	put(mad + 8, 8, id);
	put(mad + 16, 2, attribute);
	put(mad + MAD_HEADER_SIZE, 4, id);
	return packet;
}

static void request_connection(uint32_t id, uint16_t port)
{
	struct packet packet = cm_message(CM_REQ, id);
	uint8_t *req = packet.body + DETH_SIZE + MAD_HEADER_SIZE;

	put(req + 8, 8, 0x01060000 + port);
	put(req + 16, 8, 0x1234);
	put(req + 32, 3, id);
	/* Timeouts of 4 s, retries, the P_Key, an MTU of 1024, and no LIDs. */
	put(req + 43, 1, 20 << 3);
	put(req + 47, 5, 0xa7ffff37f0);
	put(req + 52, 4, UINT32_MAX);
	memcpy(req + 56, &friend.gid, 16);
	memcpy(req + 72, &device()->gid, 16);
	put(req + 93, 3, 0x400098);
	put(req + 141, 3, 0x40c000);
	put(req + 156, 4, friend.address);
	memcpy(req + 172, device()->gid.raw + 12, 4);
	stranger_send(&friend, &packet);
}

/* Returns the sender's communication ID. Others' answers are passed over. */
static uint32_t expect_cm_answer(uint16_t attribute, uint32_t id)
{
	struct packet packet;
	uint8_t *mad = packet.body + DETH_SIZE;

	do
		packet = stranger_expect(&friend, UD_SEND_ONLY, -1);
	while (get(mad + MAD_HEADER_SIZE + 4, 4) != id);
	assert_int_equal(packet.qpn, 1);
	assert_int_equal(get(packet.body, 8), 0x8001000000000001);
	assert_int_equal(get(mad + 16, 2), attribute);
	return get(mad + MAD_HEADER_SIZE, 4);
}

static struct rdma_cm_id *start_listening(void)
{
	struct sockaddr_in any = { AF_INET, htons(LISTENING) };
	struct rdma_cm_id *listener;

	friend = stranger_open(FRIEND);
	assert_ok(rdma_create_id(rdma_create_event_channel(), &listener, NULL,
				 RDMA_PS_TCP));
	assert_ok(rdma_bind_addr(listener, (struct sockaddr *)&any));
	assert_ok(rdma_listen(listener, 8));
	return listener;
}

static size_t daemon_memory(void)
{
	return KIB *
	       strtoul(shell("awk '/^RssAnon/ { print $2 }' /proc/$("
			     "softhca status --json | jq .daemon_pid)/status"),
		       NULL, 10);
}

static void a_flood_of_requests_takes_bounded_memory(void)
{
	const uint32_t batch = 32, total = 1000 * batch;
	size_t before;

	start_listening();
	before = daemon_memory();
	for (uint32_t id = 1; id <= total; id++) {
		struct packet stray = cm_message(CM_DREQ, id);

		if (id % batch) {
			request_connection(id, id % 2 ? LISTENING : CLOSED);
			continue;
		}
		/* Its answer shows that the batch has been dealt with. */
		stranger_send(&friend, &stray);
		expect_cm_answer(CM_DREP, id);
	}
	assert_in_range(daemon_memory(), 1, before + MIB);
}

/* Counting, even from a random start, would make most of the steps equal. */
static void expect_scattered(const uint32_t *numbers, size_t count)
{
	size_t repeats = 0;

	for (size_t i = 2; i < count; i++)
		repeats += numbers[i] - numbers[i - 1] ==
			   numbers[i - 1] - numbers[i - 2];
	assert_in_range(repeats, 0, count / 4);
}

static void keys_and_ids_do_not_count_up(void)
{
	struct rdma_cm_id *listener = start_listening();
	uint32_t indexes[16], tags[16], ids[16];

	for (uint32_t i = 0; i < ARRAY_SIZE(ids); i++) {
		uint32_t key = buffer_create(8, FULL_ACCESS)->mr->rkey;
		struct rdma_cm_event *event;

		indexes[i] = key >> 8;
		tags[i] = key & 0xff;
		request_connection(i + 1, LISTENING);
		assert_ok(rdma_get_cm_event(listener->channel, &event));
		assert_ok(rdma_accept(event->id, &(struct rdma_conn_param){
							 .qp_num = i + 2 }));
		ids[i] = expect_cm_answer(CM_REP, i + 1);
	}
	expect_scattered(indexes, ARRAY_SIZE(indexes));
	expect_scattered(tags, ARRAY_SIZE(tags));
	expect_scattered(ids, ARRAY_SIZE(ids));
}

static void sleep_with_a_qp(struct peer *parent)
{
	struct end *own = end_create();

	tell(parent, &own->local, sizeof(own->local));
	meet(parent);
}

static void qp_numbers_do_not_count_up(void)
{
	uint32_t high[16], low[16];

	for (size_t i = 0; i < ARRAY_SIZE(high); i++) {
		struct peer peer = peer_start(SAME_HOST, sleep_with_a_qp);
		struct address address;

		hear(&peer, &address, sizeof(address));
		high[i] = address.qpn >> 8;
		low[i] = address.qpn & 0xff;
		meet(&peer);
		peer_finish(&peer);
	}
	expect_scattered(high, ARRAY_SIZE(high));
	expect_scattered(low, ARRAY_SIZE(low));
}

static void a_stopped_process_holds_up_nobody(void)
{
	struct peer stopped = peer_start(SAME_HOST, sleep_with_a_qp);
	struct packet packet = { SEND_FIRST, .size = 4096 };
	struct address address;

	hear(&stopped, &address, sizeof(address));
	connect_to_friend(0);
	peer_stop(&stopped);
	packet.qpn = address.qpn;
	for (unsigned int i = 0; i < 400; i++) {
		stranger_send(&friend, &packet);
		WAIT_UNTIL(counter("counters/port_rcv_packets") > i);
	}
	expect_only_the_friend_to_write();
	peer_kill(&stopped);
}

const struct test_case cases[] = {
	CASE(gaps_and_duplicates_are_answered, ROCE_ONLY),
	CASE(a_repeated_atomic_acts_once, ROCE_ONLY),
	CASE(the_window_grows_and_shrinks, ROCE_ONLY),
	CASE(a_silence_draws_probes, ROCE_ONLY),
	CASE(a_long_read_goes_in_pieces, ROCE_ONLY),
	CASE(only_the_peer_is_heard, ROCE_ONLY),
	CASE(datagrams_stay_in_the_subnet, ROCE_ONLY | UD),
	CASE(the_traffic_class_and_hop_limit_are_sent,
	     ROCE_ONLY | ANY_TRANSPORT),
	CASE(bad_packets_are_counted_and_dropped, ROCE_ONLY),
	CASE(nonsense_touches_no_memory, ROCE_ONLY),
	/* A sanitizer keeps what has been freed. */
	CASE(a_flood_of_requests_takes_bounded_memory,
	     ROCE_ONLY | DEFAULT_VARIANT_ONLY),
	CASE(keys_and_ids_do_not_count_up, ROCE_ONLY),
	CASE(qp_numbers_do_not_count_up, ROCE_ONLY),
	CASE(a_stopped_process_holds_up_nobody, ROCE_ONLY),
	END_OF_CASES,
};
