/*
 * Ordering, signalling, and counters that wrap.
 *
 * cases: listed
 * fabric: private
 */
#include "harness.h"

static void unsignalled(void)
{
	struct request request;
	struct end *a, *b;

	create_pair(&a, &b);
	for (int id = 0; id < 200; id++) {
		fill(a->bytes + id * 200, 100, id);
		post_receive(b, id, id * 200, 100);
		request_init(&request, a, IBV_WR_SEND, id, id * 200, 100);
		if (id % 20 != 19)
			request.wr.send_flags = 0;
		post_request(a, &request);
		if (id % 20 != 19)
			continue;
		expect_done(a, id);
		for (int done = id - 19; done <= id; done++) {
			expect_received(b, done, 100);
			expect_payload(b->bytes + done * 200, 100, done);
		}
	}
	expect_no_completion(a->send_cq);
}

static void signal_all(void)
{
	struct request request;
	struct end *a, *b;

	options.signal_all = true;
	create_pair(&a, &b);
	request_init(&request, a, IBV_WR_RDMA_WRITE, 1, 0, 8);
	request.wr.send_flags = 0;
	post_request(a, &request);
	expect_done(a, 1);
}

/* A slot is free only once a completion for it, or a later one, is polled. */
static void unsignalled_requests_fill_the_queue(void)
{
	struct request request;
	struct end *a, *b;
	uint32_t posted = 0;

	create_pair(&a, &b);
	request_init(&request, a, IBV_WR_RDMA_WRITE, 1, 0, 8);
	request.wr.send_flags = 0;
	while (!try_post(a, &request))
		assert_true(++posted < 100 * options.cap.max_send_wr);
	assert_true(posted >= options.cap.max_send_wr);
	expect_no_completion(a->send_cq);
	assert_int_equal(try_post(a, &request), ENOMEM);
}

static void inline_data_is_copied_at_once(void)
{
	struct request request;
	struct end *a, *b;
	uint8_t bytes[60];

	create_pair(&a, &b);
	fill(bytes, sizeof(bytes), 1);
	request_init(&request, a, IBV_WR_SEND, 1, 0, sizeof(bytes));
	request.sge[0] = (struct ibv_sge){ (uintptr_t)bytes, sizeof(bytes), 0 };
	request.wr.send_flags |= IBV_SEND_INLINE;
	post_request(a, &request);
	wipe(bytes, sizeof(bytes));
	/* The late receive forces a second transmission. */
	expect_no_completion(a->send_cq);
	post_receive(b, 1, 0, KIB);
	expect_received(b, 1, sizeof(bytes));
	expect_payload(b->bytes, sizeof(bytes), 1);
}

static void serve(struct peer *parent)
{
	connect_to(parent);
	meet(parent);
}

static const size_t lengths[] = { 8, 3000, 40000, MIB };

/*
 * WRITE, READ that back to a second place, and, behind a fence, WRITE from
 * there to a third; then READ the third. The target calls no verb.
 */
static void reads_follow_writes_and_fences_follow_reads(void)
{
	static const struct {
		enum ibv_wr_opcode opcode;
		size_t local, remote;
		unsigned int flags;
	} chain[] = {
		{ IBV_WR_RDMA_WRITE, 0, 0, 0 },
		{ IBV_WR_RDMA_READ, 2 * MIB, 0, 0 },
		{ IBV_WR_RDMA_WRITE, 2 * MIB, 2 * MIB, IBV_SEND_FENCE },
		{ IBV_WR_RDMA_READ, 4 * MIB, 2 * MIB, IBV_SEND_SIGNALED },
	};
	struct request requests[ARRAY_SIZE(chain)];
	struct peer peer;
	struct end *end;

	options.size = 5 * MIB;
	peer = peer_start(OTHER_HOST, serve);
	end = connect_to(&peer);
	for (size_t id = 0; id < 5 * ARRAY_SIZE(lengths); id++) {
		size_t length = lengths[id / 5];

		fill(end->bytes, length, id);
		for (size_t i = 0; i < ARRAY_SIZE(chain); i++) {
			request_init(&requests[i], end, chain[i].opcode, id,
				     chain[i].local, length);
			requests[i].wr.wr.rdma.remote_addr =
				end->remote.memory + chain[i].remote;
			requests[i].wr.send_flags = chain[i].flags;
			if (id % 2)
				post_request(end, &requests[i]);
			else if (i)
				requests[i - 1].wr.next = &requests[i].wr;
		}
		if (id % 2 == 0)
			post_request(end, requests);
		expect_done(end, id);
		expect_payload(end->bytes + 4 * MIB, length, id);
	}
	meet(&peer);
	peer_finish(&peer);
}

/* A lone WRITE must not overtake a SEND that waits for its receive. */
static void write_waits_behind_a_send(void)
{
	struct end *a, *b;

	create_pair(&a, &b);
	fill(a->bytes + KIB, 8, 1);
	post(a, IBV_WR_SEND, 1, 0, 8);
	post(a, IBV_WR_RDMA_WRITE, 2, KIB, 8);
	expect_no_completion(a->send_cq);
	expect_blank(b->bytes + KIB, 8);
	post_receive(b, 1, 0, 8);
	expect_done(a, 1);
	expect_done(a, 2);
	expect_payload(b->bytes + KIB, 8, 1);
}

#define FLAG_ROUNDS 250

static size_t flagged_length(int round)
{
	static const size_t sizes[] = { 9, 200, 4096, 33001, 300000 };

	return sizes[round % ARRAY_SIZE(sizes)];
}

/* Spin on the last byte, then look at once at the rest, from the back. */
static void watch_last_byte(struct peer *parent)
{
	struct end *end = connect_to(parent);
	const volatile uint8_t *bytes = end->bytes;

	for (int round = 1; round <= FLAG_ROUNDS; round++) {
		size_t length = flagged_length(round);
		double start = now_ms();

		note("round %d, %zu bytes", round, length);
		memset(end->bytes, 0, length);
		if (round % 2)
			post_receive(end, round, 0, length);
		meet(parent);
		for (int spins = 1; !bytes[length - 1]; spins++)
			if (spins % 50000 == 0)
				keep_waiting(start, "the last byte");
		__atomic_thread_fence(__ATOMIC_ACQUIRE);
		for (size_t i = length; i > 0; i -= MIN(i, 61))
			assert_int_equal(bytes[i - 1], round);
		assert_int_equal(bytes[0], round);
		if (round % 2)
			expect_received(end, round, length);
	}
	meet(parent);
}

static void last_byte_lands_last(void)
{
	struct peer peer;
	struct end *end;

	options.size = MIB;
	peer = peer_start(OTHER_HOST, watch_last_byte);
	end = connect_to(&peer);
	for (int round = 1; round <= FLAG_ROUNDS; round++) {
		memset(end->bytes, round, flagged_length(round));
		meet(&peer);
		post(end, round % 2 ? IBV_WR_SEND : IBV_WR_RDMA_WRITE, round, 0,
		     flagged_length(round));
		expect_done(end, round);
	}
	meet(&peer);
	peer_finish(&peer);
}

static void psn_wraps_inside_a_message(void)
{
	struct end *a, *b;

	options.psn = 0xfffffd;
	create_pair(&a, &b);
	exchange(a, b, 10000);
	exchange(a, b, 10);
	if (form.type != IBV_QPT_RC)
		return;
	fill(a->bytes, 50000, 1);
	post(b, IBV_WR_RDMA_READ, 1, 0, 50000);
	expect_done(b, 1);
	expect_payload(b->bytes, 50000, 1);
	exchange(b, a, 10);
}

/* Doorbell records and WQE indices have 16 bits. */
static void indices_wrap(void)
{
	enum {
		DEPTH = 500
	};
	struct end *a, *b;

	options.cap.max_send_wr = options.cap.max_recv_wr = DEPTH;
	create_pair(&a, &b);
	for (int first = 0; first < 70000; first += DEPTH) {
		fill(a->bytes, 8 * DEPTH, first);
		for (int i = 0; i < DEPTH; i++)
			post_receive(b, first + i, 8 * i, 8);
		for (int i = 0; i < DEPTH; i++)
			post(a, IBV_WR_SEND, first + i, 8 * i, 8);
		for (int i = 0; i < DEPTH; i++) {
			expect_done(a, first + i);
			expect_received(b, first + i, 8);
		}
		expect_payload(b->bytes, 8 * DEPTH, first);
	}
}

static void shared_indices_wrap(void)
{
	struct ibv_srq_init_attr attr = { .attr = { 500, 1, 0 } };

	options.srq = ibv_create_srq(device()->pd, &attr);
	indices_wrap();
}

const struct test_case cases[] = {
	CASE(unsignalled, ANY_TRANSPORT | BOTH_APIS),
	CASE(signal_all, BOTH_APIS),
	CASE(unsignalled_requests_fill_the_queue, BOTH_APIS),
	CASE(inline_data_is_copied_at_once, BOTH_APIS),
	CASE(reads_follow_writes_and_fences_follow_reads, BOTH_APIS),
	CASE(write_waits_behind_a_send, 0),
	CASE(last_byte_lands_last, RC | UC),
	CASE(psn_wraps_inside_a_message, RC | UC),
	CASE(indices_wrap, ANY_TRANSPORT),
	CASE(shared_indices_wrap, 0),
	END_OF_CASES,
};
