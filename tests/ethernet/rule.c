#include "ethernet.h"

static size_t size_of(const struct ibv_flow_spec *spec)
{
	switch (spec->hdr.type & ~IBV_FLOW_SPEC_INNER) {
	case IBV_FLOW_SPEC_ETH:
		return sizeof(spec->eth);
	case IBV_FLOW_SPEC_IPV4:
		return sizeof(spec->ipv4);
	case IBV_FLOW_SPEC_IPV4_EXT:
		return sizeof(spec->ipv4_ext);
	case IBV_FLOW_SPEC_IPV6:
		return sizeof(spec->ipv6);
	case IBV_FLOW_SPEC_ESP:
		return sizeof(spec->esp);
	case IBV_FLOW_SPEC_VXLAN_TUNNEL:
		return sizeof(spec->tunnel);
	case IBV_FLOW_SPEC_GRE:
		return sizeof(spec->gre);
	case IBV_FLOW_SPEC_MPLS:
		return sizeof(spec->mpls);
	case IBV_FLOW_SPEC_ACTION_TAG:
		return sizeof(spec->flow_tag);
	case IBV_FLOW_SPEC_ACTION_DROP:
		return sizeof(spec->drop);
	case IBV_FLOW_SPEC_ACTION_COUNT:
		return sizeof(spec->flow_count);
	default:
		return sizeof(spec->tcp_udp);
	}
}

struct ibv_flow *try_flow(struct ibv_qp *qp, const struct rule *rule)
{
	struct {
		struct ibv_flow_attr attr;
		uint8_t specs[sizeof(rule->specs)];
	} packed = { { .type = rule->type,
		       .size = sizeof(packed.attr),
		       .priority = rule->priority,
		       .port = PORT,
		       .flags = rule->flags } };
	uint8_t *end = packed.specs;

	for (size_t i = 0;
	     i < ARRAY_SIZE(rule->specs) && rule->specs[i].hdr.type; i++) {
		struct ibv_flow_spec spec = rule->specs[i];

		spec.hdr.size = size_of(&spec);
		end = mempcpy(end, &spec, spec.hdr.size);
		packed.attr.size += spec.hdr.size;
		packed.attr.num_of_specs++;
	}
	return ibv_create_flow(qp, &packed.attr);
}

struct ibv_flow *add_flow(struct ibv_qp *qp, const struct rule *rule)
{
	return keep(OBJECT_FLOW, try_flow(qp, rule));
}

struct queue *queue_for(const struct rule *rule)
{
	struct queue *queue = QUEUE();

	add_flow(queue->qp, rule);
	return queue;
}

int try_point(struct ibv_counters *counters,
	      enum ibv_counter_description description, uint32_t index)
{
	struct ibv_counter_attach_attr attr = { description, index };

	return ibv_attach_counters_point_flow(counters, &attr, NULL);
}

struct ibv_counters *counters_without_points(void)
{
	struct ibv_counters_init_attr init = { 0 };

	return keep(OBJECT_COUNTERS,
		    ibv_create_counters(device()->context, &init));
}

struct ibv_counters *counters_create(void)
{
	struct ibv_counters *counters = counters_without_points();

	assert_ok(try_point(counters, IBV_COUNTER_PACKETS, 0));
	assert_ok(try_point(counters, IBV_COUNTER_BYTES, 1));
	return counters;
}

void expect_counts(struct ibv_counters *counters, uint64_t packets,
		   uint64_t bytes)
{
	uint64_t values[2];

	assert_ok(ibv_read_counters(counters, values, 2, 0));
	assert_int_equal(values[0], packets);
	assert_int_equal(values[1], bytes);
}

const char *flows(const char *filter)
{
	char command[512];

	snprintf(command, sizeof(command),
		 "softhca flows --json | env -u LD_PRELOAD jq -cej '%s'",
		 filter);
	return shell(command);
}

uint64_t drops(const char *reason)
{
	char filter[128];

	snprintf(filter, sizeof(filter),
		 "[0, (.drops[] | select(.reason == \"%s\").frames)] | add",
		 reason);
	return strtoull(flows(filter), NULL, 10);
}
