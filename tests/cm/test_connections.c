/*
 * Connecting, rejecting and disconnecting.
 *
 * fabric: private
 */
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ends.h"

static uint8_t pattern[UINT8_MAX];

static struct rdma_conn_param with_data(size_t size)
{
	for (size_t i = 0; i < sizeof(pattern); i++)
		pattern[i] = i + 1;
	return (struct rdma_conn_param){ pattern, size };
}

static void assert_data(const struct rdma_cm_event *event, size_t size)
{
	assert_int_equal(event->param.conn.private_data_len, size);
	assert_memory_equal(event->param.conn.private_data, pattern, size);
}

static struct ibv_qp_attr attributes_of(struct rdma_cm_id *id)
{
	struct ibv_qp_init_attr unused;
	struct ibv_qp_attr attr;

	assert_false(ibv_query_qp(id->qp, &attr, IBV_QP_STATE, &unused));
	return attr;
}

static void parameters_reach_the_peer_and_the_qps(void **state)
{
	struct rdma_cm_id *listener = listen_at(*state, RDMA_PS_TCP), *server;
	struct rdma_cm_id *client = route_to(*state, listener);
	struct rdma_conn_param asked = with_data(57), given = with_data(196);
	const struct rdma_cm_event *event;
	uint8_t timeout = 11;

	add_qp(client);
	assert_ok(rdma_set_option(client, RDMA_OPTION_ID,
				  RDMA_OPTION_ID_ACK_TIMEOUT, &timeout, 1));
	assert_fails(rdma_connect(client, &asked), EINVAL);
	assert_explained("takes 56 bytes of private data, not 57");
	asked = (struct rdma_conn_param){ pattern, 56, 2, 4, 1, 5, 6 };
	assert_ok(rdma_connect(client, &asked));

	event = expect(passive, RDMA_CM_EVENT_CONNECT_REQUEST, 0);
	assert_data(event, 56);
	assert_int_equal(event->param.conn.responder_resources, 4);
	assert_int_equal(event->param.conn.initiator_depth, 2);
	assert_int_equal(event->param.conn.flow_control, 1);
	assert_int_equal(event->param.conn.qp_num, client->qp->qp_num);
	server = event->id;
	add_qp(server);
	given.responder_resources = 4;
	given.initiator_depth = 1;
	given.rnr_retry_count = 3;
	assert_ok(rdma_accept(server, &given));
	assert_data(expect(active, RDMA_CM_EVENT_ESTABLISHED, 0), 196);
	expect(passive, RDMA_CM_EVENT_ESTABLISHED, 0);

	assert_int_equal(attributes_of(client).max_rd_atomic, 4);
	assert_int_equal(attributes_of(client).max_dest_rd_atomic, 1);
	assert_int_equal(attributes_of(client).timeout, 11);
	assert_int_equal(attributes_of(client).retry_cnt, 5);
	assert_int_equal(attributes_of(client).rnr_retry, 3);
	assert_int_equal(attributes_of(server).retry_cnt, 5);
	assert_int_equal(attributes_of(server).rnr_retry, 6);
	assert_data_flows(client, server);
	assert_data_flows(server, client);
}

static struct ibv_qp_attr advised(struct rdma_cm_id *id,
				  enum ibv_qp_state state)
{
	struct ibv_qp_attr attr = { .qp_state = state };
	int mask;

	assert_ok(rdma_init_qp_attr(id, &attr, &mask));
	return attr;
}

/* A program that has its own QP takes these from rdma_init_qp_attr(). */
static void read_depths_follow_the_last_offer(void **state)
{
	struct rdma_cm_id *listener = listen_at(ETHERNET, RDMA_PS_TCP), *server;
	struct rdma_cm_id *client = route_to(ETHERNET, listener);
	struct rdma_conn_param *param = without_qp();

	param->responder_resources = 8;
	param->initiator_depth = 4;
	assert_ok(rdma_connect(client, param));
	assert_true(advised(client, IBV_QPS_INIT).qp_access_flags &
		    IBV_ACCESS_REMOTE_READ);
	server = expect(passive, RDMA_CM_EVENT_CONNECT_REQUEST, 0)->id;
	assert_int_equal(advised(server, IBV_QPS_RTR).max_dest_rd_atomic, 4);
	assert_int_equal(advised(server, IBV_QPS_RTS).max_rd_atomic, 8);

	param = without_qp();
	param->responder_resources = 1;
	param->initiator_depth = 2;
	assert_ok(rdma_accept(server, param));
	assert_int_equal(advised(server, IBV_QPS_RTR).max_dest_rd_atomic, 1);
	assert_int_equal(advised(server, IBV_QPS_RTS).max_rd_atomic, 2);
	expect(active, RDMA_CM_EVENT_CONNECT_RESPONSE, 0);
	assert_int_equal(advised(client, IBV_QPS_RTR).max_dest_rd_atomic, 2);
	assert_int_equal(advised(client, IBV_QPS_RTS).max_rd_atomic, 1);
}

static void the_type_of_service_is_roces_traffic_class(void **state)
{
	struct rdma_cm_id *listener = listen_at(ETHERNET, RDMA_PS_TCP);
	struct rdma_cm_id *id = new_id(active, RDMA_PS_TCP);
	uint8_t service = 0x68;

	assert_fails(rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_TOS,
				     &service, 4),
		     EINVAL);
	assert_explained("RDMA_OPTION_ID_TOS takes a size of 1, not 4");
	assert_fails(rdma_set_option(id, RDMA_OPTION_ID, 99, &service, 1),
		     ENOSYS);
	assert_ok(rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_TOS,
				  &service, 1));
	assert_ok(
		rdma_resolve_addr(id, NULL, rdma_get_local_addr(listener), 10));
	expect(active, RDMA_CM_EVENT_ADDR_RESOLVED, 0);
	assert_ok(rdma_resolve_route(id, 10));
	expect(active, RDMA_CM_EVENT_ROUTE_RESOLVED, 0);
	assert_ok(rdma_connect(id, without_qp()));
	id = expect(passive, RDMA_CM_EVENT_CONNECT_REQUEST, 0)->id;
	assert_int_equal(id->route.path_rec->traffic_class, service);
}

static void a_rejection_carries_data(void **state)
{
	struct pair pair = request(listen_at(*state, RDMA_PS_TCP), *state);

	with_data(0);
	assert_fails(rdma_reject(pair.server, pattern, 149), EINVAL);
	assert_explained("takes 148 bytes");
	assert_ok(rdma_reject(pair.server, pattern, 148));
	assert_data(expect(active, RDMA_CM_EVENT_REJECTED, 28), 148);
	assert_int_equal(attributes_of(pair.client).qp_state, IBV_QPS_ERR);
}

static void destroying_a_request_rejects_it(void **state)
{
	struct pair pair = request(listen_at(*state, RDMA_PS_TCP), *state);

	destroy(pair.server);
	expect(active, RDMA_CM_EVENT_REJECTED, 28);

	assert_ok(rdma_connect(route_to(*state, pair.listener), without_qp()));
	assert_true(has_event(passive, 20000));
	destroy(pair.listener);
	assert_false(has_event(passive, 0));
	expect(active, RDMA_CM_EVENT_REJECTED, 28);
}

static void a_requester_can_give_up(void **state)
{
	struct pair pair = request(listen_at(*state, RDMA_PS_TCP), *state);

	assert_ok(rdma_accept(pair.server, NULL));
	assert_true(has_event(active, 20000));
	destroy(pair.client);
	expect(passive, RDMA_CM_EVENT_REJECTED, 28);

	pair = request(pair.listener, *state);
	destroy(pair.client);
	/* Notices come in order, so the REJ is in before the next request. */
	request(pair.listener, *state);
	assert_fails(rdma_accept(pair.server, NULL), EINVAL);
	assert_explained("has been ended");
}

static void disconnecting_ends_in_timewait(void **state)
{
	struct pair pair = request(listen_at(*state, RDMA_PS_TCP), *state);

	establish(&pair);
	assert_ok(rdma_disconnect(pair.server));
	expect(active, RDMA_CM_EVENT_DISCONNECTED, 0);
	assert_false(has_event(passive, 20));
	assert_ok(rdma_disconnect(pair.client));
	expect(passive, RDMA_CM_EVENT_DISCONNECTED, 0);
	assert_false(has_event(passive, 20));
	expect(active, RDMA_CM_EVENT_TIMEWAIT_EXIT, 0);
	expect(passive, RDMA_CM_EVENT_TIMEWAIT_EXIT, 0);
}

static void both_ends_can_disconnect_at_once(void **state)
{
	struct rdma_cm_id *listener = listen_at(*state, RDMA_PS_TCP);

	for (int i = 0; i < 20; i++) {
		struct pair pair = request(listener, *state);

		establish(&pair);
		assert_ok(rdma_disconnect(pair.client));
		assert_ok(rdma_disconnect(pair.server));
		expect(active, RDMA_CM_EVENT_DISCONNECTED, 0);
		expect(passive, RDMA_CM_EVENT_DISCONNECTED, 0);
		destroy(pair.client);
		destroy(pair.server);
	}
}

static void notify_stands_in_for_a_late_rtu(void **state)
{
	struct rdma_cm_id *listener = listen_at(*state, RDMA_PS_TCP), *server;
	struct rdma_cm_id *client = route_to(*state, listener);

	assert_ok(rdma_connect(client, without_qp()));
	server = expect(passive, RDMA_CM_EVENT_CONNECT_REQUEST, 0)->id;
	assert_ok(rdma_accept(server, without_qp()));
	expect(active, RDMA_CM_EVENT_CONNECT_RESPONSE, 0);
	assert_ok(rdma_notify(server, IBV_EVENT_COMM_EST));
	expect(passive, RDMA_CM_EVENT_ESTABLISHED, 0);
	assert_fails(rdma_notify(server, IBV_EVENT_COMM_EST), EISCONN);
	assert_ok(rdma_establish(client));
	destroy(client);
	expect(passive, RDMA_CM_EVENT_DISCONNECTED, 0);
}

static void a_request_waits_a_moment_for_its_listener(void **state)
{
	struct rdma_cm_id *listener = new_id(passive, RDMA_PS_TCP);

	assert_ok(rdma_bind_addr(listener, address(*state, 0)));
	assert_ok(rdma_connect(route_to(*state, listener), without_qp()));
	assert_ok(rdma_listen(listener, 0));
	expect(passive, RDMA_CM_EVENT_CONNECT_REQUEST, 0);
}

static void a_killed_peer_disconnects(void **state)
{
	struct rdma_cm_id *listener = listen_at(*state, RDMA_PS_TCP), *server;
	pid_t child = fork();

	if (!child) {
		struct rdma_cm_id *id;

		alarm(30);
		if (!rdma_create_id(NULL, &id, NULL, RDMA_PS_TCP) &&
		    !rdma_resolve_addr(id, NULL, rdma_get_local_addr(listener),
				       20000) &&
		    !rdma_resolve_route(id, 20000) &&
		    !rdma_connect(id, without_qp()) && !rdma_establish(id))
			pause();
		_exit(1);
	}
	server = expect(passive, RDMA_CM_EVENT_CONNECT_REQUEST, 0)->id;
	add_qp(server);
	assert_ok(rdma_accept(server, NULL));
	expect(passive, RDMA_CM_EVENT_ESTABLISHED, 0);
	kill(child, SIGKILL);
	assert_ptr_equal(expect(passive, RDMA_CM_EVENT_DISCONNECTED, 0)->id,
			 server);
	waitpid(child, NULL, 0);
}

int main(void)
{
	const struct CMUnitTest cases[] = {
		ON_BOTH(parameters_reach_the_peer_and_the_qps),
		CASE(read_depths_follow_the_last_offer),
		CASE(the_type_of_service_is_roces_traffic_class),
		ON_BOTH(a_rejection_carries_data),
		ON_BOTH(destroying_a_request_rejects_it),
		ON_BOTH(a_requester_can_give_up),
		CASE_AT(disconnecting_ends_in_timewait, ETHERNET),
		ON_BOTH(both_ends_can_disconnect_at_once),
		ON_BOTH(notify_stands_in_for_a_late_rtu),
		ON_BOTH(a_request_waits_a_moment_for_its_listener),
		ON_BOTH(a_killed_peer_disconnects),
	};

	return cmocka_run_group_tests(cases, NULL, NULL);
}
