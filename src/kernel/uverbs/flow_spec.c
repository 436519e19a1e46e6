#include "kernel/uverbs/flow_spec.h"

#include <errno.h>
#include <infiniband/verbs.h>
#include <linux/if_ether.h>
#include <netinet/in.h>
#include <rdma/ib_user_verbs.h>

#include "base/log.h"

#define TAG_LIMIT (1U << 24)
#define VNI_LIMIT (1U << 24)
#define FLOW_LABEL_LIMIT (1U << 20)

union filter {
	struct ib_uverbs_flow_eth_filter eth;
	struct ib_uverbs_flow_ipv4_filter ipv4;
	struct ib_uverbs_flow_ipv6_filter ipv6;
	struct ib_uverbs_flow_tcp_udp_filter ports;
	struct ib_uverbs_flow_tunnel_filter vxlan;
	struct ib_uverbs_flow_gre_filter gre;
	struct ib_uverbs_flow_mpls_filter mpls;
	struct ib_uverbs_flow_spec_esp_filter esp;
	/* An action's argument. */
	uint32_t number;
};

enum {
	VALUE,
	MASK
};

struct parser {
	struct flow_specs *out;
	/* The spec at hand: its filters, and the layer that it is about. */
	union filter filter[2];
	uint32_t type;
	uint32_t previous_type;
	struct layer_fields *layer[2];
	struct tunnel_fields *tunnel[2];
};

/* Copy a filter's field to the rule, value and mask. */
#define COPY(parser, part, to, from)                                           \
	for (int side = VALUE; side <= MASK; side++)                           \
	memcpy(&(parser)->part[side]->to, &(parser)->filter[side].from,        \
	       sizeof((parser)->filter[side].from))

/* A frame must have the headers that the rule looks at. */
#define REQUIRE(parser, part, bits)                                            \
	((parser)->part[VALUE]->has |= (bits),                                 \
	 (parser)->part[MASK]->has |= (bits))

static int set_protocol(struct parser *parser, uint8_t value, uint8_t mask)
{
	struct layer_fields **layer = parser->layer;

	if (!mask)
		return 0;
	if (layer[MASK]->protocol &&
	    (layer[MASK]->protocol != mask || layer[VALUE]->protocol != value))
		return refuse(-EINVAL,
			      "a flow asks for both IP protocol %u and %u",
			      layer[VALUE]->protocol, value);
	layer[VALUE]->protocol = value;
	layer[MASK]->protocol = mask;
	return 0;
}

static void require_ip(struct parser *parser, uint8_t version)
{
	parser->layer[VALUE]->has &= ~(HAS_IPV4 | HAS_IPV6);
	parser->layer[MASK]->has &= ~(HAS_IPV4 | HAS_IPV6);
	REQUIRE(parser, layer, version);
}

static int parse_eth(struct parser *parser)
{
	static const struct ib_uverbs_flow_eth_filter nothing;
	const struct ib_uverbs_flow_eth_filter *mask =
		&parser->filter[MASK].eth;

	COPY(parser, layer, dest_mac, eth.dst_mac);
	COPY(parser, layer, source_mac, eth.src_mac);
	COPY(parser, layer, ethertype, eth.ether_type);
	COPY(parser, layer, vlan, eth.vlan_tag);
	if (mask->vlan_tag)
		REQUIRE(parser, layer, HAS_VLAN);
	if ((parser->type & IBV_FLOW_SPEC_INNER) &&
	    memcmp(mask, &nothing, sizeof(nothing)) != 0)
		REQUIRE(parser, layer, HAS_ETHERNET);
	if (!parser->previous_type && parser->type == IBV_FLOW_SPEC_ETH)
		parser->out->multicast_only =
			mac_is_multicast(mask->dst_mac) &&
			mac_is_multicast(parser->filter[VALUE].eth.dst_mac);
	return 0;
}

static int parse_ipv4(struct parser *parser)
{
	const struct ib_uverbs_flow_ipv4_filter *value =
		&parser->filter[VALUE].ipv4;
	const struct ib_uverbs_flow_ipv4_filter *mask =
		&parser->filter[MASK].ipv4;

	if (mask->ttl || mask->flags)
		return refuse(-EOPNOTSUPP,
			      "mlx5 cannot match IPv4's TTL or flags");
	require_ip(parser, HAS_IPV4);
	COPY(parser, layer, source_ip, ipv4.src_ip);
	COPY(parser, layer, dest_ip, ipv4.dst_ip);
	COPY(parser, layer, traffic_class, ipv4.tos);
	if (!parser->previous_type && parser->type == IBV_FLOW_SPEC_IPV4)
		parser->out->multicast_only =
			IN_MULTICAST(be32toh(value->dst_ip));
	return set_protocol(parser, value->proto, mask->proto);
}

static int parse_ipv6(struct parser *parser)
{
	const struct ib_uverbs_flow_ipv6_filter *mask =
		&parser->filter[MASK].ipv6;

	if (mask->hop_limit)
		return refuse(-EOPNOTSUPP,
			      "mlx5 cannot match IPv6's hop limit");
	require_ip(parser, HAS_IPV6);
	COPY(parser, layer, source_ip, ipv6.src_ip);
	COPY(parser, layer, dest_ip, ipv6.dst_ip);
	COPY(parser, layer, flow_label, ipv6.flow_label);
	COPY(parser, layer, traffic_class, ipv6.traffic_class);
	return set_protocol(parser, parser->filter[VALUE].ipv6.next_hdr,
			    mask->next_hdr);
}

static int parse_ports(struct parser *parser)
{
	const struct ib_uverbs_flow_tcp_udp_filter *mask =
		&parser->filter[MASK].ports;
	bool tcp = (parser->type & ~IBV_FLOW_SPEC_INNER) == IBV_FLOW_SPEC_TCP;

	COPY(parser, layer, source_port, ports.src_port);
	COPY(parser, layer, dest_port, ports.dst_port);
	if (mask->src_port || mask->dst_port)
		REQUIRE(parser, layer, HAS_PORTS);
	return set_protocol(parser, tcp ? IPPROTO_TCP : IPPROTO_UDP, 0xff);
}

static int parse_vxlan(struct parser *parser)
{
	COPY(parser, tunnel, vni, vxlan.tunnel_id);
	if (parser->filter[MASK].vxlan.tunnel_id)
		REQUIRE(parser, tunnel, HAS_VXLAN);
	return 0;
}

static int parse_gre(struct parser *parser)
{
	const struct ib_uverbs_flow_gre_filter *mask =
		&parser->filter[MASK].gre;

	if (mask->c_ks_res0_ver)
		return refuse(-EOPNOTSUPP,
			      "mlx5 cannot match GRE's flags or version");
	COPY(parser, tunnel, gre_protocol, gre.protocol);
	COPY(parser, tunnel, gre_key, gre.key);
	if (mask->protocol)
		REQUIRE(parser, tunnel, HAS_GRE);
	if (mask->key)
		REQUIRE(parser, tunnel, HAS_GRE_KEY);
	return set_protocol(parser, IPPROTO_GRE, 0xff);
}

/* The spec before it says which label this is. */
static int parse_mpls(struct parser *parser)
{
	bool over_udp = parser->previous_type == IBV_FLOW_SPEC_UDP;

	if (!parser->filter[MASK].mpls.label)
		return 0;
	if (over_udp || parser->previous_type == IBV_FLOW_SPEC_GRE) {
		COPY(parser, tunnel, mpls, mpls.label);
		REQUIRE(parser, tunnel,
			over_udp ? HAS_MPLS_OVER_UDP : HAS_MPLS_OVER_GRE);
	} else {
		COPY(parser, layer, mpls, mpls.label);
		REQUIRE(parser, layer, HAS_MPLS);
	}
	return 0;
}

static int parse_esp(struct parser *parser)
{
	return refuse(-EOPNOTSUPP, "mlx5 cannot match ESP");
}

static int parse_tag(struct parser *parser)
{
	struct rule_action *action = &parser->out->rule.action;
	uint32_t tag = parser->filter[VALUE].number;

	if (tag >= TAG_LIMIT)
		return refuse(-EINVAL, "a flow's tag has 24 bits, not %#x",
			      tag);
	action->tag = tag;
	action->flags |= RULE_TAGS;
	return 0;
}

static int parse_drop(struct parser *parser)
{
	parser->out->rule.action.flags |= RULE_DROPS;
	return 0;
}

static int parse_count(struct parser *parser)
{
	if (parser->out->counts)
		return refuse(-EINVAL, "a flow can have only one count action");
	parser->out->counts = true;
	parser->out->counters_handle = parser->filter[VALUE].number;
	return 0;
}

static const struct spec_kind {
	uint32_t type;
	int (*parse)(struct parser *parser);
	/* A match has two filters, of this size or less; an action, exactly
	 * one. */
	size_t filter_size;
} spec_kinds[] = {
#define SIZE(name) sizeof(((union filter *)0)->name)
	{ IBV_FLOW_SPEC_ETH, parse_eth, SIZE(eth) },
	{ IBV_FLOW_SPEC_IPV4, parse_ipv4, SIZE(ipv4) },
	{ IBV_FLOW_SPEC_IPV6, parse_ipv6, SIZE(ipv6) },
	{ IBV_FLOW_SPEC_TCP, parse_ports, SIZE(ports) },
	{ IBV_FLOW_SPEC_UDP, parse_ports, SIZE(ports) },
	{ IBV_FLOW_SPEC_VXLAN_TUNNEL, parse_vxlan, SIZE(vxlan) },
	{ IBV_FLOW_SPEC_GRE, parse_gre, SIZE(gre) },
	{ IBV_FLOW_SPEC_MPLS, parse_mpls, SIZE(mpls) },
	{ IBV_FLOW_SPEC_ESP, parse_esp, SIZE(esp) },
	{ IBV_FLOW_SPEC_ACTION_TAG, parse_tag, 8 },
	{ IBV_FLOW_SPEC_ACTION_DROP, parse_drop, 0 },
	{ IBV_FLOW_SPEC_ACTION_COUNT, parse_count, 8 },
#undef SIZE
};

static bool is_action(uint32_t type)
{
	return type >= IBV_FLOW_SPEC_ACTION_TAG;
}

static const struct spec_kind *kind_of(uint32_t type)
{
	if (!is_action(type) &&
	    type != (IBV_FLOW_SPEC_VXLAN_TUNNEL | IBV_FLOW_SPEC_INNER))
		type &= ~IBV_FLOW_SPEC_INNER;
	for (size_t i = 0; i < ARRAY_SIZE(spec_kinds); i++)
		if (spec_kinds[i].type == type)
			return &spec_kinds[i];
	return NULL;
}

/* A later library's filter may be longer, if its mask asks nothing new. */
static bool read_filters(struct parser *parser, const struct spec_kind *kind,
			 const uint8_t *body, size_t size)
{
	size_t half = size / 2;

	memset(parser->filter, 0, sizeof(parser->filter));
	if (is_action(kind->type)) {
		memcpy(&parser->filter[VALUE], body,
		       MIN(size, kind->filter_size));
		return size == kind->filter_size;
	}
	for (size_t i = kind->filter_size; i < half; i++)
		if (body[half + i])
			return false;
	for (int side = VALUE; side <= MASK; side++) {
		union filter *filter = &parser->filter[side];

		memcpy(filter, body + side * half,
		       MIN(half, kind->filter_size));
		if ((kind->type == IBV_FLOW_SPEC_IPV6 &&
		     be32toh(filter->ipv6.flow_label) >= FLOW_LABEL_LIMIT) ||
		    (kind->type == IBV_FLOW_SPEC_VXLAN_TUNNEL &&
		     be32toh(filter->vxlan.tunnel_id) >= VNI_LIMIT))
			return false;
	}
	return half && size % 8 == 0;
}

/* Beside an IP spec, an EtherType must be whole, and that version's or MPLS. */
static int check_ethertype(const struct layer_fields *value,
			   const struct layer_fields *mask)
{
	uint16_t type = be16toh(value->ethertype);

	if (!mask->ethertype || !(mask->has & (HAS_IPV4 | HAS_IPV6)))
		return 0;
	if (mask->ethertype == UINT16_MAX &&
	    (type == (value->has & HAS_IPV4 ? ETH_P_IP : ETH_P_IPV6) ||
	     type == ETH_P_MPLS_UC || type == ETH_P_MPLS_MC))
		return 0;
	return refuse(-EINVAL,
		      "a flow's EtherType %#06x/%#06x does not fit its IP spec",
		      type, be16toh(mask->ethertype));
}

static int parse_one(struct parser *parser, const uint8_t *body, size_t size,
		     bool ignored)
{
	const struct spec_kind *kind = kind_of(parser->type);
	struct flow_rule *rule = &parser->out->rule;
	unsigned int layer =
		parser->type & IBV_FLOW_SPEC_INNER ? LAYER_INNER : LAYER_OUTER;

	if (!kind)
		return refuse(-EINVAL, "a flow cannot have a spec of type %#x",
			      parser->type);
	if (!read_filters(parser, kind, body, size))
		return refuse(-EINVAL,
			      "a flow's spec of type %#x has a wrong size, or "
			      "a value that is too wide",
			      parser->type);
	parser->layer[VALUE] = &rule->value.layers[layer];
	parser->layer[MASK] = &rule->mask.layers[layer];
	return ignored ? 0 : kind->parse(parser);
}

int flow_specs_parse(const uint8_t *specs, size_t size, unsigned int count,
		     bool ignored, struct flow_specs *out)
{
	struct flow_rule *rule = &out->rule;
	struct parser parser = {
		.out = out,
		.tunnel = { &rule->value.tunnel, &rule->mask.tunnel },
	};
	struct ib_uverbs_flow_spec_hdr header;
	int err = 0;

	*out = (struct flow_specs){ 0 };
	for (; !err && count && size >= sizeof(header); count--) {
		memcpy(&header, specs, sizeof(header));
		if (header.size < sizeof(header) || header.size > size ||
		    header.reserved)
			break;
		parser.type = header.type;
		err = parse_one(&parser, specs + sizeof(header),
				header.size - sizeof(header), ignored);
		parser.previous_type = header.type;
		specs += header.size;
		size -= header.size;
	}
	if (!err && (count || size))
		err = refuse(-EINVAL,
			     "the sizes of a flow's specs do not add up");
	for (unsigned int layer = 0; !err && layer < LAYER_COUNT; layer++)
		err = check_ethertype(&rule->value.layers[layer],
				      &rule->mask.layers[layer]);
	return err;
}
