/*
 * `softhca top` counts each message and each trouble once, at the right end.
 *
 * cases: listed
 * fabric: private
 */
#include "query.h"

#define TOP "softhca top --interval 0.01"
#define MESSAGES 5
#define TRAFFIC                                                                \
	"[.sent_messages, .sent_bytes, .received_messages, .received_bytes]"
#define TROUBLES "[.state, .errors, .retries, .drops, .cause]"

static const char *qp_with(uint32_t number, const char *filter)
{
	return query(TOP " --json",
		     text(".qps[] | select(.qp == %u) | %s", number, filter));
}

/* Sent and received follow the payload, so a READ's requester receives. */
static const struct transfer {
	struct row row;
	enum ibv_wr_opcode opcode;
	size_t length;
} transfers[] = {
	{ { "send", RC | UD }, IBV_WR_SEND, 101 },
	{ { "large_send", UC }, IBV_WR_SEND, 50001 },
	{ { "write", RC }, IBV_WR_RDMA_WRITE, 50001 },
	{ { "read", RC }, IBV_WR_RDMA_READ, 50001 },
	{ { "atomic", RC }, IBV_WR_ATOMIC_FETCH_AND_ADD, 8 },
};

static void serve(struct peer *parent)
{
	const struct transfer *transfer = form.row;
	struct end *end = connect_to(parent);
	int receives = takes_receive(transfer->opcode) ? MESSAGES : 0;

	for (int i = 0; i < receives; i++)
		post_receive(end, i, 0, transfer->length);
	meet(parent);
	for (int i = 0; i < receives; i++)
		expect_received(end, i, transfer->length);
	meet(parent);
	meet(parent);
}

static void traffic(void)
{
	const struct transfer *transfer = form.row;
	bool reads = transfer->opcode == IBV_WR_RDMA_READ;
	struct peer peer = peer_start(OTHER_HOST, serve);
	struct end *end = connect_to(&peer);
	char ways[2][64];

	snprintf(ways[reads], sizeof(ways[0]), "[%d,%zu,0,0]", MESSAGES,
		 MESSAGES * transfer->length);
	snprintf(ways[!reads], sizeof(ways[0]), "[0,0,%d,%zu]", MESSAGES,
		 MESSAGES * transfer->length);
	meet(&peer);
	for (int i = 0; i < MESSAGES; i++) {
		post(end, transfer->opcode, i, 0, transfer->length);
		expect_done(end, i);
	}
	meet(&peer);
	assert_string_equal(qp_with(end->local.qpn, TRAFFIC), ways[0]);
	assert_string_equal(qp_with(end->remote.qpn, TRAFFIC), ways[1]);
	meet(&peer);
	peer_finish(&peer);
}

static void wait_connected(struct peer *parent)
{
	connect_to(parent);
	meet(parent);
}

static void owners_and_peers(void)
{
	struct peer peer = peer_start(OTHER_HOST, wait_connected);
	struct end *end = connect_to(&peer);

	peer_stop(&peer);
	assert_string_equal(
		qp_with(end->local.qpn,
			"[.port, .type, .peer, .peer_qp, .pid]"),
		text("[\"node0/mlx5_%d/1\",\"RC\",\"other/mlx5_%d/1\",%u,%d]",
		     form.roce, form.roce, end->remote.qpn, getpid()));
	assert_string_equal(
		query(text(TOP " --json --port other/mlx5_%d", form.roce),
		      "[.ports[].processes[], .qps[] | [.pid, .command]]"),
		text("[[%d,\"test_top\"],[%d,\"test_top\"]]", peer.pid,
		     peer.pid));
	peer_continue(&peer);
	meet(&peer);
	peer_finish(&peer);
}

static void flushes_are_not_errors(void)
{
	struct request request;
	struct end *a, *b;

	create_pair(&a, &b);
	post_receive(a, 3, 0, 8);
	request_init(&request, a, IBV_WR_RDMA_WRITE, 1, 0, 8);
	request_aim(&request, b->local.memory, b->local.rkey + 1);
	post_request(a, &request);
	expect_completion(a->send_cq, 1, IBV_WC_REM_ACCESS_ERR);
	post(a, IBV_WR_SEND, 2, 0, 8);
	expect_completion(a->send_cq, 2, IBV_WC_WR_FLUSH_ERR);
	expect_completion(a->recv_cq, 3, IBV_WC_WR_FLUSH_ERR);
	expect_event(IBV_EVENT_QP_ACCESS_ERR, b->qp);
	assert_string_equal(qp_with(a->local.qpn, TROUBLES),
			    "[\"ERR\",1,0,0,\"req_remote_access_errors\"]");
	assert_string_equal(qp_with(b->local.qpn, TROUBLES),
			    "[\"ERR\",1,0,0,\"resp_remote_access_errors\"]");
	assert_string_equal(query(TOP " --json", ".ports[0].errors"), "2");
}

static void retries_and_drops(void)
{
	struct end *a, *b;

	options.rnr_retry = 2;
	options.rnr_timer = 1;
	create_pair(&a, &b);
	post(a, IBV_WR_SEND, 1, 0, 8);
	expect_completion(a->send_cq, 1, IBV_WC_RNR_RETRY_EXC_ERR);
	assert_string_equal(qp_with(a->local.qpn, TROUBLES),
			    "[\"ERR\",1,3,0,\"rnr_nak_retry_err\"]");
	assert_string_equal(qp_with(b->local.qpn, TROUBLES),
			    "[\"RTS\",0,0,3,\"out_of_buffer\"]");
}

/* Whenever the messages fall, the rates over all reports add up to them. */
static void rates_add_up(void)
{
	FILE *top;
	struct end *a, *b;
	double sum = 0, sent = 0;

	create_pair(&a, &b);
	exchange(a, b, 1000);
	top = popen(
		text(TOP
		     " --json --count 0 | env -u LD_PRELOAD jq --unbuffered "
		     "-r '.seconds as $s | .qps[] | select(.qp == %u) | "
		     "\"\\(.sent_bytes) \\(.sent_bytes_per_second * $s)\"'",
		     a->local.qpn),
		"r");
	assert_non_null(top);
	for (int line = 0; sent < 1000 * (1 + MESSAGES); line++) {
		double rise;

		assert_int_equal(fscanf(top, "%lf %lf", &sent, &rise), 2);
		sum += rise;
		if (line < MESSAGES)
			exchange(a, b, 1000);
	}
	assert_float_equal(sum, 1000 * MESSAGES, 1);
	pclose(top);
}

static void flows_and_their_queues(void)
{
	struct queue *queue;

	wire_start();
	queue = queue_for(RULE(.specs = { TO_PORT(4000), TAG(7) }));
	for (int i = 0; i < MESSAGES; i++) {
		struct test_frame frame = WIRE(.outer.dest_port = 4000);

		expect_frame(queue, &frame);
	}
	assert_string_equal(
		query(TOP " --json",
		      ".flows | map([.hits, .action, .pid, .command])"),
		text("[[%d,\"queue %#x, tag 7\",%d,\"test_top\"]]", MESSAGES,
		     queue->number, getpid()));
	assert_string_equal(
		qp_with(queue->number, "[.type, .received_messages]"),
		text("[\"RAW\",%d]", MESSAGES));
	shell(TOP " | grep -E 'node0/mlx5_1/1 .* 5 .*test_top queue .* 4000'");
	finish();
}

/* A program's name is its own choice. */
static void names_stay_text(void)
{
	program_invocation_short_name = "\033[2J\xff\"caf\xc3\xa9\n";
	end_create();
	assert_string_equal(query(TOP " --json", ".qps[0].command"),
			    "?[2J?\"caf\xc3\xa9?");
	assert_non_null(strstr(shell("LC_ALL=C " TOP), " ?[2J?\"caf???\n"));
}

const struct test_case cases[] = {
	TABLE(traffic, IB_ONLY, transfers),
	CASE(owners_and_peers, RC | DEFAULT_VARIANT_ONLY),
	CASE(flushes_are_not_errors, RC | IB_ONLY),
	CASE(retries_and_drops, RC | IB_ONLY),
	CASE(rates_add_up, RC | IB_ONLY | DEFAULT_VARIANT_ONLY),
	CASE(flows_and_their_queues, ROCE_ONLY),
	CASE(names_stay_text, RC | IB_ONLY),
	END_OF_CASES,
};
