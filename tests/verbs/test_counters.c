/*
 * The counters in sysfs move by what real packets would carry.
 *
 * cases: listed
 * fabric: private
 */
#include "harness.h"

#define MESSAGES 10
#define BTH 12
#define DETH 8
#define RETH 16
#define AETH 4
#define ATOMIC_ETH 28
#define IMMEDIATE 4
#define ICRC 4

struct flow {
	/* For one message. Bytes are those between the BTH and the ICRC. */
	uint64_t packets, bytes;
};

/* The path MTU is 1024, and payloads are padded to 4 bytes. */
static const struct traffic {
	struct row row;
	enum ibv_wr_opcode opcode;
	size_t length;
	struct flow out;
	/* With no packets here, RC has acknowledgements, which may coalesce. */
	struct flow back;
	const char *responder_counter;
} traffics[] = {
	{ { "empty", RC | UC }, IBV_WR_SEND, 0, { 1, 0 }, { 0, 0 }, NULL },
	{ { "datagram", UD },
	  IBV_WR_SEND,
	  101,
	  { 1, DETH + 104 },
	  { 0, 0 },
	  NULL },
	{ { "send", RC | UC },
	  IBV_WR_SEND_WITH_IMM,
	  50001,
	  { 49, 50004 + IMMEDIATE },
	  { 0, 0 },
	  NULL },
	{ { "small_write", RC | UC },
	  IBV_WR_RDMA_WRITE,
	  8,
	  { 1, RETH + 8 },
	  { 0, 0 },
	  "hw_counters/rx_write_requests" },
	{ { "write", RC },
	  IBV_WR_RDMA_WRITE,
	  50000,
	  { 49, RETH + 50000 },
	  { 0, 0 },
	  "hw_counters/rx_write_requests" },
	{ { "read", RC },
	  IBV_WR_RDMA_READ,
	  50000,
	  { 1, RETH },
	  { 49, 2 * AETH + 50000 },
	  "hw_counters/rx_read_requests" },
	{ { "atomic", RC },
	  IBV_WR_ATOMIC_FETCH_AND_ADD,
	  8,
	  { 1, ATOMIC_ETH },
	  { 1, AETH + 8 },
	  "hw_counters/rx_atomic_requests" },
};

static uint64_t port_counter(const char *direction, const char *unit)
{
	char name[64];

	snprintf(name, sizeof(name), "counters/port_%s_%s", direction, unit);
	return counter(name);
}

/*
 * Data is in 4-byte words. InfiniBand adds an LRH. RoCE adds Ethernet, IPv4 and
 * UDP headers and an FCS.
 */
static void expect_flow(const char *direction, struct flow flow)
{
	uint64_t packets = MESSAGES * flow.packets;
	uint64_t bytes = MESSAGES * flow.bytes + packets * (BTH + ICRC);

	WAIT_UNTIL(port_counter(direction, "packets") >= packets);
	sleep_ms(QUIET_MS);
	note("port_%s_*", direction);
	assert_int_equal(port_counter(direction, "packets"), packets);
	assert_int_equal(port_counter(direction, "data"),
			 (bytes + packets * (form.roce ? 46 : 8)) / 4);
}

static void expect_both_flows(const char *out, const char *back)
{
	const struct traffic *traffic = form.row;

	expect_flow(out, traffic->out);
	if (traffic->back.packets || form.type != IBV_QPT_RC) {
		expect_flow(back, traffic->back);
		return;
	}
	WAIT_UNTIL(port_counter(back, "packets"));
	assert_true(port_counter(back, "packets") <=
		    MESSAGES * traffic->out.packets);
}

static void count_arrivals(struct peer *parent)
{
	const struct traffic *traffic = form.row;
	struct end *end = connect_to(parent);

	for (int id = 0; id < MESSAGES; id++)
		post_receive(end, id, 0, options.size);
	meet(parent);
	meet(parent);
	expect_both_flows("rcv", "xmit");
	if (traffic->responder_counter)
		WAIT_UNTIL(counter(traffic->responder_counter) == MESSAGES);
	meet(parent);
}

static void traffic(void)
{
	const struct traffic *traffic = form.row;
	struct peer peer = peer_start(OTHER_HOST, count_arrivals);
	struct end *end = connect_to(&peer);

	meet(&peer);
	for (int id = 0; id < MESSAGES; id++) {
		post(end, traffic->opcode, id, 0, traffic->length);
		expect_done(end, id);
	}
	meet(&peer);
	expect_both_flows("xmit", "rcv");
	assert_int_equal(counter("counters/unicast_xmit_packets"),
			 port_counter("xmit", "packets"));
	assert_int_equal(counter("counters/multicast_xmit_packets"), 0);
	meet(&peer);
	peer_finish(&peer);
}

static void errors(void)
{
	static const struct {
		enum ibv_wr_opcode opcode;
		size_t remote_offset;
		const char *counters[2];
	} rows[] = {
		{ IBV_WR_RDMA_WRITE,
		  GIB,
		  { "hw_counters/req_remote_access_errors",
		    "hw_counters/resp_remote_access_errors" } },
		{ IBV_WR_ATOMIC_FETCH_AND_ADD,
		  1,
		  { "hw_counters/req_remote_invalid_request", NULL } },
		{ IBV_WR_SEND,
		  0,
		  { "hw_counters/rnr_nak_retry_err",
		    "hw_counters/out_of_buffer" } },
	};
	struct end *a, *b;

	options.rnr_retry = 0;
	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		create_pair(&a, &b);
		a->remote.memory += rows[i].remote_offset;
		post(a, rows[i].opcode, 1, 0, 8);
		assert_int_not_equal(next_completion(a->send_cq).status,
				     IBV_WC_SUCCESS);
		note("row %zu", i);
		WAIT_UNTIL(counter("hw_counters/req_cqe_error") == i + 1);
		for (int j = 0; j < 2 && rows[i].counters[j]; j++)
			WAIT_UNTIL(counter(rows[i].counters[j]) == 1);
	}
}

const struct test_case cases[] = {
	TABLE(traffic, 0, traffics),
	CASE(errors, 0),
	END_OF_CASES,
};
