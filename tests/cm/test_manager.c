/*
 * The connection manager alone, on a wire and a clock that the test controls.
 *
 * variants: default sanitize
 */
#include <rdma/rdma_user_cm.h>
#include <stdlib.h>

#include "../unit/unit.h"
#include "base/clock.h"
#include "base/random.h"
#include "daemon/default_fabric.h"
#include "mgmt/cm/manager.h"

#define NUMBER 7000
#define LISTENER 1
#define CLIENT 2
#define WIRE_SIZE 1024
#define ATTR(name) UMAD_CM_ATTR_##name

static struct fabric *fabric;
static struct cm cm;
static uint32_t ports[2];
static struct gid gids[2];

/* Host 0 connects to host 1. */
static struct end {
	struct cm_client client;
	struct cm_notice last;
	int notices;
} ends[2];

static struct flight {
	int to;
	struct mad_packet packet;
} wire[WIRE_SIZE];
static int flying;

static void transmit(struct cm *unused, uint32_t port,
		     const struct mad_packet *packet)
{
	assert_true(flying < WIRE_SIZE);
	wire[flying++] = (struct flight){ port == ports[0], *packet };
}

static void wake_at(struct cm *unused, uint64_t deadline)
{
}

static void notify(struct cm_client *client, const struct cm_notice *notice)
{
	struct end *end = container_of(client, struct end, client);

	end->last = *notice;
	end->notices++;
}

static int perform(int host, struct cm_command command)
{
	struct cm_reply reply;

	command.message.path.port = ports[host];
	cm_perform(&ends[host].client, &command, &reply);
	return reply.status;
}

static void say(int host, uint32_t handle, uint32_t attribute)
{
	perform(host,
		(struct cm_command){ CM_SEND, handle,
				     .message = { attribute, .qpn = 0x100 } });
}

static struct cm_message request_from(uint32_t qpn)
{
	struct cm_message request = {
		ATTR(REQ),
		.service_id = cm_service_id(RDMA_PS_TCP, NUMBER),
		.qpn = qpn,
		.path = { ports[0], gids[0], gids[1], .pkey = 0xffff,
			  .hop_limit = 64 },
	};
	struct cm_ends addresses = { { AF_INET }, { AF_INET } };

	socket_address_set_ip(&addresses.own, &gids[0]);
	socket_address_set_number(&addresses.own, 0x8001);
	socket_address_set_ip(&addresses.peer, &gids[1]);
	cm_request_put_header(&request, &addresses);
	return request;
}

static void connect_as(uint32_t handle, uint32_t qpn)
{
	assert_false(perform(
		0, (struct cm_command){ CM_SEND, handle,
					.message = request_from(qpn) }));
}

/* Take the only packet off the wire. */
static struct flight intercept(uint32_t attribute)
{
	assert_int_equal(flying, 1);
	assert_int_equal(be16toh(wire[0].packet.header.attr_id), attribute);
	return wire[--flying];
}

static void arrive(struct flight flight)
{
	assert_true(cm_receive(&cm, ports[flight.to], &flight.packet));
}

static struct cm_message read_message(const struct flight *flight)
{
	struct cm_message message;

	assert_true(cm_message_decode(&flight->packet.mad, &message));
	return message;
}

static void run_timers(void)
{
	cm_expire(&cm, UINT64_MAX);
}

/* Gives the server's handle. */
static uint32_t establish(void)
{
	uint32_t server;

	connect_as(CLIENT, 0x200);
	arrive(intercept(ATTR(REQ)));
	server = ends[1].last.handle;
	say(1, server, ATTR(REP));
	arrive(intercept(ATTR(REP)));
	say(0, CLIENT, ATTR(RTU));
	arrive(intercept(ATTR(RTU)));
	return server;
}

static int set_up(void **state)
{
	static const struct cm_ops ops = { transmit, wake_at, notify };
	struct cm_command command = {
		CM_BIND, LISTENER,
		.binding = { { .ipv4 = { AF_INET, htobe16(NUMBER) } },
			     FABRIC_NONE,
			     RDMA_PS_TCP }
	};

	cm = (struct cm){ fabric, &ops };
	flying = 0;
	for (uint32_t host = 0; host < 2; host++)
		ends[host] = (struct end){ { &cm, host } };
	assert_false(perform(1, command));
	command.type = CM_LISTEN;
	return perform(1, command);
}

static int tear_down(void **state)
{
	flying = 0;
	run_timers();
	cm_client_close(&ends[0].client);
	cm_client_close(&ends[1].client);
	return cm.ids.first || cm.timers.first || cm.ports.root ||
	       cm.by_local_id.root || cm.by_remote_id.root ||
	       cm.by_remote_qpn.root;
}

static int make_fabric(void **state)
{
	uint32_t index;

	if (default_fabric_create(&fabric) < 0 ||
	    default_fabric_plug_in(fabric, "second", &index))
		return 1;
	for (uint32_t i = 0; i < 2; i++) {
		const struct host *host = fabric_host(fabric, i);

		ports[i] = node_port(fabric_node(fabric, host->adapters[1]), 1);
		gids[i] = gid_from_ipv4(host->ipv4);
	}
	return 0;
}

#define assert_bytes(place, ...)                                               \
	assert_memory_equal(place, ((uint8_t[]){ __VA_ARGS__ }),               \
			    sizeof((uint8_t[]){ __VA_ARGS__ }))

static void a_request_is_laid_out_as_in_the_specification(void **state)
{
	struct cm_message request = request_from(0x123456);
	struct umad_packet mad;

	request.responder_resources = 4;
	request.initiator_depth = 2;
	request.flow_control = request.srq = 1;
	request.psn = 0xabcdef;
	request.retry_count = 5;
	request.rnr_retry_count = 6;
	request.ack_timeout = 19;
	request.path.mtu = 3;
	request.path.flow_label = 0x54321;
	perform(0, (struct cm_command){ CM_SEND, CLIENT, .message = request });
	mad = intercept(ATTR(REQ)).packet.mad;

	assert_bytes(&mad, 1, 7, 2, 3);
	assert_bytes(mad.data + 8, 0, 0, 0, 0, 1, 6, 0x1b, 0x58);
	assert_bytes(mad.data + 16, 0, 2, 0xc9, 3, 0, 0, 0, 0x11);
	assert_bytes(mad.data + 32, 0x12, 0x34, 0x56, 4, 0, 0, 0, 2, 0, 0, 0,
		     0xa1, 0xab, 0xcd, 0xef, 0xa5, 0xff, 0xff, 0x36, 0xf8, 0xff,
		     0xff, 0xff, 0xff);
	assert_memory_equal(mad.data + 56, gids, sizeof(gids));
	assert_bytes(mad.data + 88, 0x54, 0x32, 0x10, 0, 0, 64, 0, 0x98);
	assert_bytes(mad.data + 140, 0, 0x40, 0x80, 1, [16] = 127, 0, 0,
		     1, [32] = 127, 1, 0, 1);
}

static void an_unanswered_request_is_sent_sixteen_times(void **state)
{
	connect_as(CLIENT, 0x200);
	for (int i = 0; i < 16; i++) {
		assert_int_equal(ends[0].notices, 0);
		intercept(ATTR(REQ));
		run_timers();
	}
	assert_int_equal(flying, 0);
	assert_int_equal(ends[0].last.type, CM_UNANSWERED);
	assert_int_equal(ends[0].last.message.attribute, ATTR(REQ));
}

static void an_mra_makes_the_requester_wait_longer(void **state)
{
	struct flight request;

	connect_as(CLIENT, 0x200);
	request = intercept(ATTR(REQ));
	arrive(request);
	arrive(request);
	assert_int_equal(ends[1].notices, 1);
	arrive(intercept(ATTR(MRA)));
	cm_expire(&cm, clock_now() + 60 * SECOND);
	assert_int_equal(flying, 0);
}

static void a_connected_qp_offered_again_is_stale(void **state)
{
	establish();
	connect_as(CLIENT + 1, 0x200);
	arrive(intercept(ATTR(REQ)));
	assert_int_equal(flying, 2);
	assert_int_equal(read_message(&wire[0]).status, CM_REJECT_STALE);
	assert_int_equal(read_message(&wire[1]).attribute, ATTR(DREQ));
}

static void only_the_peer_can_disconnect(void **state)
{
	struct flight real, forged;
	int notices;

	establish();
	notices = ends[1].notices;
	say(0, CLIENT, ATTR(DREQ));
	real = intercept(ATTR(DREQ));
	/* Its address, its id, this end's id, and this end's QP. */
	for (int wrong = 0; wrong < 4; wrong++) {
		forged = real;
		if (wrong)
			forged.packet.mad.data[4 * (wrong - 1)] ^= 1;
		else
			forged.packet.source_gid.raw[15] ^= 8;
		arrive(forged);
	}
	assert_int_equal(ends[1].notices, notices);
	arrive(real);
	assert_int_equal(ends[1].notices, notices + 1);
}

static void ids_follow_no_pattern(void **state)
{
	uint32_t last = 0, changed = 0;

	for (uint32_t i = 0; i < 64; i++) {
		struct flight request;

		connect_as(CLIENT + i, i);
		request = intercept(ATTR(REQ));
		if (i)
			changed |= read_message(&request).local_id ^ last;
		last = read_message(&request).local_id;
	}
	assert_int_equal(changed, UINT32_MAX);
}

static void a_congested_listener_costs_nothing(void **state)
{
	uint32_t serial;

	connect_as(CLIENT, 0x200);
	serial = cm.last_serial;
	ends[1].client.congested = true;
	arrive(intercept(ATTR(REQ)));
	assert_int_equal(cm.last_serial, serial);
	assert_int_equal(flying, 0);
}

static void few_requests_wait_for_a_listener(void **state)
{
	struct flight request;
	int refused = 0;

	perform(1, (struct cm_command){ CM_DESTROY, LISTENER });
	connect_as(CLIENT, 0x200);
	request = intercept(ATTR(REQ));
	for (int i = 0; i < 1000; i++) {
		request.packet.header.tid++;
		arrive(request);
		refused += flying;
		flying = 0;
	}
	assert_int_equal(refused, 1000 - 256);
	cm_expire(&cm, clock_now() + SECOND);
	assert_int_equal(flying, 256);
	assert_int_equal(read_message(&wire[0]).status, CM_REJECT_NO_SERVICE);
}

static void a_withdrawn_request_waits_no_more(void **state)
{
	perform(1, (struct cm_command){ CM_DESTROY, LISTENER });
	connect_as(CLIENT, 0x200);
	arrive(intercept(ATTR(REQ)));
	perform(0, (struct cm_command){ CM_DESTROY, CLIENT });
	arrive(intercept(ATTR(REJ)));
	assert_int_equal(cm.early_count, 0);
}

/*
 * Both programs answer at once, and the server hangs up once connected.
 */
static void react(int host, int seen[][ATTR(DREP) + 1])
{
	const struct cm_notice *notice = &ends[host].last;
	uint32_t attribute = notice->message.attribute;

	if (!ends[host].notices--) {
		ends[host].notices = 0;
		return;
	}
	if (notice->type == CM_TIMEWAIT_OVER)
		return;
	assert_int_equal(notice->type, CM_RECEIVED);
	seen[host][attribute]++;
	if (attribute == ATTR(REQ))
		say(host, notice->handle, ATTR(REP));
	else if (attribute == ATTR(REP))
		say(host, notice->handle, ATTR(RTU));
	else if (attribute != ATTR(DREP))
		say(host, notice->handle, ATTR(DREQ));
}

static void loss_and_repeats_change_nothing(void **state)
{
	for (uint64_t seed = 0; seed < 500; seed++) {
		int seen[2][ATTR(DREP) + 1] = { 0 };
		uint64_t dice = seed;

		connect_as(CLIENT, 0x200);
		while (flying || cm.timers.first) {
			int fate = (int)(random_next(&dice) % 8);
			struct flight flight;

			if (!flying) {
				run_timers();
			} else {
				flight = wire[0];
				/* 0 repeats it, and 1 loses it. */
				if (fate)
					memmove(wire, wire + 1,
						--flying * sizeof(*wire));
				if (fate != 1)
					arrive(flight);
			}
			react(0, seen);
			react(1, seen);
		}
		assert_memory_equal(
			seen,
			((int[2][ATTR(DREP) + 1]){
				{ [ATTR(REP)] = 1, [ATTR(DREQ)] = 1 },
				{ [ATTR(REQ)] = 1,
				  [ATTR(RTU)] = 1,
				  [ATTR(DREP)] = 1 } }),
			sizeof(seen));
		assert_false(tear_down(state) || set_up(state));
	}
}

static void damaged_messages_do_no_harm(void **state)
{
	uint64_t dice = 1;

	for (int round = 0; round < 2000; round++) {
		struct flight flight;

		establish();
		say(0, CLIENT, ATTR(DREQ));
		flight = intercept(ATTR(DREQ));
		for (int i = 0; i < 20; i++) {
			uint64_t roll = random_next(&dice);

			flight.packet.header.attr_id =
				htobe16(ATTR(REQ) + roll % 12);
			flight.packet.mad.data[(roll >> 8) % 100] = roll >> 32;
			assert_int_equal(
				cm_receive(&cm, ports[1], &flight.packet),
				roll % 12 < 9);
			assert_true(flying <= 2);
			flying = 0;
		}
		assert_false(tear_down(state) || set_up(state));
	}
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest cases[] = {
		CASE(a_request_is_laid_out_as_in_the_specification),
		CASE(an_unanswered_request_is_sent_sixteen_times),
		CASE(an_mra_makes_the_requester_wait_longer),
		CASE(a_connected_qp_offered_again_is_stale),
		CASE(only_the_peer_can_disconnect),
		CASE(ids_follow_no_pattern),
		CASE(a_congested_listener_costs_nothing),
		CASE(few_requests_wait_for_a_listener),
		CASE(a_withdrawn_request_waits_no_more),
		CASE(loss_and_repeats_change_nothing),
		CASE(damaged_messages_do_no_harm),
	};

	return cmocka_run_group_tests(cases, make_fabric, NULL);
}
