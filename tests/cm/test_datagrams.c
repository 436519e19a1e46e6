/*
 * UD: looking a service up, and multicast.
 *
 * fabric: private
 * variants: default sanitize rdma-core
 */
#include <arpa/inet.h>
#include <rdma/rdma_verbs.h>

#include "ends.h"

#define GROUP "239.1.2.3"

static void assert_datagram_flows(struct rdma_cm_id *from,
				  struct rdma_cm_id *to,
				  struct rdma_ud_param target)
{
	char sent[] = "some data", received[40 + sizeof(sent)] = "";
	struct ibv_mr *mr = rdma_reg_msgs(to, received, sizeof(received));
	struct ibv_ah *ah = ibv_create_ah(from->pd, &target.ah_attr);
	struct ibv_wc wc;

	assert_true(mr && ah);
	assert_int_equal(target.qkey, RDMA_UDP_QKEY);
	assert_ok(rdma_post_recv(to, NULL, received, sizeof(received), mr));
	assert_ok(rdma_post_ud_send(from, NULL, sent, sizeof(sent), NULL,
				    IBV_SEND_INLINE, ah, target.qp_num));
	assert_int_equal(rdma_get_recv_comp(to, &wc), 1);
	assert_int_equal(wc.status, IBV_WC_SUCCESS);
	assert_string_equal(received + 40, sent);
	ibv_destroy_ah(ah);
	rdma_dereg_mr(mr);
}

static void a_look_up_gives_the_qp_and_private_data(void **state)
{
	struct rdma_cm_id *listener = listen_at(*state, RDMA_PS_UDP), *server;
	struct rdma_cm_id *client = route_to(*state, listener);
	const struct rdma_cm_event *event;

	add_qp(client);
	assert_ok(rdma_connect(client, &(struct rdma_conn_param){ "who", 4 }));
	event = expect(passive, RDMA_CM_EVENT_CONNECT_REQUEST, 0);
	assert_int_equal(event->param.ud.private_data_len, 180);
	assert_string_equal(event->param.ud.private_data, "who");
	server = event->id;
	add_qp(server);
	assert_ok(rdma_accept(server, &(struct rdma_conn_param){ "me", 3 }));
	event = expect(active, RDMA_CM_EVENT_ESTABLISHED, 0);
	assert_int_equal(event->param.ud.private_data_len, 136);
	assert_string_equal(event->param.ud.private_data, "me");
	assert_int_equal(event->param.ud.qp_num, server->qp->qp_num);
	assert_datagram_flows(client, server, event->param.ud);
}

static void a_failed_look_up_is_unreachable(void **state)
{
	struct pair pair = request(listen_at(*state, RDMA_PS_UDP), *state);
	struct rdma_cm_id *late = route_to(*state, pair.listener);

	assert_ok(rdma_reject(pair.server, "no", 3));
	assert_string_equal(expect(active, RDMA_CM_EVENT_UNREACHABLE, 2)
				    ->param.ud.private_data,
			    "no");
	destroy(pair.listener);
	assert_ok(rdma_connect(late, without_qp()));
	expect(active, RDMA_CM_EVENT_UNREACHABLE, 1);
	assert_explained("no rdma_cm id listens");
}

static struct rdma_cm_id *bound_at(const char *ip)
{
	struct rdma_cm_id *id = new_id(active, RDMA_PS_UDP);

	assert_ok(rdma_bind_addr(id, address(ip, 0)));
	add_qp(id);
	return id;
}

static struct rdma_ud_param join(struct rdma_cm_id *id, const char *group,
				 uint32_t flags)
{
	struct rdma_cm_join_mc_attr_ex attr = {
		RDMA_CM_JOIN_MC_ATTR_ADDRESS | RDMA_CM_JOIN_MC_ATTR_JOIN_FLAGS,
		flags, address(group, 0)
	};

	assert_ok(rdma_join_multicast_ex(id, &attr, NULL));
	return expect(active, RDMA_CM_EVENT_MULTICAST_JOIN, 0)->param.ud;
}

static const char *gid_of(struct rdma_ud_param group)
{
	static char text[INET6_ADDRSTRLEN];

	return inet_ntop(AF_INET6, &group.ah_attr.grh.dgid, text, sizeof(text));
}

static void a_group_outlasts_one_of_its_members(void **state)
{
	struct rdma_cm_id *first = bound_at(*state), *second = bound_at(*state);
	struct rdma_cm_id *sender = bound_at(*state);
	struct rdma_ud_param group = join(first, GROUP, 0), again;

	assert_string_equal(gid_of(group), strcmp(*state, ETHERNET)
						   ? "ff12:4001:ffff::f01:203"
						   : "::ffff:" GROUP);
	join(second, GROUP, 0);
	assert_ok(rdma_leave_multicast(first, address(GROUP, 0)));
	/* Had the group ended, this one would get its LID. */
	join(first, "239.9.9.9", 0);
	again = join(sender, GROUP, RDMA_MC_JOIN_FLAG_SENDONLY_FULLMEMBER);
	assert_int_equal(again.ah_attr.dlid, group.ah_attr.dlid);
	assert_datagram_flows(sender, second, again);
	assert_ok(rdma_leave_multicast(first, address("239.9.9.9", 0)));
	assert_ok(rdma_leave_multicast(second, address(GROUP, 0)));
	assert_ok(rdma_leave_multicast(sender, address(GROUP, 0)));
}

static void the_sa_maps_ipv6_and_chooses_for_a_wildcard(void **state)
{
	struct rdma_cm_id *id = new_id(active, RDMA_PS_UDP);

	assert_ok(rdma_bind_addr(id, address(INFINIBAND, 0)));
	assert_string_equal(gid_of(join(id, "ff05::1:3", 0)),
			    "ff12:6001:ffff::1:3");
	assert_memory_equal(gid_of(join(id, "0.0.0.0", 0)), "ff12:a01b:", 10);
	assert_ok(rdma_leave_multicast(id, address("ff05::1:3", 0)));
	assert_ok(rdma_leave_multicast(id, address("0.0.0.0", 0)));
}

static void joining_needs_a_ud_id_with_a_device(void **state)
{
	struct rdma_cm_id *id = new_id(active, RDMA_PS_TCP);

	assert_fails(rdma_join_multicast(id, address(GROUP, 0), NULL), EINVAL);
	assert_explained("bound to a device's address");
	assert_ok(rdma_bind_addr(id, address(ETHERNET, 0)));
	assert_fails(rdma_join_multicast(id, address(GROUP, 0), NULL), EINVAL);
	assert_explained("needs a UD id");
}

int main(void)
{
	const struct CMUnitTest cases[] = {
		ON_BOTH(a_look_up_gives_the_qp_and_private_data),
		ON_BOTH(a_failed_look_up_is_unreachable),
		ON_BOTH(a_group_outlasts_one_of_its_members),
		CASE_AT(a_group_outlasts_one_of_its_members, "127.0.0.1"),
		CASE(the_sa_maps_ipv6_and_chooses_for_a_wildcard),
		CASE(joining_needs_a_ud_id_with_a_device),
	};

	return cmocka_run_group_tests(cases, NULL, NULL);
}
