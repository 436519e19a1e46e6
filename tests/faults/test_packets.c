/*
 * What each packet fault and selector does, and which counters move.
 *
 * cases: listed
 * fabric: private
 * variants: default sanitize
 */
#include "rules.h"

/* Of the harness's QPs. */
#define MTU KIB
#define DATAGRAMS 48

static uint64_t hardware(const char *name)
{
	char path[64];

	sprintf(path, "hw_counters/%s", name);
	return counter(path);
}

/* Both QPs are on one port, so it has the counters of both. */
static const struct recovery {
	struct row row;
	const char *fault;
	enum ibv_wr_opcode opcode;
	struct {
		int out_of_sequence, packet_seq_err, implied_nak_seq_err;
		int local_ack_timeout_err, duplicate_request, rcv_errors;
	} counts;
} recoveries[] = {
	{ { "middle" }, "drop --after 2", IBV_WR_SEND, { 1, 1 } },
	{ { "last" }, "drop --after 7", IBV_WR_RDMA_WRITE, { 0, 0, 0, 1, 1 } },
	{ { "ack" }, "drop --opcode ack", IBV_WR_SEND, { 0, 0, 0, 1, 1 } },
	{ { "read" }, "drop --opcode read", IBV_WR_RDMA_READ, { 0, 0, 0, 1 } },
	{ { "response" },
	  "drop --opcode read_response --after 3",
	  IBV_WR_RDMA_READ,
	  { 0, 0, 1, 0, 1 } },
	{ { "atomic_response" },
	  "drop --opcode atomic_response",
	  IBV_WR_ATOMIC_FETCH_AND_ADD,
	  { 0, 0, 0, 1, 1 } },
	{ { "corrupt" },
	  "corrupt --after 2",
	  IBV_WR_SEND,
	  { 1, 1, 0, 0, 0, 1 } },
	{ { "duplicate" },
	  "duplicate --opcode atomic",
	  IBV_WR_ATOMIC_FETCH_AND_ADD,
	  { 0, 0, 0, 0, 1 } },
};

static void one_packet(void)
{
	const struct recovery *row = form.row;
	size_t length = is_atomic(row->opcode) ? 8 : 8 * MTU;
	bool reads = row->opcode == IBV_WR_RDMA_READ;
	struct end *a, *b;

	options.timeout = 13;
	create_pair(&a, &b);
	add_fault("%s --count 1", row->fault);
	fill((reads ? b : a)->bytes, length, 1);
	if (is_atomic(row->opcode))
		memset(b->bytes, 0, length);
	post_receive(b, 1, 0, length);
	post(a, row->opcode, 1, 0, length);
	expect_done(a, 1);
	if (is_send(row->opcode))
		expect_received(b, 1, length);
	if (is_atomic(row->opcode))
		expect_same(b->bytes, (uint8_t *)&(uint64_t){ 1 }, length);
	else
		expect_payload((reads ? a : b)->bytes, length, 1);
	expect_no_completion(b->recv_cq);
	assert_int_equal(fault_hits(), 1);
#define EXPECT(name) assert_int_equal(hardware(#name), row->counts.name)
	EXPECT(out_of_sequence);
	EXPECT(packet_seq_err);
	EXPECT(implied_nak_seq_err);
	EXPECT(local_ack_timeout_err);
	EXPECT(duplicate_request);
	assert_int_equal(counter("counters/port_rcv_errors"),
			 row->counts.rcv_errors);
}

static void roce_counts_its_own(void)
{
	struct end *a, *b;

	create_pair(&a, &b);
	add_fault("corrupt --count 1");
	exchange(a, b, 8);
	assert_int_equal(hardware("rx_icrc_encapsulated"), 1);
	assert_int_equal(hardware("roce_adp_retrans"), 1);
}

/* The QP's timeout is over an hour. */
static void a_lost_retransmission_does_not_stall(void)
{
	struct end *a, *b;

	options.timeout = 30;
	create_pair(&a, &b);
	add_fault("drop --opcode send --count 1");
	add_fault("drop --opcode send --count 1 --after 4");
	exchange(a, b, 4 * MTU);
	assert_int_equal(hardware("packet_seq_err"), 1);
	assert_int_equal(hardware("local_ack_timeout_err"), 1);
}

static void selectors_spare_the_rest(void)
{
	struct end *a, *b, *c, *d;

	be_impatient();
	create_pair(&a, &b);
	create_pair(&c, &d);
	add_fault("drop --qp %#x --opcode write,read", b->qp->qp_num);
	add_fault("drop --port %s/1", form.roce ? "mlx5_0" : "mlx5_1");
	exchange(a, b, 8);
	post(c, IBV_WR_RDMA_WRITE, 1, 0, 8);
	expect_done(c, 1);
	assert_int_equal(fault_hits(), 0);
	post(a, IBV_WR_RDMA_WRITE, 2, 0, 8);
	expect_failure(a->send_cq, 2, IBV_WC_RETRY_EXC_ERR,
		       VENDOR_RETRY_EXCEEDED);
	assert_int_equal(fault_hits(), options.retry_count + 1);
	clear_faults();
	add_fault("drop --port %s/1", form.roce ? "mlx5_1" : "mlx5_0");
	post(c, IBV_WR_RDMA_WRITE, 3, 0, 8);
	expect_completion(c->send_cq, 3, IBV_WC_RETRY_EXC_ERR);
}

/* Send `count` datagrams at once, and spell the order in which they arrive. */
static const char *arrivals(struct end *a, struct end *b, int count)
{
	static char order[2 * DATAGRAMS + 1];
	struct request requests[DATAGRAMS];
	struct ibv_wc wc;
	int arrived = 0;

	for (int id = 0; id < count; id++) {
		request_init(&requests[id], a, IBV_WR_SEND_WITH_IMM, id, 0, 8);
		if (id)
			requests[id - 1].wr.next = &requests[id].wr;
	}
	post_request(a, requests);
	for (int id = 0; id < count; id++)
		expect_done(a, id);
	/* Clearing lets go of all that a rule holds. */
	clear_faults();
	post(a, IBV_WR_SEND, count, 0, 8);
	expect_done(a, count);
	for (;;) {
		wc = next_completion(b->recv_cq);
		post_receive(b, 0, 0, 8);
		if (!(wc.wc_flags & IBV_WC_WITH_IMM))
			break;
		order[arrived++] = (char)('0' + be32toh(wc.imm_data) -
					  be32toh(immediate_for(0)));
	}
	order[arrived] = '\0';
	return order;
}

static void create_receiving_pair(struct end **a, struct end **b)
{
	create_pair(a, b);
	for (int i = 0; i <= DATAGRAMS; i++)
		post_receive(*b, 0, 0, 8);
}

static void datagrams_show_the_fault(void)
{
	static const char *const rows[][2] = {
		{ "drop --after 1 --count 2", "0345" },
		{ "corrupt --after 5", "01234" },
		{ "duplicate --after 2 --count 2", "01223345" },
		{ "reorder --count 1", "102345" },
		{ "reorder 3 --after 1 --count 1", "023415" },
		{ "delay 30s --after 1 --count 1", "012345" },
	};
	struct end *a, *b;

	create_receiving_pair(&a, &b);
	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		add_fault("%s", rows[i][0]);
		assert_string_equal(arrivals(a, b, 6), rows[i][1]);
	}
}

static void a_seed_repeats(void)
{
	char first[DATAGRAMS + 1];
	struct end *a, *b;

	create_receiving_pair(&a, &b);
	add_fault("drop --probability 0.5 --seed 42");
	snprintf(first, sizeof(first), "%.*s", DATAGRAMS,
		 arrivals(a, b, DATAGRAMS));
	assert_in_range(strlen(first), DATAGRAMS / 4, 3 * DATAGRAMS / 4);
	add_fault("drop --probability 0.5 --seed 43");
	assert_string_not_equal(arrivals(a, b, DATAGRAMS), first);
	add_fault("drop --probability 0.5 --seed 42");
	assert_string_equal(arrivals(a, b, DATAGRAMS), first);
}

static void delay_holds_both_ways(void)
{
	struct end *a, *b;
	double start;

	options.timeout = 20;
	create_pair(&a, &b);
	add_fault("delay 20ms");
	start = now_ms();
	exchange(a, b, 8);
	assert_true(now_ms() - start >= 40);
	assert_int_equal(fault_hits(), 2);
}

/* It takes far longer than all the QP's retries would. */
static void a_rate_is_not_a_loss(void)
{
	struct end *a, *b;
	double start;

	options.timeout = 10;
	options.retry_count = 2;
	create_pair(&a, &b);
	add_fault("rate 4mbit --opcode send");
	start = now_ms();
	exchange(a, b, 50000);
	assert_true(now_ms() - start >= 100);
	assert_int_equal(hardware("local_ack_timeout_err"), 0);
}

static void receive_and_leave(struct peer *parent)
{
	struct end *end = connect_to(parent);

	post_receive(end, 1, 0, 8);
	expect_received(end, 1, 8);
}

static void a_held_ack_outlives_its_sender(void)
{
	struct peer peer = peer_start(OTHER_HOST, receive_and_leave);
	struct end *end = connect_to(&peer);

	add_fault("delay 30s --opcode ack");
	post(end, IBV_WR_SEND, 1, 0, 8);
	expect_done(end, 1);
	peer_finish(&peer);
}

const struct test_case cases[] = {
	TABLE(one_packet, IB_ONLY, recoveries),
	CASE(roce_counts_its_own, ROCE_ONLY),
	CASE(a_lost_retransmission_does_not_stall, IB_ONLY),
	CASE(selectors_spare_the_rest, IB_ONLY),
	CASE(datagrams_show_the_fault, UD),
	CASE(a_seed_repeats, UD | IB_ONLY),
	CASE(delay_holds_both_ways, IB_ONLY),
	CASE(a_rate_is_not_a_loss, IB_ONLY),
	CASE(a_held_ack_outlives_its_sender, IB_ONLY),
	END_OF_CASES,
};
