/*
 * Random rules and frames, against a classifier that tries every rule on the
 * packet's description, and so shares neither parser nor tables with softhca.
 *
 * cases: listed
 * fabric: private
 */
#include "ethernet.h"

#define QUEUES 4
#define RULES 24
#define PRIORITIES 16
#define ROUNDS 12
#define FRAMES_A_ROUND 100
#define DONT_TRAP IBV_FLOW_ATTR_FLAGS_DONT_TRAP
#define HASHED (HASH_IPV4 | HASH_UDP | HASH_INNER)

static uint64_t random_state;

static uint32_t below(uint32_t limit)
{
	return next_random(&random_state) % limit;
}

static bool one_in(uint32_t chances)
{
	return !below(chances);
}

/* Values come from small sets, so that rules and frames often meet. */
static struct layer random_layer(void)
{
	static const char *const addresses[2][3] = {
		{ "10.1.2.3", "10.1.200.3", "172.16.2.4" },
		{ "a01:203::", "fd00::7:1", "fd80:1::7:2" },
	};
	static const uint8_t protocols[] = { IPPROTO_UDP, IPPROTO_UDP,
					     IPPROTO_TCP, IPPROTO_ICMP };
	struct layer layer = { .dest_mac = { 2 }, .source_mac = { 2 } };

	layer.dest_mac[0] += one_in(5);
	layer.dest_mac[5] = below(3);
	layer.source_mac[3] = below(3);
	layer.service_vlan = one_in(8) ? 1 + below(2) : 0;
	layer.vlan = one_in(3) ? 1 + below(2) + (below(2) << 13) : 0;
	layer.ethertype = one_in(12) ? ETHERTYPE_EXPERIMENT : 0;
	layer.mpls = one_in(8) ? (1 + below(2)) << 12 | below(2) << 8 : 0;
	layer.ipv6 = one_in(2);
	layer.source = addresses[layer.ipv6][below(3)];
	layer.dest = addresses[layer.ipv6][below(3)];
	layer.tos = below(3) * 0x21;
	layer.flow_label = below(3) * 0x10001;
	layer.options = one_in(4);
	layer.fragment = one_in(10);
	layer.protocol = protocols[below(ARRAY_SIZE(protocols))];
	layer.source_port = 1 + below(3) * 0x101;
	layer.dest_port = 1 + below(3) * 0x101;
	return layer;
}

static bool carries_ip(const struct layer *layer)
{
	return layer->ethertype != ETHERTYPE_EXPERIMENT;
}

static struct packet random_packet(void)
{
	struct packet packet = { 0 };

	packet.outer = random_layer();
	packet.inner = random_layer();
	packet.tunnel = one_in(3) ? NO_TUNNEL : below(TUNNEL_COUNT);
	packet.tunnel_id = below(3) << 12;
	packet.seed = below(UINT32_MAX);
	if (packet.tunnel)
		packet.outer.ethertype = 0;
	if (packet.tunnel >= GRE_IP)
		packet.inner.ethertype = packet.inner.mpls = 0;
	return packet_complete(&packet);
}

static const struct layer *layer_of(const struct packet *packet, uint32_t type)
{
	if (!(type & IBV_FLOW_SPEC_INNER))
		return &packet->outer;
	return packet->tunnel && !packet->outer.fragment ? &packet->inner
							 : NULL;
}

/*
 * The filter of a spec of this type that describes the packet exactly, as its
 * value; and as its mask, the fields that the packet has. Returns false if the
 * packet fails the spec whatever its mask.
 */
static bool describe(const struct packet *packet, uint32_t type,
		     uint32_t previous, struct ibv_flow_spec *out)
{
	const struct layer *layer = layer_of(packet, type);
	bool framed = layer == &packet->outer || packet->tunnel < GRE_IP;
	enum tunnel tunnel =
		packet->outer.fragment ? NO_TUNNEL : packet->tunnel;
	bool ip = layer && carries_ip(layer);
	bool has;

	*out = (struct ibv_flow_spec){ .hdr.type = type };
	switch (type & ~IBV_FLOW_SPEC_INNER) {
	case IBV_FLOW_SPEC_ETH:
		if (!layer || !framed)
			return true;
		memset(&out->eth.mask, 0xff, sizeof(out->eth.mask));
		memcpy(out->eth.val.dst_mac, layer->dest_mac, ETH_ALEN);
		memcpy(out->eth.val.src_mac, layer->source_mac, ETH_ALEN);
		out->eth.val.vlan_tag = htons(layer->vlan);
		out->eth.val.ether_type = htons(layer->ethertype);
		if (!layer->vlan || layer->service_vlan)
			out->eth.mask.vlan_tag = 0;
		return true;
	case IBV_FLOW_SPEC_IPV4_EXT:
		if (!ip || layer->ipv6)
			return false;
		out->ipv4_ext.mask = (struct ibv_flow_ipv4_ext_filter){
			UINT32_MAX, UINT32_MAX, .tos = 0xff
		};
		ip_to_bytes(layer->source, (void *)&out->ipv4_ext.val.src_ip);
		ip_to_bytes(layer->dest, (void *)&out->ipv4_ext.val.dst_ip);
		out->ipv4_ext.val.tos = layer->tos;
		return true;
	case IBV_FLOW_SPEC_IPV6:
		if (!ip || !layer->ipv6)
			return false;
		memset(&out->ipv6.mask, 0xff, 2 * sizeof(struct in6_addr));
		out->ipv6.mask.flow_label = htonl(0xfffff);
		out->ipv6.mask.traffic_class = 0xff;
		ip_to_bytes(layer->source, out->ipv6.val.src_ip);
		ip_to_bytes(layer->dest, out->ipv6.val.dst_ip);
		out->ipv6.val.flow_label = htonl(layer->flow_label);
		out->ipv6.val.traffic_class = layer->tos;
		return true;
	case IBV_FLOW_SPEC_TCP:
	case IBV_FLOW_SPEC_UDP:
		if (!ip)
			return false;
		memset(&out->tcp_udp.mask, layer->fragment ? 0 : 0xff,
		       sizeof(out->tcp_udp.mask));
		out->tcp_udp.val.src_port = htons(layer->source_port);
		out->tcp_udp.val.dst_port = htons(layer->dest_port);
		return layer->protocol ==
		       ((type & ~IBV_FLOW_SPEC_INNER) == IBV_FLOW_SPEC_TCP
				? IPPROTO_TCP
				: IPPROTO_UDP);
	case IBV_FLOW_SPEC_VXLAN_TUNNEL:
		out->tunnel.val.tunnel_id = htonl(packet->tunnel_id);
		out->tunnel.mask.tunnel_id =
			tunnel == VXLAN ? htonl(0xffffff) : 0;
		return true;
	case IBV_FLOW_SPEC_GRE:
		has = (tunnel == GRE || tunnel == GRE_IP) && packet->tunnel_id;
		out->gre.val.key = htonl(packet->tunnel_id);
		out->gre.mask.key = has ? UINT32_MAX : 0;
		return ip && layer->protocol == IPPROTO_GRE;
	default:
		if (previous == IBV_FLOW_SPEC_UDP ||
		    previous == IBV_FLOW_SPEC_GRE) {
			has = tunnel == (previous == IBV_FLOW_SPEC_UDP
						 ? MPLS_OVER_UDP
						 : MPLS_OVER_GRE);
			out->mpls.val.label =
				htonl(packet->tunnel_id | MPLS_BOTTOM);
		} else {
			has = layer && layer->mpls;
			out->mpls.val.label = has ? htonl(layer->mpls) : 0;
		}
		out->mpls.mask.label = has ? UINT32_MAX : 0;
		return true;
	}
}

/* A spec is a header, a value and a mask of the same size. */
static size_t filters_of(struct ibv_flow_spec *spec, uint8_t **value,
			 uint8_t **mask)
{
	size_t size;

	*value = (uint8_t *)spec + offsetof(struct ibv_flow_spec_gre, val);
	switch (spec->hdr.type & ~IBV_FLOW_SPEC_INNER) {
	case IBV_FLOW_SPEC_ETH:
		*value = (uint8_t *)&spec->eth.val;
		size = sizeof(spec->eth.val);
		break;
	case IBV_FLOW_SPEC_TCP:
	case IBV_FLOW_SPEC_UDP:
		*value = (uint8_t *)&spec->tcp_udp.val;
		size = sizeof(spec->tcp_udp.val);
		break;
	case IBV_FLOW_SPEC_IPV4_EXT:
		size = sizeof(spec->ipv4_ext.val);
		break;
	case IBV_FLOW_SPEC_IPV6:
		size = sizeof(spec->ipv6.val);
		break;
	case IBV_FLOW_SPEC_GRE:
		size = sizeof(spec->gre.val);
		break;
	default:
		size = sizeof(uint32_t);
	}
	*mask = *value + size;
	return size;
}

static bool rule_matches(struct rule *rule, const struct packet *packet)
{
	uint32_t previous = 0;

	for (struct ibv_flow_spec *spec = rule->specs;
	     spec->hdr.type < IBV_FLOW_SPEC_ACTION_TAG; spec++) {
		uint8_t *wanted, *mask, *actual, *present;
		struct ibv_flow_spec exact;
		size_t size = filters_of(spec, &wanted, &mask);

		if (!describe(packet, spec->hdr.type, previous, &exact))
			return false;
		filters_of(&exact, &actual, &present);
		for (size_t i = 0; i < size; i++)
			if (mask[i] & (~present[i] | (wanted[i] ^ actual[i])))
				return false;
		previous = spec->hdr.type;
	}
	return true;
}

/* Some of what a random packet has, under random masks. Returns the count. */
static size_t random_specs(struct ibv_flow_spec *specs)
{
	static const uint32_t types[] = {
		IBV_FLOW_SPEC_ETH,  IBV_FLOW_SPEC_IPV4_EXT,
		IBV_FLOW_SPEC_IPV6, IBV_FLOW_SPEC_TCP,
		IBV_FLOW_SPEC_UDP,  IBV_FLOW_SPEC_GRE,
		IBV_FLOW_SPEC_MPLS, IBV_FLOW_SPEC_VXLAN_TUNNEL,
	};
	struct packet packet = random_packet();
	size_t count = 0;

	for (size_t i = 0; i < 2 * ARRAY_SIZE(types) - 1 && count < 8; i++) {
		uint32_t type =
			types[i % ARRAY_SIZE(types)] |
			(i < ARRAY_SIZE(types) ? 0 : IBV_FLOW_SPEC_INNER);
		struct ibv_flow_spec *spec = &specs[count];
		uint8_t *value, *mask;

		if (one_in(2) || !describe(&packet, type,
					   count ? spec[-1].hdr.type : 0, spec))
			continue;
		for (size_t n = filters_of(spec, &value, &mask); n--;)
			mask[n] &= one_in(4)   ? 0xff
				   : one_in(4) ? below(256)
					       : 0;
		/* Beside an IP spec, an EtherType must be whole. */
		if ((type & ~IBV_FLOW_SPEC_INNER) == IBV_FLOW_SPEC_ETH)
			spec->eth.mask.ether_type =
				spec->eth.mask.ether_type == UINT16_MAX
					? UINT16_MAX
					: 0;
		count++;
	}
	return count;
}

static struct entry {
	struct rule rule;
	struct ibv_flow *flow;
	struct ibv_counters *counters;
	uint64_t packets, bytes;
	/* Its place in mlx5's order, which no other rule has. */
	unsigned int rank;
	/* QUEUES stands for the hash QP. */
	unsigned int target;
	uint32_t tag;
	bool drops;
} entries[RULES];

static struct queue *queues[QUEUES], *leftovers;
static struct spread spread;
static struct ibv_qp *spreader;

static unsigned int rank_of(const struct rule *rule)
{
	const struct ibv_flow_spec_eth *first = &rule->specs[0].eth;

	if (rule->flags & DONT_TRAP)
		return 2 * rule->priority;
	if (first->type == IBV_FLOW_SPEC_ETH &&
	    (first->val.dst_mac[0] & first->mask.dst_mac[0] & 1))
		return 2 * PRIORITIES;
	return 2 * rule->priority + 1;
}

static struct entry *entry_at(unsigned int rank)
{
	for (size_t i = 0; i < RULES; i++)
		if (entries[i].flow && entries[i].rank == rank)
			return &entries[i];
	return NULL;
}

static void check_counts(const struct entry *entry)
{
	expect_counts(entry->counters, entry->packets, entry->bytes);
}

static void replace_rule(struct entry *entry)
{
	struct ibv_flow_spec *action;

	if (entry->flow) {
		discard(entry->flow);
		discard(entry->counters);
	}
	do {
		*entry = (struct entry){ .rule.priority = below(PRIORITIES) };
		entry->rule.flags = one_in(2) ? DONT_TRAP : 0;
		action = entry->rule.specs + random_specs(entry->rule.specs);
		*action = (struct ibv_flow_spec)DROP;
		entry->rank = rank_of(&entry->rule);
	} while (action - entry->rule.specs < 2 || entry_at(entry->rank));
	entry->target = below(QUEUES + 1);
	entry->tag = below(1 << 24);
	entry->drops = !entry->rule.flags && one_in(4);
	entry->counters = counters_create();
	if (!entry->drops)
		action[0] = (struct ibv_flow_spec)TAG(entry->tag);
	action[1] = (struct ibv_flow_spec)COUNT(entry->counters);
	entry->flow = add_flow(
		entry->target < QUEUES ? queues[entry->target]->qp : spreader,
		&entry->rule);
}

/* Returns how many rules the packet met. */
static unsigned int check_packet(const struct packet *packet)
{
	struct test_frame frame = wire_packet(packet);
	uint32_t hash = expected_hash(packet, HASHED, rss_key);
	unsigned int met = 0;

	for (unsigned int rank = 0; rank <= 2 * PRIORITIES; rank++) {
		struct entry *entry = entry_at(rank);
		struct received got;
		bool hashed;

		if (!entry || !rule_matches(&entry->rule, packet))
			continue;
		met++;
		entry->packets++;
		entry->bytes += frame.length;
		check_counts(entry);
		if (entry->drops)
			return met;
		hashed = entry->target == QUEUES;
		got = expect_frame(hashed ? spread.queues[hash % RSS_QUEUES]
					  : queues[entry->target],
				   &frame);
		assert_int_equal(got.tag, entry->tag);
		assert_int_equal(got.hash, hashed ? hash : 0);
		if (!entry->rule.flags)
			return met;
	}
	expect_frame(leftovers, &frame);
	return met;
}

static const struct seed {
	struct row row;
	uint64_t value;
} seeds[] = { { { "1" }, 1 }, { { "2" }, 2 }, { { "3" }, 3 } };

static void agrees_with_a_naive_classifier(void)
{
	unsigned int met = 0;

	random_state = ((const struct seed *)form.row)->value;
	wire_start();
	for (int i = 0; i < QUEUES; i++)
		queues[i] = QUEUE();
	leftovers = queue_for(RULE(.type = IBV_FLOW_ATTR_ALL_DEFAULT));
	spread = spread_create();
	spreader = hash_qp(spread.table, HASHED);
	for (int round = 0; round < ROUNDS; round++) {
		for (int i = 0; i < RULES; i++)
			if (!round || !one_in(3))
				replace_rule(&entries[i]);
		for (int i = 0; i < FRAMES_A_ROUND; i++) {
			struct packet packet = random_packet();

			note("round %d, frame %d", round, i);
			met += check_packet(&packet);
		}
		for (int i = 0; i < RULES; i++)
			check_counts(&entries[i]);
	}
	note("the rules must match often enough to prove something");
	assert_true(met > ROUNDS * FRAMES_A_ROUND / 2);
	finish();
}

const struct test_case cases[] = {
	TABLE(agrees_with_a_naive_classifier, ROCE_ONLY, seeds),
	END_OF_CASES,
};
