/*
 * Control verbs and shortages that meet work in flight. The windows are short,
 * so most cases take many rounds.
 *
 * cases: listed
 * fabric: private
 */
#include "harness.h"

#include <sys/resource.h>

#define ROUNDS 50

/* The adapter's thread leaves the rings to a program that has just polled. */
static void poll_for_a_while(const struct end *end)
{
	struct ibv_wc wc;

	for (double start = now_ms(); now_ms() - start < 10;)
		assert_int_equal(ibv_poll_cq(end->recv_cq, 1, &wc), 0);
}

static void create_polled_pair(struct end **a, struct end **b)
{
	create_pair(a, b);
	exchange(*a, *b, 100);
	exchange(*b, *a, 100);
	poll_for_a_while(*a);
}

static void reconnect(struct end *a, struct end *b)
{
	end_move(a, IBV_QPS_RESET);
	end_move(b, IBV_QPS_RESET);
	connect_pair(a, b);
}

static void reset_forgets_old_messages(void)
{
	struct end *a, *b;

	create_polled_pair(&a, &b);
	for (int round = 0; round < ROUNDS; round++) {
		note("round %d", round);
		/* So that the old message and the new have the same PSN. */
		reconnect(a, b);
		post_receive(b, 1, 0, 100);
		post(a, IBV_WR_SEND, 1, 0, 100);
		reconnect(a, b);
		exchange(a, b, 100);
	}
}

static void delivered_send_is_not_flushed(void)
{
	struct end *a, *b;

	create_polled_pair(&a, &b);
	for (int round = 0; round < ROUNDS; round++) {
		note("round %d", round);
		post_receive(b, 1, 0, 100);
		post(a, IBV_WR_SEND, 1, 0, 100);
		expect_received(b, 1, 100);
		end_move(a, IBV_QPS_ERR);
		expect_done(a, 1);
		reconnect(a, b);
	}
}

static void delivered_send_outlives_its_region(void)
{
	struct end *a, *b;

	create_polled_pair(&a, &b);
	for (int round = 0; round < ROUNDS; round++) {
		note("round %d", round);
		post_receive(b, 1, 0, options.size);
		post(a, IBV_WR_SEND, 1, 0, options.size);
		expect_received(b, 1, options.size);
		buffer_register(a->buffer, device()->pd, FULL_ACCESS);
		expect_done(a, 1);
	}
}

static void write_until_told(struct peer *parent)
{
	struct end *end = connect_to(parent);

	memset(end->bytes, 1, options.size);
	while (!readable_within(parent->socket, 0)) {
		post(end, IBV_WR_RDMA_WRITE, 1, 0, options.size);
		expect_done(end, 1);
	}
	meet(parent);
	meet(parent);
}

static void modify_with_the_writer_stopped(void)
{
	struct peer peer;
	struct end *end;

	peer = peer_start(OTHER_HOST, write_until_told);
	end = connect_to(&peer);
	for (int round = 0; round < ROUNDS; round++) {
		volatile uint8_t *first = end->bytes;

		note("round %d", round);
		*first = BLANK;
		WAIT_UNTIL(*first != BLANK);
		peer_stop(&peer);
		end_move(end, IBV_QPS_RTS);
		peer_continue(&peer);
	}
	meet(&peer);
	meet(&peer);
	peer_finish(&peer);
}

#define LOANS 2000

static void receive_loans(struct peer *parent)
{
	struct end *end = connect_to(parent);

	for (int i = 0; i < LOANS; i++) {
		post_receive(end, i, 0, options.size);
		expect_received(end, i, options.size);
	}
	meet(parent);
}

static void modify_loses_no_send(void)
{
	struct peer peer;
	struct end *end;

	options.retry_count = 0;
	options.rnr_timer = 1;
	peer = peer_start(OTHER_HOST, receive_loans);
	end = connect_to(&peer);
	for (int i = 0; i < LOANS; i++) {
		post(end, IBV_WR_SEND, i, 0, options.size);
		for (int j = 0; j < 8; j++)
			end_move(end, IBV_QPS_RTS);
		expect_done(end, i);
	}
	meet(&peer);
	peer_finish(&peer);
}

static void send_at_first_contact(struct peer *parent)
{
	struct end *end = connect_to(parent);
	struct ibv_wc wc;

	meet(parent);
	post(end, IBV_WR_SEND, 1, 0, 100);
	meet(parent);
	wc = next_completion(end->send_cq);
	assert_true(wc.status == IBV_WC_SUCCESS ||
		    wc.status == IBV_WC_RETRY_EXC_ERR);
	meet(parent);
}

static void first_contact_without_descriptors(void)
{
	struct peer peer = peer_start(OTHER_HOST, send_at_first_contact);
	struct end *end = connect_to(&peer);
	struct rlimit usual, none;
	struct ibv_wc wc;

	post_receive(end, 1, 0, 100);
	assert_ok(getrlimit(RLIMIT_NOFILE, &usual));
	none = (struct rlimit){ STDERR_FILENO + 1, usual.rlim_max };
	assert_ok(setrlimit(RLIMIT_NOFILE, &none));
	meet(&peer);
	meet(&peer);
	for (int i = 0; i < QUIET_MS; i++) {
		assert_true(ibv_poll_cq(end->recv_cq, 1, &wc) >= 0);
		sleep_ms(1);
	}
	assert_ok(setrlimit(RLIMIT_NOFILE, &usual));
	meet(&peer);
	peer_finish(&peer);
}

/* One datagram more than there are receives. */
static void flood(struct peer *parent)
{
	struct end *datagrams;

	connect_to(parent);
	form.type = IBV_QPT_UD;
	datagrams = connect_to(parent);
	meet(parent);
	for (uint32_t i = 0; i <= options.cap.max_recv_wr; i++) {
		post(datagrams, IBV_WR_SEND, i, 0, 8);
		expect_done(datagrams, i);
	}
	meet(parent);
	meet(parent);
}

/* The response comes behind a datagram that finds no receive. */
static void datagrams_fail_no_atomic(void)
{
	struct end *end, *datagrams;
	struct peer peer;

	options.timeout = 12;
	peer = peer_start(OTHER_HOST, flood);
	end = connect_to(&peer);
	form.type = IBV_QPT_UD;
	datagrams = connect_to(&peer);
	for (uint32_t i = 0; i < options.cap.max_recv_wr; i++)
		post_receive(datagrams, i, 0, 8);
	meet(&peer);
	meet(&peer);
	post(end, IBV_WR_ATOMIC_FETCH_AND_ADD, 1, 0, 8);
	expect_done(end, 1);
	meet(&peer);
	peer_finish(&peer);
}

/* Ask for the most inline data that a QP can have, and send that much. */
static void largest_inline_send(void)
{
	struct ibv_qp_init_attr attr = { .cap = options.cap,
					 .qp_type = form.type };
	struct request request;
	struct end *a, *b;
	struct ibv_qp *qp;
	size_t length;

	attr.send_cq = attr.recv_cq = end_create()->send_cq;
	attr.cap.max_inline_data = KIB;
	while (!(qp = ibv_create_qp(device()->pd, &attr)))
		assert_true(--attr.cap.max_inline_data);
	assert_ok(ibv_destroy_qp(qp));
	length = options.cap.max_inline_data = attr.cap.max_inline_data;
	note("%zu bytes", length);
	create_pair(&a, &b);
	fill(a->bytes, length, 1);
	post_receive(b, 1, 0, length);
	request_init(&request, a, IBV_WR_SEND, 1, 0, length);
	request.wr.send_flags |= IBV_SEND_INLINE;
	post_request(a, &request);
	expect_done(a, 1);
	expect_received(b, 1, length);
	expect_payload(b->bytes, length, 1);
}

static void wait_to_be_killed(struct peer *parent)
{
	connect_to(parent);
	meet(parent);
}

static void empty_write_to_the_dead(void)
{
	be_impatient();
	for (int round = 0; round < ROUNDS; round++) {
		struct peer peer = peer_start(SAME_HOST, wait_to_be_killed);
		struct end *end = connect_to(&peer);

		note("round %d", round);
		post(end, IBV_WR_RDMA_WRITE, 1, 0, 0);
		expect_done(end, 1);
		peer_kill(&peer);
		post(end, IBV_WR_RDMA_WRITE, 2, 0, 0);
		expect_completion(end->send_cq, 2, IBV_WC_RETRY_EXC_ERR);
	}
}

static void new_qp_on_an_overrun_cq(void)
{
	struct end *a, *b;

	options.recv_cq = ibv_create_cq(device()->context, 1, NULL, NULL, 0);
	create_pair(&a, &b);
	for (int i = 0; i < 3; i++) {
		post_receive(b, i, 0, 8);
		post(a, IBV_WR_SEND, i, 0, 8);
	}
	WAIT_UNTIL(end_state(b) == IBV_QPS_ERR);
	create_pair(&a, &b);
	post_receive(b, 1, 0, 8);
	post(a, IBV_WR_SEND, 1, 0, 8);
	WAIT_UNTIL(end_state(b) == IBV_QPS_ERR);
}

const struct test_case cases[] = {
	CASE(reset_forgets_old_messages, ANY_TRANSPORT),
	CASE(delivered_send_is_not_flushed, 0),
	CASE(delivered_send_outlives_its_region, 0),
	CASE(modify_with_the_writer_stopped, IB_ONLY),
	CASE(modify_loses_no_send, IB_ONLY),
	CASE(first_contact_without_descriptors, IB_ONLY),
	CASE(datagrams_fail_no_atomic, IB_ONLY),
	CASE(largest_inline_send, ANY_TRANSPORT),
	CASE(empty_write_to_the_dead, IB_ONLY),
	CASE(new_qp_on_an_overrun_cq, IB_ONLY),
	END_OF_CASES,
};
