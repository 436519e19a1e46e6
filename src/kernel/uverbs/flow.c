/* Flows: rules in the port's steering tables. */
#include "kernel/uverbs/flow_spec.h"
#include "kernel/uverbs/handlers.h"

#define FLOW_FLAGS (IBV_FLOW_ATTR_FLAGS_DONT_TRAP | IBV_FLOW_ATTR_FLAGS_EGRESS)

enum {
	USES_QP,
	USES_COUNTERS
};

struct user_flow {
	struct object object;
	/* A default or sniffer flow is two rules. 0 is none. */
	uint32_t rules[2];
};

static void destroy_flow(struct object *object, uint32_t *events_read)
{
	struct user_flow *flow = container_of(object, struct user_flow, object);

	for (size_t i = 0; i < ARRAY_SIZE(flow->rules); i++)
		endpoint_release(RESOURCE_RULE, flow->rules[i]);
}

static int check_attributes(const struct ib_uverbs_flow_attr *attributes)
{
	bool is_default = attributes->type == IBV_FLOW_ATTR_ALL_DEFAULT ||
			  attributes->type == IBV_FLOW_ATTR_MC_DEFAULT;

	if (attributes->num_of_specs > FLOW_MAX_SPECS)
		return refuse(-EINVAL,
			      "a flow has %u specs at the most, not %u",
			      FLOW_MAX_SPECS, attributes->num_of_specs);
	if ((attributes->flags & ~FLOW_FLAGS) || attributes->reserved[0] ||
	    attributes->reserved[1] || attributes->type > IBV_FLOW_ATTR_SNIFFER)
		return refuse(-EINVAL,
			      "a flow cannot have type %u with flags %#x",
			      attributes->type, attributes->flags);
	if (is_default && attributes->flags)
		return refuse(
			-EINVAL,
			"a default flow takes neither DONT_TRAP nor EGRESS");
	if (attributes->port != 1)
		return refuse(-EINVAL, "a flow's port must be 1, not %u",
			      attributes->port);
	if (attributes->priority >= RULE_PRIORITIES)
		return refuse(-ENOMEM, "a flow's priority is %u, outside 0..%u",
			      attributes->priority, RULE_PRIORITIES - 1);
	return 0;
}

static int add_rule(const struct flow_rule *rule, uint32_t *index)
{
	struct request request = { .type = REQUEST_ADD_RULE, .rule = *rule };
	struct reply reply;
	int err = endpoint_call(&request, NULL, &reply, NULL);

	if (err == -EEXIST)
		explain("a flow with the same match and priority has another "
			"tag or action");
	else if (err == -ENOSPC || err == -ENOMEM)
		explain("the steering tables have no room for this flow");
	if (!err)
		*index = reply.index;
	return err;
}

static int add_sniffer(struct flow_rule *rule, struct user_flow *flow)
{
	int err;

	rule->kind = RULE_SNIFFER;
	rule->action.flags |= RULE_CONTINUES;
	err = add_rule(rule, &flow->rules[0]);
	rule->direction = DIRECTION_SEND;
	return err ? err : add_rule(rule, &flow->rules[1]);
}

/* One rule for multicast and, for ALL_DEFAULT, one for unicast. */
static int add_default(struct flow_rule *rule, bool all, struct user_flow *flow)
{
	int err;

	rule->kind = RULE_DEFAULT;
	rule->mask.layers[LAYER_OUTER].dest_mac[0] = 1;
	rule->value.layers[LAYER_OUTER].dest_mac[0] = 1;
	err = add_rule(rule, &flow->rules[0]);
	rule->value.layers[LAYER_OUTER].dest_mac[0] = 0;
	return err || !all ? err : add_rule(rule, &flow->rules[1]);
}

static int add_rules(const struct ib_uverbs_flow_attr *attributes,
		     struct flow_specs *specs, struct user_flow *flow)
{
	struct flow_rule *rule = &specs->rule;
	struct rule_action *action = &rule->action;

	if (attributes->type == IBV_FLOW_ATTR_SNIFFER)
		return add_sniffer(rule, flow);
	if (attributes->type != IBV_FLOW_ATTR_NORMAL)
		return add_default(
			rule, attributes->type == IBV_FLOW_ATTR_ALL_DEFAULT,
			flow);
	rule->priority = attributes->priority;
	if (attributes->flags & IBV_FLOW_ATTR_FLAGS_DONT_TRAP)
		action->flags |= RULE_CONTINUES;
	else if (specs->multicast_only)
		rule->kind = RULE_MULTICAST;
	if (attributes->flags & IBV_FLOW_ATTR_FLAGS_EGRESS)
		rule->direction = DIRECTION_SEND;
	if (rule->direction == DIRECTION_SEND || (action->flags & RULE_DROPS))
		action->qpn = action->hash = 0;
	return add_rule(rule, &flow->rules[0]);
}

static int attach(struct call *call, struct user_qp *qp,
		  struct flow_specs *specs, struct user_flow *flow)
{
	const struct ib_uverbs_create_flow *request = call->request;
	struct rule_action *action = &specs->rule.action;
	struct object *counters = NULL;
	int err = 0;

	specs->rule.port = call->context->hca.port;
	action->qpn = qp->qp.number;
	action->hash = qp->hash;
	action->domain = call->context->hca.domain;
	action->flags |= qp->rule_flags;
	if (specs->counts) {
		counters = object_find(call->context, OBJECT_COUNTERS,
				       specs->counters_handle);
		err = counters ? counters_bind(call, counters, &action->counter)
			       : -EINVAL;
	}
	if (!err)
		err = add_rules(&request->flow_attr, specs, flow);
	if (err)
		return err;
	object_use(&flow->object, USES_QP, qp);
	object_use(&flow->object, USES_COUNTERS, counters);
	return 0;
}

int command_create_flow(struct call *call)
{
	const struct ib_uverbs_create_flow *request = call->request;
	const struct ib_uverbs_flow_attr *attributes = &request->flow_attr;
	struct ib_uverbs_create_flow_resp *response = call->response;
	struct user_qp *qp =
		object_find(call->context, OBJECT_QP, request->qp_handle);
	struct flow_specs specs;
	struct user_flow *flow;
	int err;

	if (!qp || request->comp_mask ||
	    attributes->size > call->whole_request_size - sizeof(*request))
		return -EINVAL;
	if (qp->qp.service != SERVICE_RAW)
		return refuse(
			-EINVAL,
			"a flow needs a raw packet QP, and QP %#x is not one",
			qp->qp.number);
	err = check_attributes(attributes);
	if (!err)
		err = flow_specs_parse(
			call->whole_request + sizeof(*request),
			attributes->size, attributes->num_of_specs,
			attributes->type != IBV_FLOW_ATTR_NORMAL, &specs);
	if (err)
		return err;
	flow = object_create(call->context, OBJECT_FLOW, sizeof(*flow));
	if (!flow)
		return -ENOMEM;
	flow->object.destroy = destroy_flow;
	response->flow_handle = flow->object.handle;
	err = attach(call, qp, &specs, flow);
	if (err)
		object_destroy(&flow->object, NULL);
	return err;
}

int command_destroy_flow(struct call *call)
{
	const struct ib_uverbs_destroy_flow *request = call->request;

	return object_destroy_handle(call->context, OBJECT_FLOW,
				     request->flow_handle, NULL);
}
