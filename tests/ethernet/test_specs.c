/*
 * What each flow spec matches, and which flows are refused.
 *
 * cases: listed
 * fabric: private
 */
#include "ethernet.h"

/* clang-format off */
#define ALL_ONES_MAC { 0xff, 0xff, 0xff, 0xff, 0xff, 0xff }
#define LABEL MASKED(label, BE32(0x12345000), BE32(0xfffff000))
#define V6 .ipv6 = true
#define IS_TCP .protocol = IPPROTO_TCP

static const struct match {
	const char *name;
	struct rule rule;
	struct packet hit, misses[2];
} matches[] = {
	{ "destination MAC",
	  { .specs = { ETH(.val.dst_mac = { 2, 1, 2, 3, 4, 5 }, .mask.dst_mac = ALL_ONES_MAC) } },
	  { .outer.dest_mac = { 2, 1, 2, 3, 4, 5 } },
	  { { .outer.dest_mac = { 2, 1, 2, 3, 4, 4 } }, { .outer.source_mac = { 2, 1, 2, 3, 4, 5 } } } },
	{ "masked source MAC",
	  { .specs = { ETH(.val.src_mac = { 2, 7, 9 }, .mask.src_mac = { 0xff, 0x0f }) } },
	  { .outer.source_mac = { 2, 0x17, 1 } },
	  { { .outer.source_mac = { 2, 6, 9 } } } },
	{ "EtherType behind tags",
	  { .specs = { ETH(EXACT16(ether_type, ETH_P_IPV6)) } },
	  { .outer = { V6, .service_vlan = 1, .vlan = 2 } },
	  { { .outer.vlan = 2 } } },
	{ "VLAN",
	  { .specs = { ETH(MASKED(vlan_tag, BE16(100), BE16(0xfff))) } },
	  { .outer.vlan = 0xe000 | 100 },
	  { { .outer.vlan = 101 }, { .outer.service_vlan = 100 } } },
	{ "VLAN priority 0 needs a tag",
	  { .specs = { ETH(MASKED(vlan_tag, 0, BE16(0xe000))) } },
	  { .outer.vlan = 5 },
	  { { .outer.vlan = 0x2005 } } },
	{ "any IPv4",
	  { .specs = { IPV4() } },
	  { .outer.options = true },
	  { { .outer = { V6 } }, { .outer.ethertype = ETH_P_ARP } } },
	{ "IPv4 addresses",
	  { .specs = { IPV4(EXACT32(src_ip, IP4(1, 2, 3, 4)), MASKED(dst_ip, IP4(9, 0, 7, 0), IP4(255, 0, 255, 0))) } },
	  { .outer = { .source = "1.2.3.4", .dest = "9.1.7.1" } },
	  { { .outer = { .source = "1.2.3.4", .dest = "9.0.6.0" } }, { .outer = { V6, .source = "102:304::", .dest = "900:700::" } } } },
	{ "IPv4 protocol and TOS",
	  { .specs = { IPV4_EXT(MASKED(proto, IPPROTO_ICMP, 0xff), MASKED(tos, 0xb8, 0xfc)) } },
	  { .outer = { .protocol = IPPROTO_ICMP, .tos = 0xbb } },
	  { { .outer.tos = 0xb8 }, { .outer.protocol = IPPROTO_ICMP } } },
	{ "IPv6 addresses",
	  { .specs = { IPV6(.val.src_ip = { 0xfd }, .mask.src_ip = { 0xff }, .val.dst_ip = { [15] = 9 }, .mask.dst_ip = { [15] = 0xff }) } },
	  { .outer = { V6, .source = "fd12::1", .dest = "fd00::9" } },
	  { { .outer = { V6, .source = "fd12::1" } }, { .outer = { V6, .dest = "fd00::9" } } } },
	{ "IPv6 label, class and next header",
	  { .specs = { IPV6(MASKED(flow_label, BE32(0xabcde), BE32(0xfffff)), MASKED(traffic_class, 0x5a, 0xff), MASKED(next_hdr, IPPROTO_UDP, 0xff)) } },
	  { .outer = { V6, .flow_label = 0xabcde, .tos = 0x5a, .options = true } },
	  { { .outer = { V6, .flow_label = 0xabcdf, .tos = 0x5a } }, { .outer = { V6, .flow_label = 0xabcde, .tos = 0x5b } } } },
	{ "TCP ports",
	  { .specs = { TCP(EXACT16(src_port, 80), MASKED(dst_port, BE16(0x8000), BE16(0x8000))) } },
	  { .outer = { V6, IS_TCP, .source_port = 80, .dest_port = 40000 } },
	  { { .outer = { .source_port = 80, .dest_port = 40000 } }, { .outer = { IS_TCP, .source_port = 80 } } } },
	{ "a fragment has no ports",
	  { .specs = { TO_PORT(53) } },
	  { .outer.dest_port = 53 },
	  { { .outer = { .dest_port = 53, .fragment = true } }, { .outer = { V6, .dest_port = 53, .fragment = true } } } },
	{ "a fragment has a protocol",
	  { .specs = { TCP() } },
	  { .outer = { V6, IS_TCP, .fragment = true } } },
	{ "VXLAN",
	  { .specs = { VNI(0xabcdef) } },
	  { .tunnel = VXLAN, .tunnel_id = 0xabcdef },
	  { { .tunnel = VXLAN, .tunnel_id = 0xabcdee }, { .tunnel = GENEVE, .tunnel_id = 0xabcdef } } },
	{ "GRE",
	  { .specs = { GRE_SPEC(EXACT16(protocol, ETH_P_TEB), EXACT32(key, BE32(0x1020304))) } },
	  { .tunnel = GRE, .tunnel_id = 0x1020304 },
	  { { .tunnel = GRE_IP, .tunnel_id = 0x1020304 }, { .tunnel = GRE } } },
	{ "MPLS, and the IP behind it",
	  { .specs = { ETH(EXACT16(ether_type, ETH_P_MPLS_UC)), MPLS(LABEL), IPV6() } },
	  { .outer = { V6, .mpls = 0x12345040 } },
	  { { .outer = { V6, .mpls = 0x12346140 } }, { .outer.mpls = 0x12345140 } } },
	{ "MPLS over UDP",
	  { .specs = { UDP(), MPLS(LABEL) } },
	  { .tunnel = MPLS_OVER_UDP, .tunnel_id = 0x12345000 },
	  { { .tunnel = MPLS_OVER_UDP, .tunnel_id = 0x12344000 }, { .outer.mpls = 0x12345100 } } },
	{ "MPLS over GRE",
	  { .specs = { GRE_SPEC(), MPLS(LABEL), INSIDE(ipv4, IPV4) } },
	  { .tunnel = MPLS_OVER_GRE, .tunnel_id = 0x12345000 },
	  { { .tunnel = MPLS_OVER_UDP, .tunnel_id = 0x12345000 }, { .tunnel = GRE_IP, .tunnel_id = 0x12345000 } } },
	{ "inner Ethernet",
	  { .specs = { INSIDE(eth, ETH, EXACT16(vlan_tag, 9), .val.dst_mac = { 6 }, .mask.dst_mac = { 0xff }) } },
	  { .tunnel = GENEVE, .inner = { .vlan = 9, .dest_mac = { 6 } } },
	  { { .outer = { .vlan = 9, .dest_mac = { 6 } } }, { .tunnel = GENEVE, .inner.vlan = 9 } } },
	{ "inner MPLS",
	  { .specs = { INSIDE(mpls, MPLS, LABEL) } },
	  { .tunnel = VXLAN, .inner.mpls = 0x12345100 },
	  { { .tunnel = VXLAN, .outer.mpls = 0x12345100 } } },
	{ "inner IPv4 and TCP",
	  { .specs = { INSIDE(ipv4_ext, IPV4_EXT, EXACT32(dst_ip, IP4(10, 0, 0, 2))), INSIDE(tcp_udp, TCP, EXACT16(dst_port, 22)) } },
	  { .tunnel = GRE_IP, .outer = { V6 }, .inner = { IS_TCP, .dest_port = 22 } },
	  { { .outer = { IS_TCP, .dest = "10.0.0.2", .dest_port = 22 } }, { .tunnel = VXLAN, .inner.dest_port = 22 } } },
	{ "ten specs",
	  { .specs = { ETH(), IPV4(), TO_PORT(4789), VNI(5), INSIDE(eth, ETH), INSIDE(mpls, MPLS), INSIDE(ipv6, IPV6),
		       INSIDE(tcp_udp, UDP, EXACT16(src_port, 7)), MPLS(), TAG(0) } },
	  { .tunnel = VXLAN, .tunnel_id = 5, .inner = { V6, .source_port = 7 } },
	  { { .tunnel = VXLAN, .tunnel_id = 5, .inner = { V6 } }, { .tunnel = VXLAN, .tunnel_id = 5, .inner.source_port = 7 } } },
};

static const struct refusal {
	const char *name;
	int error;
	struct rule rule;
} refusals[] = {
	{ "eleven specs", EINVAL, { .specs = { ETH(), ETH(), ETH(), ETH(), ETH(), ETH(), ETH(), ETH(), ETH(), ETH(), ETH() } } },
	{ "priority", ENOMEM, { .priority = 16 } },
	{ "flag", EINVAL, { .flags = 1 << 3 } },
	{ "type", EINVAL, { .type = IBV_FLOW_ATTR_SNIFFER + 1 } },
	{ "default that continues", EINVAL, { IBV_FLOW_ATTR_ALL_DEFAULT, IBV_FLOW_ATTR_FLAGS_DONT_TRAP } },
	{ "egress default", EINVAL, { IBV_FLOW_ATTR_MC_DEFAULT, IBV_FLOW_ATTR_FLAGS_EGRESS } },
	{ "other EtherType", EINVAL, { .specs = { ETH(EXACT16(ether_type, ETH_P_IP)), IPV6() } } },
	{ "other inner EtherType", EINVAL, { .specs = { INSIDE(eth, ETH, EXACT16(ether_type, ETH_P_IPV6)), INSIDE(ipv4, IPV4) } } },
	{ "part of an EtherType", EINVAL, { .specs = { ETH(MASKED(ether_type, BE16(ETH_P_IP), BE16(0xff00))), IPV4() } } },
	{ "TCP and UDP", EINVAL, { .specs = { TCP(), UDP() } } },
	{ "protocol and UDP", EINVAL, { .specs = { IPV4_EXT(MASKED(proto, IPPROTO_TCP, 0xff)), UDP() } } },
	{ "UDP and GRE", EINVAL, { .specs = { UDP(), GRE_SPEC() } } },
	{ "TTL", EOPNOTSUPP, { .specs = { IPV4_EXT(.mask.ttl = 1) } } },
	{ "IPv4 flags", EOPNOTSUPP, { .specs = { IPV4_EXT(.mask.flags = 1) } } },
	{ "hop limit", EOPNOTSUPP, { .specs = { IPV6(.mask.hop_limit = 1) } } },
	{ "GRE flags", EOPNOTSUPP, { .specs = { GRE_SPEC(.mask.c_ks_res0_ver = 1) } } },
	{ "ESP", EOPNOTSUPP, { .specs = { SPEC(esp, IBV_FLOW_SPEC_ESP) } } },
	{ "flow label", EINVAL, { .specs = { IPV6(.val.flow_label = BE32(1 << 20)) } } },
	{ "VNI", EINVAL, { .specs = { VNI(1 << 24) } } },
	{ "inner VXLAN", EINVAL, { .specs = { INSIDE(tunnel, VXLAN_TUNNEL) } } },
	{ "tag", EINVAL, { .specs = { TAG(1 << 24) } } },
};
/* clang-format on */

static void matching(void)
{
	struct queue *queue, *rest;

	wire_start();
	queue = QUEUE();
	rest = queue_for(RULE(.type = IBV_FLOW_ATTR_ALL_DEFAULT));
	for (size_t i = 0; i < ARRAY_SIZE(matches); i++) {
		const struct match *match = &matches[i];
		struct test_frame frame;
		struct ibv_flow *flow;

		note("%s", match->name);
		flow = add_flow(queue->qp, &match->rule);
		for (size_t n = 0; n < ARRAY_SIZE(match->misses); n++) {
			frame = wire_packet(&match->misses[n]);
			expect_frame(rest, &frame);
		}
		frame = wire_packet(&match->hit);
		expect_frame(queue, &frame);
		discard(flow);
		wire_send(&frame);
		expect_frame(rest, &frame);
	}
	finish();
}

static void refused(void)
{
	struct ibv_flow_attr wrong_port = { .size = sizeof(wrong_port),
					    .port = 2 };
	struct ibv_qp *qp = QUEUE()->qp;

	for (size_t i = 0; i < ARRAY_SIZE(refusals); i++) {
		note("%s", refusals[i].name);
		assert_refused(try_flow(qp, &refusals[i].rule),
			       refusals[i].error);
	}
	assert_refused(ibv_create_flow(qp, &wrong_port), EINVAL);
	assert_refused(try_flow(end_create()->qp, RULE()), EINVAL);
	assert_string_equal(flows(".rules"), "[]");
	finish();
}

const struct test_case cases[] = {
	CASE(matching, ROCE_ONLY),
	CASE(refused, ROCE_ONLY),
	END_OF_CASES,
};
