/*
 * Binding, and resolving addresses and routes.
 *
 * fabric: private
 * variants: default sanitize rdma-core
 */
#include <arpa/inet.h>
#include <ifaddrs.h>
#include <infiniband/ib.h>

#include "ends.h"

#define PORT 7000

static const char *device_of(const struct rdma_cm_id *id)
{
	return id->verbs ? ibv_get_device_name(id->verbs->device) : "none";
}

static void set_flag(struct rdma_cm_id *id, int option, int value)
{
	assert_ok(rdma_set_option(id, RDMA_OPTION_ID, option, &value,
				  sizeof(value)));
}

static struct rdma_cm_id *bind_at(const char *ip, int port)
{
	struct rdma_cm_id *id = new_id(passive, RDMA_PS_TCP);

	assert_ok(rdma_bind_addr(id, address(ip, port)));
	return id;
}

static void an_address_chooses_the_device(void **state)
{
	static const char *const rows[][2] = {
		{ "0.0.0.0", "none" },
		{ "::", "none" },
		{ "127.0.0.1", "none" },
		{ "::1", "none" },
		{ INFINIBAND, "mlx5_0" },
		{ ETHERNET, "mlx5_1" },
		{ "::ffff:" ETHERNET, "mlx5_1" },
		{ "fe80::2:c903:0:10", "mlx5_0" },
		{ "fe80::202:c9ff:fe00:11", "mlx5_1" },
	};

	for (size_t i = 0; i < sizeof(rows) / sizeof(rows[0]); i++) {
		struct rdma_cm_id *id = bind_at(rows[i][0], 0);

		assert_string_equal(device_of(id), rows[i][1]);
		assert_string_equal(ip_of(rdma_get_local_addr(id)), rows[i][0]);
		assert_in_range(ntohs(rdma_get_src_port(id)), 32768, 60999);
	}
}

static void a_loopback_server_has_a_device(void **state)
{
	struct rdma_cm_id *listener = bind_at("127.0.0.1", PORT);

	assert_string_equal(device_of(listener), "mlx5_0");
	assert_ok(rdma_listen(listener, 0));
	assert_ptr_equal(request(listener, "127.0.0.1").server->verbs,
			 listener->verbs);
}

static void the_default_host_has_the_machines_addresses(void **state)
{
	struct ifaddrs *all;

	assert_ok(getifaddrs(&all));
	for (struct ifaddrs *at = all; at; at = at->ifa_next) {
		struct pair pair;
		char ip[INET_ADDRSTRLEN];

		if (!at->ifa_addr || at->ifa_addr->sa_family != AF_INET)
			continue;
		strcpy(ip, ip_of(at->ifa_addr)); /* NOLINT(*.strcpy) */
		pair = request(listen_at(ip, RDMA_PS_TCP), ip);
		establish(&pair);
		assert_data_flows(pair.client, pair.server);
	}
	freeifaddrs(all);
}

static void binding_fails_as_on_linux(void **state)
{
	struct rdma_cm_id *holder = bind_at(ETHERNET, PORT);
	struct rdma_cm_id *id = new_id(active, RDMA_PS_TCP);

	assert_fails(rdma_bind_addr(id, address("127.1.0.9", 0)),
		     EADDRNOTAVAIL);
	assert_explained("127.1.0.9:0: that is no address of node0");
	assert_fails(rdma_bind_addr(id, address(ETHERNET, PORT)), EADDRINUSE);
	assert_explained("another rdma_cm id is bound to that port");
	assert_fails(rdma_bind_addr(id, address("0.0.0.0", PORT)),
		     EADDRNOTAVAIL);
	assert_explained("0.0.0.0:7000");
	assert_fails(rdma_bind_addr(holder, address(ETHERNET, 0)), EINVAL);
	assert_explained("already in use");

	bind_at(INFINIBAND, PORT);
	assert_ok(rdma_bind_addr(new_id(active, RDMA_PS_UDP),
				 address(ETHERNET, PORT)));
	destroy(holder);
	assert_ok(rdma_bind_addr(id, address(ETHERNET, PORT)));
}

static void a_reused_address_cannot_listen(void **state)
{
	struct rdma_cm_id *first = bind_at(ETHERNET, PORT);
	struct rdma_cm_id *second = new_id(passive, RDMA_PS_TCP);

	set_flag(first, RDMA_OPTION_ID_REUSEADDR, 1);
	set_flag(second, RDMA_OPTION_ID_REUSEADDR, 1);
	assert_ok(rdma_bind_addr(second, address(ETHERNET, PORT)));
	assert_fails(rdma_listen(second, 0), EADDRINUSE);
	assert_explained("another rdma_cm id");
	destroy(first);
	assert_ok(rdma_listen(second, 0));
}

static void each_family_can_have_its_own_listener(void **state)
{
	struct rdma_cm_id *ipv4 = listen_at("0.0.0.0", RDMA_PS_TCP);
	struct rdma_cm_id *ipv6 = new_id(passive, RDMA_PS_TCP);

	set_flag(ipv6, RDMA_OPTION_ID_AFONLY, 1);
	assert_ok(rdma_bind_addr(
		ipv6, address("::", ntohs(rdma_get_src_port(ipv4)))));
	assert_ok(rdma_listen(ipv6, 0));
	request(ipv6, "::1");
	request(ipv4, "127.0.0.1");
}

static void an_ipv6_wildcard_takes_both_families(void **state)
{
	static const char *const ips[] = {
		"127.0.0.1",	     "::1",
		INFINIBAND,	     ETHERNET,
		"fe80::2:c903:0:10", "fe80::202:c9ff:fe00:11",
	};
	struct rdma_cm_id *listener = listen_at("::", RDMA_PS_TCP);

	for (size_t i = 0; i < sizeof(ips) / sizeof(ips[0]); i++) {
		struct pair pair = request(listener, ips[i]);

		assert_string_equal(ip_of(rdma_get_local_addr(pair.server)),
				    ips[i]);
		assert_string_equal(ip_of(rdma_get_peer_addr(pair.server)),
				    ips[i]);
		assert_int_equal(rdma_get_dst_port(pair.server),
				 rdma_get_src_port(pair.client));
		establish(&pair);
		assert_data_flows(pair.server, pair.client);
	}
}

static void a_listener_hears_only_its_address(void **state)
{
	struct rdma_cm_id *listener = listen_at(ETHERNET, RDMA_PS_TCP);

	assert_ok(rdma_connect(route_to(INFINIBAND, listener), without_qp()));
	expect(active, RDMA_CM_EVENT_REJECTED, 8);
	assert_explained("which is mlx5_0 on node0");
	assert_ok(rdma_connect(route_to("fe80::202:c9ff:fe00:11", listener),
			       without_qp()));
	expect(active, RDMA_CM_EVENT_REJECTED, 28);
	assert_explained("is for another address");
	assert_false(has_event(passive, 0));
}

static void resolving_fails_as_on_linux(void **state)
{
	struct rdma_cm_id *id = new_id(active, RDMA_PS_TCP);

	assert_fails(rdma_resolve_addr(id, NULL, address("203.0.113.1", 1), 10),
		     ENETUNREACH);
	assert_explained("on none of the fabric's networks");
	assert_ok(rdma_resolve_addr(id, NULL, address("127.2.0.9", 1), 10));
	expect(active, RDMA_CM_EVENT_ADDR_ERROR, -ETIMEDOUT);
	assert_explained("no host has that address");
	assert_fails(rdma_resolve_addr(id, NULL, address("::1", 1), 10),
		     EINVAL);
	assert_explained("different families");
	assert_ok(rdma_resolve_addr(id, NULL, address(INFINIBAND, 1), 10));
	expect(active, RDMA_CM_EVENT_ADDR_RESOLVED, 0);
	assert_fails(rdma_connect(id, without_qp()), EINVAL);
	assert_explained("after RDMA_CM_EVENT_ROUTE_RESOLVED");

	assert_fails(rdma_resolve_addr(new_id(active, RDMA_PS_TCP),
				       address(ETHERNET, 0),
				       address(INFINIBAND, 1), 10),
		     ENETUNREACH);
	assert_explained("it is on InfiniBand, and the source is not");
}

static void the_sa_knows_no_path_to_a_strange_gid(void **state)
{
	struct sockaddr_ib dest = { AF_IB, 0xffff };
	struct rdma_cm_id *id = new_id(active, RDMA_PS_IB);

	inet_pton(AF_INET6, "fe80::1234", &dest.sib_addr);
	assert_ok(rdma_resolve_addr(id, NULL, (struct sockaddr *)&dest, 10));
	expect(active, RDMA_CM_EVENT_ADDR_RESOLVED, 0);
	assert_ok(rdma_resolve_route(id, 20000));
	expect(active, RDMA_CM_EVENT_ROUTE_ERROR, -EINVAL);
	assert_explained("knows no path");
}

static void a_route_describes_the_ports(void **state)
{
	struct rdma_cm_id *id =
		route_to(*state, listen_at(*state, RDMA_PS_TCP));
	const struct ibv_sa_path_rec *path = id->route.path_rec;
	struct ibv_port_attr port;
	union ibv_gid gid;

	assert_false(ibv_query_port(id->verbs, 1, &port));
	assert_ok(ibv_query_gid(id->verbs, 1, port.lid ? 0 : 3, &gid));
	assert_int_equal(id->route.num_paths, 1);
	assert_int_equal(ntohs(path->dlid), port.lid);
	assert_int_equal(path->mtu, port.active_mtu);
	assert_int_equal(path->pkey, 0xffff);
	assert_memory_equal(&path->dgid, &gid, sizeof(gid));
	assert_memory_equal(&path->sgid, &gid, sizeof(gid));
}

static void a_program_can_bring_its_own_path(void **state)
{
	struct rdma_cm_id *listener = listen_at(INFINIBAND, RDMA_PS_TCP);
	const struct ibv_sa_path_rec *found =
		route_to(INFINIBAND, listener)->route.path_rec;
	struct rdma_cm_id *id = new_id(active, RDMA_PS_TCP);
	struct ibv_path_data data = {
		IBV_PATH_FLAG_GMP | IBV_PATH_FLAG_PRIMARY |
			IBV_PATH_FLAG_BIDIRECTIONAL,
		.path = { 0, found->dgid, found->sgid, found->dlid, found->slid,
			  .pkey = 0xffff, .mtu = IBV_MTU_512 },
	};

	assert_ok(
		rdma_resolve_addr(id, NULL, rdma_get_local_addr(listener), 10));
	expect(active, RDMA_CM_EVENT_ADDR_RESOLVED, 0);
	assert_ok(rdma_set_option(id, RDMA_OPTION_IB, RDMA_OPTION_IB_PATH,
				  &data, sizeof(data)));
	expect(active, RDMA_CM_EVENT_ROUTE_RESOLVED, 0);
	assert_ok(rdma_connect(id, without_qp()));
	id = expect(passive, RDMA_CM_EVENT_CONNECT_REQUEST, 0)->id;
	assert_int_equal(id->route.path_rec->mtu, IBV_MTU_512);
}

static void source_ports_differ(void **state)
{
	struct rdma_cm_id *listener = listen_at(ETHERNET, RDMA_PS_TCP);
	static bool taken[UINT16_MAX + 1];

	for (int i = 0; i < 1000; i++) {
		struct rdma_cm_id *id = i % 2 ? route_to(ETHERNET, listener)
					      : bind_at(ETHERNET, 0);

		assert_false(taken[rdma_get_src_port(id)]);
		taken[rdma_get_src_port(id)] = true;
	}
}

int main(void)
{
	const struct CMUnitTest cases[] = {
		CASE(an_address_chooses_the_device),
		CASE(a_loopback_server_has_a_device),
		CASE(the_default_host_has_the_machines_addresses),
		CASE(binding_fails_as_on_linux),
		CASE(a_reused_address_cannot_listen),
		CASE(each_family_can_have_its_own_listener),
		CASE(an_ipv6_wildcard_takes_both_families),
		CASE(a_listener_hears_only_its_address),
		CASE(resolving_fails_as_on_linux),
		CASE(the_sa_knows_no_path_to_a_strange_gid),
		ON_BOTH(a_route_describes_the_ports),
		CASE(a_program_can_bring_its_own_path),
		CASE(source_ports_differ),
	};

	return cmocka_run_group_tests(cases, NULL, NULL);
}
