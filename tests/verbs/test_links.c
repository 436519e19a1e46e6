/*
 * What a program sees when an operator changes its cable.
 *
 * cases: listed
 * fabric: private
 */
#include "harness.h"

#define MESSAGES 40
#define LENGTH (100 * KIB)

static void change_link(const char *words)
{
	char command[128];

	snprintf(command, sizeof(command), "softhca link mlx5_%d/1 %s",
		 form.roce, words);
	shell(command);
}

static void expect_port_event(enum ibv_event_type type)
{
	struct ibv_context *context = device()->context;
	struct ibv_async_event event;

	assert_true(readable_within(context->async_fd, PATIENCE_MS));
	assert_ok(ibv_get_async_event(context, &event));
	assert_int_equal(event.event_type, type);
	assert_int_equal(event.element.port_num, PORT);
	ibv_ack_async_event(&event);
}

static enum ibv_port_state port_state(void)
{
	struct ibv_port_attr port;

	assert_ok(ibv_query_port(device()->context, PORT, &port));
	return port.state;
}

static void down_and_up(void)
{
	assert_int_equal(port_state(), IBV_PORT_ACTIVE);
	change_link("down");
	expect_port_event(IBV_EVENT_PORT_ERR);
	assert_int_equal(port_state(), IBV_PORT_DOWN);
	change_link("up");
	expect_port_event(IBV_EVENT_PORT_ACTIVE);
	assert_int_equal(port_state(), IBV_PORT_ACTIVE);
	expect_no_event();
}

/* The port is down for less time than lies between two looks at it. */
static void a_retrain_is_not_missed(void)
{
	device();
	change_link("reset");
	expect_port_event(IBV_EVENT_PORT_ERR);
	expect_port_event(IBV_EVENT_PORT_ACTIVE);
	shell("softhca counter set mlx5_0/1 link_downed 9");
	change_link("set ber=1e-15");
	expect_no_event();
}

static void a_new_lid(void)
{
	device();
	change_link("set lid=77");
	expect_port_event(IBV_EVENT_LID_CHANGE);
}

static void receive_all(struct peer *parent)
{
	struct end *end = connect_to(parent);

	for (int id = 0; id < MESSAGES; id++)
		post_receive(end, id, id * LENGTH, LENGTH);
	meet(parent);
	for (int id = 0; id < MESSAGES; id++) {
		expect_completion(end->recv_cq, id, IBV_WC_SUCCESS);
		expect_filled(end->bytes + id * LENGTH, LENGTH, id);
	}
	meet(parent);
}

/* Returns how many packets the cable lost on their way here. */
static uint64_t send_and_read_back(const char *settings)
{
	struct peer peer;
	struct end *end;

	options.size = MESSAGES * LENGTH;
	options.timeout = 9;
	change_link(settings);
	peer = peer_start(OTHER_HOST, receive_all);
	end = connect_to(&peer);
	meet(&peer);
	for (int id = 0; id < MESSAGES; id++) {
		uint8_t *bytes = end->bytes + id * LENGTH;

		fill(bytes, LENGTH, id);
		post(end, IBV_WR_SEND, id, id * LENGTH, LENGTH);
		expect_done(end, id);
		wipe(bytes, LENGTH);
		post(end, IBV_WR_RDMA_READ, id, id * LENGTH, LENGTH);
		expect_done(end, id);
		expect_filled(bytes, LENGTH, id);
	}
	meet(&peer);
	peer_finish(&peer);
	return counter("counters/port_rcv_errors");
}

/* 4 MB are 3.3e7 bits, so about 33 errors, and more in what is sent again. */
static void rc_survives_a_noisy_cable(void)
{
	assert_in_range(send_and_read_back("set fec=none ber=1e-6"), 8, 200);
}

static void reed_solomon_hides_the_noise(void)
{
	assert_int_equal(send_and_read_back("set fec=rs ber=1e-6"), 0);
}

const struct test_case cases[] = {
	CASE(down_and_up, 0),
	CASE(a_retrain_is_not_missed, IB_ONLY),
	CASE(a_new_lid, IB_ONLY),
	CASE(rc_survives_a_noisy_cable, IB_ONLY),
	CASE(reed_solomon_hides_the_noise, 0),
	END_OF_CASES,
};
