/*
 * Completion channels.
 *
 * cases: listed
 * fabric: private
 */
#include "harness.h"

#include <sys/epoll.h>

#define ROUNDS 200

static void open_channel(void)
{
	options.channel = ibv_create_comp_channel(device()->context);
	assert_non_null(options.channel);
}

static void pair_with_channel(struct end **a, struct end **b)
{
	open_channel();
	create_pair(a, b);
}

static void arm(struct ibv_cq *cq, bool solicited_only)
{
	assert_ok(ibv_req_notify_cq(cq, solicited_only));
}

/* It blocks in read(), as programs do. SIGALRM bounds the wait. */
static void expect_notice(const struct end *end, struct ibv_cq *expected)
{
	struct ibv_cq *cq;
	void *context;

	alarm(PATIENCE_MS / 1000);
	assert_ok(ibv_get_cq_event(options.channel, &cq, &context));
	alarm(0);
	assert_ptr_equal(cq, expected);
	assert_ptr_equal(context, end);
	ibv_ack_cq_events(cq, 1);
}

static void expect_no_notice(void)
{
	assert_false(readable_within(options.channel->fd, QUIET_MS));
}

static void send_flagged(struct end *a, struct end *b, unsigned int flags)
{
	struct request request;

	post_receive(b, 1, 0, 8);
	request_init(&request, a, IBV_WR_SEND, 1, 0, 8);
	request.wr.send_flags |= flags;
	post_request(a, &request);
	expect_done(a, 1);
}

static void one_event_for_each_arming(void)
{
	struct end *a, *b;

	pair_with_channel(&a, &b);
	exchange(a, b, 8);
	expect_no_notice();
	/* The arming's sequence number has two bits. */
	for (int i = 0; i < 6; i++) {
		arm(b->recv_cq, false);
		expect_no_notice();
		exchange(a, b, 8);
		exchange(a, b, 8);
		expect_notice(b, b->recv_cq);
	}
	exchange(a, b, 8);
	expect_no_notice();
}

static void send_completion_wakes_a_sleeper(void)
{
	struct end *a, *b;

	pair_with_channel(&a, &b);
	post_receive(b, 1, 0, KIB);
	arm(a->send_cq, false);
	post(a, IBV_WR_SEND, 1, 0, KIB);
	expect_notice(a, a->send_cq);
	expect_done(a, 1);
}

static void arming_behind_an_entry_fires(void)
{
	struct end *a, *b;

	pair_with_channel(&a, &b);
	send_flagged(a, b, 0);
	sleep_ms(QUIET_MS);
	arm(b->recv_cq, false);
	expect_notice(b, b->recv_cq);
}

static void solicited_only(void)
{
	struct end *a, *b;

	pair_with_channel(&a, &b);
	arm(b->recv_cq, true);
	arm(a->send_cq, true);
	send_flagged(a, b, 0);
	expect_received(b, 1, 8);
	expect_no_notice();
	send_flagged(a, b, IBV_SEND_SOLICITED);
	expect_notice(b, b->recv_cq);
	expect_received(b, 1, 8);
	expect_no_notice();

	/* An error counts as solicited. */
	arm(b->recv_cq, true);
	post_receive(b, 2, 0, 8);
	end_move(b, IBV_QPS_ERR);
	expect_notice(b, b->recv_cq);
}

static void nonblocking_poll_and_epoll(void)
{
	struct epoll_event event = { .events = EPOLLIN | EPOLLET };
	int epoll = epoll_create1(0);
	struct ibv_cq *cq;
	struct end *a, *b;
	void *context;

	pair_with_channel(&a, &b);
	set_nonblocking(options.channel->fd);
	assert_ok(epoll_ctl(epoll, EPOLL_CTL_ADD, options.channel->fd, &event));
	for (int i = 0; i < 3; i++) {
		assert_int_equal(
			ibv_get_cq_event(options.channel, &cq, &context), -1);
		assert_int_equal(errno, EAGAIN);
		assert_int_equal(epoll_wait(epoll, &event, 1, 0), 0);
		arm(b->recv_cq, false);
		send_flagged(a, b, 0);
		assert_int_equal(epoll_wait(epoll, &event, 1, PATIENCE_MS), 1);
		assert_true(readable_within(options.channel->fd, 0));
		expect_notice(b, b->recv_cq);
		expect_received(b, 1, 8);
	}
	close(epoll);
}

/* More than a socket's buffer holds. */
static void hundreds_of_unread_events(void)
{
	enum {
		QUEUES = 700
	};
	static struct end *ends[QUEUES];
	struct ibv_cq *cq;
	void *context;

	options.size = PAGE;
	open_channel();
	for (int i = 0; i < QUEUES; i++) {
		ends[i] = end_create();
		end_connect(ends[i], &ends[i]->local);
		arm(ends[i]->send_cq, false);
		post(ends[i], IBV_WR_RDMA_WRITE, 1, 0, 0);
	}
	for (int i = 0; i < QUEUES; i++)
		expect_done(ends[i], 1);
	for (int i = 0; i < QUEUES; i++) {
		note("event %d", i);
		assert_true(readable_within(options.channel->fd, PATIENCE_MS));
		assert_ok(ibv_get_cq_event(options.channel, &cq, &context));
		assert_int_equal(cq->comp_events_completed, 0);
		ibv_ack_cq_events(cq, 1);
	}
	expect_no_notice();
}

static void destroying_a_cq_withdraws_its_events(void)
{
	struct end *a, *b, *c, *d;

	pair_with_channel(&a, &b);
	create_pair(&c, &d);
	arm(b->recv_cq, false);
	exchange(a, b, 8);
	assert_true(readable_within(options.channel->fd, PATIENCE_MS));
	arm(d->recv_cq, false);
	exchange(c, d, 8);
	assert_int_equal(ibv_destroy_comp_channel(options.channel), EBUSY);
	end_destroy(b);
	expect_notice(d, d->recv_cq);
	expect_no_notice();
}

/* The usual loop. A lost wake-up would hang it. */
static void sleep_for_message(const struct end *end, uint64_t id)
{
	struct ibv_wc wc;

	while (!ibv_poll_cq(end->recv_cq, 1, &wc)) {
		expect_notice(end, end->recv_cq);
		arm(end->recv_cq, false);
	}
	assert_int_equal(wc.status, IBV_WC_SUCCESS);
	expect_filled(end->bytes, 100, id);
}

static void rally(const struct peer *peer, int first_to_send)
{
	struct end *end;

	open_channel();
	end = connect_to(peer);
	arm(end->recv_cq, false);
	post_receive(end, 0, 0, 100);
	meet(peer);
	for (int id = 0; id < ROUNDS; id++) {
		if (id % 2 == first_to_send) {
			fill(end->bytes, 100, id);
			post(end, IBV_WR_SEND, id, 0, 100);
			expect_done(end, id);
		} else {
			sleep_for_message(end, id);
			post_receive(end, 0, 0, 100);
		}
	}
	meet(peer);
}

static void return_service(struct peer *parent)
{
	rally(parent, 1);
}

static void ping_pong_between_sleepers(void)
{
	struct peer peer = peer_start(OTHER_HOST, return_service);

	rally(&peer, 0);
	peer_finish(&peer);
}

static int moderate(struct ibv_cq *cq, uint16_t count, uint16_t period)
{
	return ibv_modify_cq(cq,
			     &(struct ibv_modify_cq_attr){ IBV_CQ_ATTR_MODERATE,
							   { count, period } });
}

/* An event comes no sooner than the period, unless the count is reached. */
static void moderation(void)
{
	struct end *a, *b;
	double start;

	pair_with_channel(&a, &b);
	assert_int_equal(moderate(a->send_cq, 3, 4096), EINVAL);
	assert_ok(moderate(a->send_cq, 3, 4000));
	arm(a->send_cq, false);
	start = now_ms();
	send_flagged(a, b, 0);
	expect_notice(a, a->send_cq);
	assert_true(now_ms() - start >= 4);

	arm(a->send_cq, false);
	for (int i = 0; i < 3; i++)
		send_flagged(a, b, 0);
	/*
	 * This takes the adapter's lock, so the third entry has had its event.
	 */
	end_state(a);
	assert_true(readable_within(options.channel->fd, 0));
	expect_notice(a, a->send_cq);
	expect_no_notice();
}

static void a_channel_serves_only_its_context(void)
{
	struct ibv_context *other = open_context();

	open_channel();
	watch_stderr();
	assert_refused(ibv_create_cq(other, 1, NULL, options.channel, 0),
		       EBADF);
	expect_line("is no completion channel of this opening");
	assert_ok(ibv_close_device(other));
}

const struct test_case cases[] = {
	CASE(one_event_for_each_arming, 0),
	CASE(send_completion_wakes_a_sleeper, ANY_TRANSPORT),
	CASE(arming_behind_an_entry_fires, 0),
	CASE(solicited_only, ANY_TRANSPORT | BOTH_APIS),
	CASE(nonblocking_poll_and_epoll, 0),
	CASE(hundreds_of_unread_events, 0),
	CASE(destroying_a_cq_withdraws_its_events, 0),
	CASE(ping_pong_between_sleepers, ANY_TRANSPORT),
	CASE(moderation, 0),
	CASE(a_channel_serves_only_its_context, IB_ONLY),
	END_OF_CASES,
};
