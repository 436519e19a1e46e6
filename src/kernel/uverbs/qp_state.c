/* A queue pair's state machine and attributes. */
#include "kernel/uverbs/check.h"
#include "kernel/uverbs/handlers.h"

#define STATE_COUNT (IBV_QPS_ERR + 1)
#define STANDARD_ATTRIBUTES ((IBV_QP_DEST_QPN << 1) - 1)
#define QP_ACCESS                                                              \
	(IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ |                    \
	 IBV_ACCESS_REMOTE_ATOMIC)

struct attribute {
	uint32_t mask;
	const char *name;
	/* In struct ib_uverbs_modify_qp. */
	size_t offset;
	size_t size;
};

#define ATTRIBUTE(mask, field)                                                 \
	{                                                                      \
		mask, #mask, offsetof(struct ib_uverbs_modify_qp, field),      \
			sizeof(((struct ib_uverbs_modify_qp *)0)->field)       \
	}

static const struct attribute attributes[] = {
	ATTRIBUTE(IBV_QP_CUR_STATE, cur_qp_state),
	ATTRIBUTE(IBV_QP_EN_SQD_ASYNC_NOTIFY, en_sqd_async_notify),
	ATTRIBUTE(IBV_QP_ACCESS_FLAGS, qp_access_flags),
	ATTRIBUTE(IBV_QP_PKEY_INDEX, pkey_index),
	ATTRIBUTE(IBV_QP_PORT, port_num),
	ATTRIBUTE(IBV_QP_QKEY, qkey),
	ATTRIBUTE(IBV_QP_AV, dest),
	ATTRIBUTE(IBV_QP_PATH_MTU, path_mtu),
	ATTRIBUTE(IBV_QP_TIMEOUT, timeout),
	ATTRIBUTE(IBV_QP_RETRY_CNT, retry_cnt),
	ATTRIBUTE(IBV_QP_RNR_RETRY, rnr_retry),
	ATTRIBUTE(IBV_QP_RQ_PSN, rq_psn),
	ATTRIBUTE(IBV_QP_MAX_QP_RD_ATOMIC, max_rd_atomic),
	ATTRIBUTE(IBV_QP_ALT_PATH, alt_dest),
	ATTRIBUTE(IBV_QP_MIN_RNR_TIMER, min_rnr_timer),
	ATTRIBUTE(IBV_QP_SQ_PSN, sq_psn),
	ATTRIBUTE(IBV_QP_MAX_DEST_RD_ATOMIC, max_dest_rd_atomic),
	ATTRIBUTE(IBV_QP_PATH_MIG_STATE, path_mig_state),
	ATTRIBUTE(IBV_QP_DEST_QPN, dest_qp_num),
};

/* What a transition takes, for each service. */
struct transition {
	bool legal;
	uint32_t required[SERVICE_COUNT];
	uint32_t optional[SERVICE_COUNT];
};

#define SERVICES(datagram, connected, reliable_too)                            \
	[SERVICE_UD] = (datagram), [SERVICE_UC] = (connected),                 \
	[SERVICE_RC] = (connected) | (reliable_too)
#define BY_SERVICE(...)                                                        \
	{                                                                      \
		SERVICES(__VA_ARGS__)                                          \
	}
#define INITIAL                                                                \
	SERVICES(IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY,                \
		 IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS, 0)
#define WHILE_SENDING                                                          \
	BY_SERVICE(IBV_QP_CUR_STATE | IBV_QP_QKEY,                             \
		   IBV_QP_CUR_STATE | IBV_QP_ALT_PATH | IBV_QP_ACCESS_FLAGS |  \
			   IBV_QP_PATH_MIG_STATE,                              \
		   IBV_QP_MIN_RNR_TIMER)
#define RETRIES                                                                \
	(IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |                \
	 IBV_QP_MAX_QP_RD_ATOMIC)
#define SERVING (IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER)

/* Besides these, any state goes to RESET, and any but RESET to ERR. */
static const struct transition transitions[STATE_COUNT][STATE_COUNT] = {
	[IBV_QPS_RESET][IBV_QPS_INIT] = { true, .required = { INITIAL, [SERVICE_RAW] = IBV_QP_PORT } },
	[IBV_QPS_INIT][IBV_QPS_INIT] = { true, .optional = { INITIAL } },
	[IBV_QPS_INIT][IBV_QPS_RTR] = {
		true,
		BY_SERVICE(0, IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
				      IBV_QP_RQ_PSN, SERVING),
		BY_SERVICE(IBV_QP_PKEY_INDEX | IBV_QP_QKEY,
			   IBV_QP_ALT_PATH | IBV_QP_ACCESS_FLAGS |
				   IBV_QP_PKEY_INDEX, 0),
	},
	[IBV_QPS_RTR][IBV_QPS_RTS] = {
		true,
		BY_SERVICE(IBV_QP_SQ_PSN, IBV_QP_SQ_PSN, RETRIES),
		WHILE_SENDING,
	},
	[IBV_QPS_RTS][IBV_QPS_RTS] = { true, .optional = WHILE_SENDING },
	[IBV_QPS_RTS][IBV_QPS_SQD] = {
		true,
		.optional = BY_SERVICE(IBV_QP_EN_SQD_ASYNC_NOTIFY,
				       IBV_QP_EN_SQD_ASYNC_NOTIFY, 0),
	},
	[IBV_QPS_SQD][IBV_QPS_RTS] = { true, .optional = WHILE_SENDING },
	[IBV_QPS_SQD][IBV_QPS_SQD] = {
		true,
		.optional = BY_SERVICE(
			IBV_QP_PKEY_INDEX | IBV_QP_QKEY,
			IBV_QP_AV | IBV_QP_ALT_PATH | IBV_QP_ACCESS_FLAGS |
				IBV_QP_PKEY_INDEX | IBV_QP_PATH_MIG_STATE,
			IBV_QP_PORT | RETRIES | SERVING),
	},
	[IBV_QPS_SQE][IBV_QPS_RTS] = {
		true,
		.optional = BY_SERVICE(IBV_QP_CUR_STATE | IBV_QP_QKEY,
				       IBV_QP_CUR_STATE | IBV_QP_ACCESS_FLAGS,
				       0),
	},
};

static const char *first_name(uint32_t mask)
{
	for (size_t i = 0; i < ARRAY_SIZE(attributes); i++)
		if (mask & attributes[i].mask)
			return attributes[i].name;
	return mask & IBV_QP_CAP ? "IBV_QP_CAP" : "IBV_QP_RATE_LIMIT";
}

/*
 * Each end of XRC has the attributes of RC that it needs, and ignores the rest.
 */
static uint32_t attributes_of(const struct qp *qp)
{
	static const uint32_t lacking[] = {
		[XRC_INITIATOR] = SERVING,
		[XRC_TARGET] = RETRIES & ~IBV_QP_TIMEOUT,
	};

	return ~lacking[qp->xrc];
}

static int check_transition(const struct qp *qp, unsigned int to, uint32_t mask)
{
	const struct transition *transition = &transitions[qp->state][to];
	uint32_t required =
		transition->required[qp->service] & attributes_of(qp);
	uint32_t allowed =
		required | transition->optional[qp->service] | IBV_QP_STATE;
	const char *from = qp_state_name(qp->state);

	if (!transition->legal && to != IBV_QPS_RESET &&
	    (to != IBV_QPS_ERR || qp->state == IBV_QPS_RESET))
		return refuse(-EINVAL, "QP %#x cannot go from %s to %s",
			      qp->number, from, qp_state_name(to));
	if (required & ~mask)
		return refuse(-EINVAL, "QP %#x: %s to %s needs %s", qp->number,
			      from, qp_state_name(to),
			      first_name(required & ~mask));
	if (mask & ~allowed)
		return refuse(-EINVAL, "QP %#x: %s to %s does not take %s",
			      qp->number, from, qp_state_name(to),
			      first_name(mask & ~allowed));
	if (qp->draining && (to == IBV_QPS_SQD || to == IBV_QPS_RTS))
		return refuse(-EINVAL, "QP %#x has not drained yet",
			      qp->number);
	return 0;
}

static int check_range(const struct qp *qp, uint32_t given, uint32_t attribute,
		       uint32_t value, uint32_t lowest, uint32_t highest)
{
	if (!(given & attribute) || (value >= lowest && value <= highest))
		return 0;
	return refuse(-EINVAL, "QP %#x: %s is %u, outside %u..%u", qp->number,
		      first_name(attribute), value, lowest, highest);
}

static int check_values(const struct user_qp *user,
			const struct ib_uverbs_modify_qp *request)
{
	const struct qp *qp = &user->qp;
	uint32_t mask = request->attr_mask & attributes_of(qp);
	uint8_t rate = request->dest.static_rate;

	if (check_range(qp, mask, IBV_QP_CUR_STATE, request->cur_qp_state,
			qp->state, qp->state) ||
	    check_range(qp, mask, IBV_QP_PORT, request->port_num, 1, 1) ||
	    check_range(qp, mask, IBV_QP_PKEY_INDEX, request->pkey_index, 0,
			PORT_PKEYS - 1) ||
	    check_range(qp, mask, IBV_QP_PATH_MTU, request->path_mtu,
			IBV_MTU_256, IBV_MTU_4096) ||
	    check_range(qp, mask, IBV_QP_MAX_QP_RD_ATOMIC,
			request->max_rd_atomic, 0, MAX_FETCHES) ||
	    check_range(qp, mask, IBV_QP_MAX_DEST_RD_ATOMIC,
			request->max_dest_rd_atomic, 0, MAX_FETCHES))
		return -EINVAL;
	if ((mask & IBV_QP_ALT_PATH) ||
	    ((mask & IBV_QP_PATH_MIG_STATE) &&
	     request->path_mig_state != IBV_MIG_MIGRATED))
		return refuse(-EOPNOTSUPP,
			      "QP %#x: path migration is not supported",
			      qp->number);
	if (!(mask & IBV_QP_AV))
		return 0;
	if (rate && (rate < IBV_RATE_2_5_GBPS || rate > IBV_RATE_1200_GBPS))
		return refuse(-EINVAL,
			      "QP %#x: static_rate %u is no enum ibv_rate",
			      qp->number, rate);
	return address_check(user->object.context, &request->dest);
}

/* The chip keeps a read depth's logarithm. */
static uint8_t round_depth(uint8_t depth)
{
	return depth > 1 ? 2U << (31 - __builtin_clz(depth - 1)) : depth;
}

/* Like the driver, this cuts each value to the width of the chip's field. */
static struct qp_attributes for_adapter(const struct user_qp *user)
{
	const struct ib_uverbs_modify_qp *set = &user->attributes;
	const struct context *context = user->object.context;
	uint8_t mtu = set->path_mtu ? set->path_mtu : context->hca.entry->mtu;

	return (struct qp_attributes){
		.address = address_from_dest(context, &set->dest),
		.dest_qpn = set->dest_qp_num & QPN_MASK,
		.qkey = set->qkey,
		.send_psn = set->sq_psn & PSN_MASK,
		.receive_psn = set->rq_psn & PSN_MASK,
		.access = set->qp_access_flags &
			  (set->max_dest_rd_atomic ? QP_ACCESS
						   : IBV_ACCESS_REMOTE_WRITE),
		.pkey_index = set->pkey_index,
		.mtu_shift = 7 + mtu,
		.service_level = set->dest.sl & 0xf,
		.timeout = set->timeout & 0x1f,
		.retry_count = set->retry_cnt & 7,
		.rnr_retry = set->rnr_retry & 7,
		.rnr_timer = set->min_rnr_timer & 0x1f,
		.send_fetches = round_depth(set->max_rd_atomic),
		.served_fetches = round_depth(set->max_dest_rd_atomic),
		.notify_drained = set->en_sqd_async_notify,
		.traffic_class = set->dest.traffic_class,
		.hop_limit = set->dest.hop_limit,
		.flow_label = set->dest.flow_label,
	};
}

int command_modify_qp(struct call *call)
{
	const struct ib_uverbs_modify_qp *request = call->request;
	struct user_qp *user =
		qp_object_find(call->context, request->qp_handle);
	uint32_t mask = request->attr_mask;
	struct qp_attributes changed;
	unsigned int state;
	int err;

	if (!user)
		return -EINVAL;
	if (user->hash)
		return refuse(-ENOSYS, "an RSS QP has no state or attributes");
	if (mask & ~(STANDARD_ATTRIBUTES | IBV_QP_RATE_LIMIT))
		return -EOPNOTSUPP;
	mask &= attributes_of(&user->qp);
	state = mask & IBV_QP_STATE ? request->qp_state : user->qp.state;
	if (state >= STATE_COUNT)
		return refuse(-EINVAL, "QP %#x: there is no state %u",
			      user->qp.number, state);
	err = check_transition(&user->qp, state, mask);
	if (!err)
		err = check_values(user, request);
	if (err)
		return err;

	if (state == IBV_QPS_RESET)
		user->attributes = (struct ib_uverbs_modify_qp){ 0 };
	user->attributes.en_sqd_async_notify = 0;
	for (size_t i = 0; i < ARRAY_SIZE(attributes); i++)
		if (mask & attributes[i].mask)
			memcpy((char *)&user->attributes + attributes[i].offset,
			       (const char *)request + attributes[i].offset,
			       attributes[i].size);
	changed = for_adapter(user);
	qp_modify(&user->qp, state, &changed);
	if (checking)
		check_qp_modified(user, request);
	return 0;
}

int command_query_qp(struct call *call)
{
	const struct ib_uverbs_query_qp *request = call->request;
	struct ib_uverbs_query_qp_resp *response = call->response;
	const struct user_qp *user =
		qp_object_find(call->context, request->qp_handle);
	const struct qp *qp;

	if (!user)
		return -EINVAL;
	if (user->hash)
		return refuse(-ENOSYS, "an RSS QP has no state or attributes");
	qp = &user->qp;
	*response = (struct ib_uverbs_query_qp_resp){
		.dest = user->attributes.dest,
		.qkey = qp->attributes.qkey,
		.rq_psn = qp->gate->sequence.expected_psn & PSN_MASK,
		.sq_psn = qp->requester.sent & PSN_MASK,
		.dest_qp_num = qp->attributes.dest_qpn,
		.qp_access_flags = user->attributes.qp_access_flags & QP_ACCESS,
		.pkey_index = qp->attributes.pkey_index,
		.qp_state = qp->state,
		.cur_qp_state = qp->state,
		.path_mtu = qp->service == SERVICE_UD
				    ? call->context->hca.entry->mtu
				    : user->attributes.path_mtu,
		.sq_draining = qp->draining,
		.max_rd_atomic = qp->attributes.send_fetches,
		.max_dest_rd_atomic = qp->attributes.served_fetches,
		.min_rnr_timer = qp->attributes.rnr_timer,
		.port_num = user->attributes.port_num,
		.timeout = qp->attributes.timeout,
		.retry_cnt = qp->attributes.retry_count,
		.rnr_retry = qp->attributes.rnr_retry,
		.sq_sig_all = user->signals_all,
	};
	memcpy(&response->max_send_wr, &user->capacity, sizeof(user->capacity));
	return 0;
}
