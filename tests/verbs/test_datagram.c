/*
 * Unreliable datagrams: address handles, the GRH, Q_Keys and multicast.
 *
 * cases: listed
 * fabric: private
 */
#include "harness.h"

#include <netinet/ip.h>

#define LENGTH 200
#define TRAFFIC_CLASS 0x68
#define FLOW_LABEL 0x12345
#define SERVICE_LEVEL 3
#define MULTICAST_QPN 0xffffff

static void use_ah(struct end *end, struct ibv_ah *ah)
{
	assert_non_null(ah);
	assert_ok(ibv_destroy_ah(end->ah));
	end->ah = ah;
}

static void bad_address_handles(void)
{
	struct ibv_ah_attr good = path_to(&end_create()->local), attr = good;

	attr.port_num = 2;
	assert_null(ibv_create_ah(device()->pd, &attr));
	if (!form.roce)
		return;
	attr = good;
	attr.is_global = 0;
	assert_refused(ibv_create_ah(device()->pd, &attr), EINVAL);
	attr = good;
	attr.grh.sgid_index = 7;
	assert_null(ibv_create_ah(device()->pd, &attr));
}

static void check_infiniband_grh(const struct end *end)
{
	const struct ibv_grh *grh = (const void *)end->bytes;

	assert_int_equal(be32toh(grh->version_tclass_flow),
			 6U << 28 | TRAFFIC_CLASS << 20 | FLOW_LABEL);
	/* BTH, DETH, the payload and the ICRC. */
	assert_int_equal(be16toh(grh->paylen), 12 + 8 + LENGTH + 4);
	assert_int_equal(grh->next_hdr, 0x1b);
	assert_int_equal(grh->hop_limit, 64);
	assert_memory_equal(&grh->sgid, &end->remote.gid, 16);
	assert_memory_equal(&grh->dgid, &end->local.gid, 16);
}

/* RoCE v2 leaves the IPv4 header in the second half. */
static void check_ipv4_header(const struct end *end)
{
	const struct iphdr *ip = (const void *)(end->bytes + GRH_SIZE / 2);

	assert_int_equal(ip->version, 4);
	assert_int_equal(ip->ihl, 5);
	assert_int_equal(ip->tos & ~IPTOS_ECN_MASK, TRAFFIC_CLASS);
	assert_int_equal(be16toh(ip->tot_len), 20 + 8 + 12 + 8 + LENGTH + 4);
	assert_int_equal(ip->ttl, 64);
	assert_int_equal(ip->protocol, IPPROTO_UDP);
	assert_memory_equal(&ip->saddr, &end->remote.gid.raw[12], 4);
	assert_memory_equal(&ip->daddr, &end->local.gid.raw[12], 4);
}

/* Check where a datagram came from, and answer with nothing else to go by. */
static void answer(struct peer *parent)
{
	struct end *end = connect_to(parent);
	struct ibv_sge sge = sge_in(end->buffer, 0, GRH_SIZE + LENGTH);
	struct ibv_wc wc;

	post_scatter(end, 1, &sge, 1);
	meet(parent);
	wc = expect_received(end, 1, LENGTH);
	expect_filled(end->bytes + GRH_SIZE, LENGTH, 1);
	assert_int_equal(wc.src_qp, end->remote.qpn);
	assert_int_equal(!!(wc.wc_flags & IBV_WC_GRH),
			 form.roce || options.global);
	if (form.roce) {
		check_ipv4_header(end);
		/* UCX learns from this that it is IPv4, and UDP. */
		assert_int_equal(wc.sl, 0xa);
	} else {
		assert_int_equal(wc.slid, end->remote.lid);
		assert_int_equal(wc.sl, SERVICE_LEVEL);
		assert_int_equal(wc.pkey_index, 0);
		if (options.global)
			check_infiniband_grh(end);
	}
	use_ah(end, ibv_create_ah_from_wc(device()->pd, &wc, (void *)end->bytes,
					  PORT));
	post(end, IBV_WR_SEND, 2, GRH_SIZE, LENGTH);
	expect_done(end, 2);
}

static void reply_by_completion(void)
{
	struct peer peer = peer_start(OTHER_HOST, answer);
	struct end *end = connect_to(&peer);
	struct ibv_ah_attr attr = path_to(&end->remote);

	attr.sl = SERVICE_LEVEL;
	attr.grh.traffic_class = TRAFFIC_CLASS;
	attr.grh.flow_label = FLOW_LABEL;
	use_ah(end, ibv_create_ah(device()->pd, &attr));
	fill(end->bytes, LENGTH, 1);
	post_receive(end, 2, KIB, LENGTH);
	meet(&peer);
	post(end, IBV_WR_SEND, 1, 0, LENGTH);
	expect_received(end, 2, LENGTH);
	expect_payload(end->bytes + KIB, LENGTH, 1);
	peer_finish(&peer);
}

static void reply_by_grh(void)
{
	options.global = true;
	reply_by_completion();
}

/* Both are link-local, and these packets keep a whole GRH or IPv6 header. */
static void other_roce_gids(void)
{
	for (int index = 0; index < 2; index++) {
		struct end *a, *b;
		struct ibv_grh *grh;

		device()->gid_index = index;
		assert_ok(ibv_query_gid(device()->context, PORT, index,
					&device()->gid));
		create_pair(&a, &b);
		exchange(a, b, LENGTH);
		grh = (void *)b->grh->bytes;
		assert_int_equal(grh->next_hdr, index ? IPPROTO_UDP : 0x1b);
		assert_memory_equal(&grh->sgid, &a->local.gid, 16);
	}
}

static void send_with_qkey(struct end *a, uint32_t qkey)
{
	struct request request;

	request_init(&request, a, IBV_WR_SEND, 1, 0, LENGTH);
	request.wr.wr.ud.remote_qkey = qkey;
	post_request(a, &request);
	expect_done(a, 1);
}

static uint32_t qkey_violations(void)
{
	struct ibv_port_attr attr;

	assert_ok(ibv_query_port(device()->context, PORT, &attr));
	return attr.qkey_viol_cntr;
}

static void qkeys(void)
{
	struct end *a, *b;

	create_pair(&a, &b);
	post_receive(b, 1, 0, LENGTH);
	assert_int_equal(qkey_violations(), 0);
	send_with_qkey(a, QKEY + 1);
	WAIT_UNTIL(qkey_violations() == 1);
	expect_no_completion(b->recv_cq);
	/* The top bit selects the QP's own. */
	send_with_qkey(a, 0x80000000);
	expect_received(b, 1, LENGTH);
}

static void without_a_receive_it_is_dropped(void)
{
	struct end *a, *b;

	create_pair(&a, &b);
	post(a, IBV_WR_SEND, 1, 0, LENGTH);
	expect_done(a, 1);
	WAIT_UNTIL(counter("hw_counters/out_of_buffer") == 1);
	exchange(a, b, LENGTH + 1);
}

static void to_nobody_it_is_dropped(void)
{
	struct end *a, *b, *c = end_create();

	create_pair(&a, &b);
	end_step(c, IBV_QPS_INIT);
	post_receive(c, 1, 0, LENGTH);
	for (int i = 0; i < 2; i++) {
		a->remote.qpn = i ? c->local.qpn : 0xabcdef;
		send_with_qkey(a, QKEY);
	}
	a->remote = b->local;
	exchange(a, b, LENGTH);
	expect_no_completion(c->recv_cq);
}

static struct address group(int number)
{
	static const union ibv_gid infiniband = { { 0xff, 0x12, 0x40, 0x1b,
						    0xff, 0xff } };
	static const union ibv_gid ipv4 = { { [10] = 0xff, 0xff, 239, 1, 1 } };
	struct address address = { .gid = form.roce ? ipv4 : infiniband,
				   .lid = form.roce ? 0 : 0xc000 + number,
				   .qpn = MULTICAST_QPN };

	address.gid.raw[15] = number;
	return address;
}

static int membership(struct end *end, int number, bool member)
{
	struct address address = group(number);

	return (member ? ibv_attach_mcast
		       : ibv_detach_mcast)(end->qp, &address.gid, address.lid);
}

/* An end that sends to a group, and has receives 1 and 2 posted. */
static struct end *group_end(int number)
{
	struct address address = group(number);
	struct end *end;

	options.global = true;
	end = end_create();
	end_connect(end, &address);
	post_receive(end, 1, 1 * KIB, LENGTH);
	post_receive(end, 2, 2 * KIB, LENGTH);
	return end;
}

static void announce(struct end *end, int id)
{
	fill(end->bytes, LENGTH, id);
	post(end, IBV_WR_SEND, id, 0, LENGTH);
	expect_done(end, id);
}

static void expect_announcement(struct end *end, int id)
{
	assert_true(expect_received(end, id, LENGTH).wc_flags & IBV_WC_GRH);
	expect_payload(end->bytes + id * KIB, LENGTH, id);
	assert_memory_equal(end->grh->bytes + GRH_SIZE - 4,
			    &end->remote.gid.raw[12], 4);
}

static void listen_to_group(struct peer *parent)
{
	struct end *stays = group_end(1), *leaves = group_end(1);
	struct end *elsewhere = group_end(2);

	assert_ok(membership(stays, 1, true));
	assert_ok(membership(leaves, 1, true));
	assert_ok(membership(elsewhere, 2, true));
	meet(parent);
	expect_announcement(stays, 1);
	expect_announcement(leaves, 1);
	assert_ok(membership(leaves, 1, false));
	meet(parent);
	expect_announcement(stays, 2);
	expect_no_completion(leaves->recv_cq);
	expect_no_completion(elsewhere->recv_cq);
	assert_ok(membership(stays, 1, false));
	assert_ok(membership(elsewhere, 2, false));
}

static void multicast_reaches_processes_and_hosts(void)
{
	static const char *const hosts[] = { SAME_HOST, OTHER_HOST, OTHER_HOST,
					     "third" };
	struct peer peers[ARRAY_SIZE(hosts)];
	struct end *sender;

	for (size_t i = 0; i < ARRAY_SIZE(peers); i++)
		peers[i] = peer_start(hosts[i], listen_to_group);
	sender = group_end(1);
	for (int id = 1; id <= 2; id++) {
		for (size_t i = 0; i < ARRAY_SIZE(peers); i++)
			meet(&peers[i]);
		announce(sender, id);
	}
	for (size_t i = 0; i < ARRAY_SIZE(peers); i++)
		peer_finish(&peers[i]);
	expect_no_completion(sender->recv_cq);
}

static void multicast_membership(void)
{
	struct end *end = group_end(1);

	assert_int_equal(membership(end, 1, false), EINVAL);
	assert_int_equal(
		ibv_attach_mcast(end->qp, &end->local.gid, end->remote.lid),
		EINVAL);
	assert_ok(membership(end, 1, true));
	assert_ok(membership(end, 1, true));
	assert_int_equal(ibv_destroy_qp(end->qp), EBUSY);
	/* A member hears itself, once. */
	announce(end, 1);
	expect_announcement(end, 1);
	assert_ok(membership(end, 1, false));
	announce(end, 2);
	expect_no_completion(end->recv_cq);
}

static void only_ud_joins_groups(void)
{
	assert_int_equal(membership(end_create(), 1, true), EINVAL);
}

const struct test_case cases[] = {
	CASE(bad_address_handles, UD),
	CASE(reply_by_completion, UD | BOTH_APIS),
	CASE(reply_by_grh, UD | IB_ONLY),
	CASE(other_roce_gids, UD | ROCE_ONLY),
	CASE(qkeys, UD),
	CASE(without_a_receive_it_is_dropped, UC | UD),
	CASE(to_nobody_it_is_dropped, UD),
	CASE(multicast_reaches_processes_and_hosts, UD),
	CASE(multicast_membership, UD | BOTH_APIS),
	CASE(only_ud_joins_groups, RC | UC),
	END_OF_CASES,
};
