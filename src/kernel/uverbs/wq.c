/* Receive work queues. To the adapter, one is a raw QP that only receives. */
#include "kernel/uverbs/handlers.h"

#define WQ_ATTRIBUTES                                                          \
	(IBV_WQ_ATTR_STATE | IBV_WQ_ATTR_CURR_STATE | IBV_WQ_ATTR_FLAGS)

static const struct wq_state {
	const char *name;
	enum ibv_qp_state as_qp;
	/* Bit n: it can go to state n. */
	unsigned int next;
} wq_states[] = {
	[IBV_WQS_RESET] = { "RESET", IBV_QPS_RESET,
			    1 << IBV_WQS_RESET | 1 << IBV_WQS_RDY },
	[IBV_WQS_RDY] = { "RDY", IBV_QPS_RTR,
			  1 << IBV_WQS_RESET | 1 << IBV_WQS_RDY |
				  1 << IBV_WQS_ERR },
	[IBV_WQS_ERR] = { "ERR", IBV_QPS_ERR,
			  1 << IBV_WQS_RESET | 1 << IBV_WQS_ERR },
};

static void destroy_wq(struct object *object, uint32_t *events_read)
{
	struct qp *qp = &container_of(object, struct user_wq, object)->qp;

	qp_destroy(qp);
	*events_read = event_source_close(&qp->events);
}

static int check_request(const struct call *call, struct receive_queue *queue)
{
	const struct ib_uverbs_ex_create_wq *request = call->request;
	const struct mlx5_ib_create_wq *driver = call->driver_request;
	int err;

	if (!call->context->hca.ethernet || request->comp_mask ||
	    driver->comp_mask ||
	    (request->create_flags & ~IB_UVERBS_WQ_FLAGS_CVLAN_STRIPPING))
		return -EOPNOTSUPP;
	if (request->wq_type != IB_UVERBS_WQT_RQ || !driver->rq_wqe_count)
		return refuse(
			-EINVAL,
			"a WQ needs type IBV_WQT_RQ, and a max_wr above 0");
	err = receive_ring_describe(driver->buf_addr, driver->db_addr,
				    driver->rq_wqe_count, driver->rq_wqe_shift,
				    queue);
	queue->has_header = driver->flags & MLX5_WQ_FLAG_SIGNATURE;
	queue->pd = request->pd_handle;
	return err ? err : endpoint_map_steering();
}

int command_create_wq(struct call *call)
{
	const struct ib_uverbs_ex_create_wq *request = call->request;
	const struct mlx5_ib_create_wq *driver = call->driver_request;
	struct ib_uverbs_ex_create_wq_resp *response = call->response;
	struct context *context = call->context;
	struct object *pd = object_find(context, OBJECT_PD, request->pd_handle);
	struct user_cq *cq =
		object_find(context, OBJECT_CQ, request->cq_handle);
	struct receive_queue queue;
	struct user_wq *wq;
	int err = pd && cq ? check_request(call, &queue) : -EINVAL;

	if (err)
		return err;
	wq = object_create(context, OBJECT_WQ, sizeof(*wq));
	if (!wq)
		return -ENOMEM;
	wq->qp = (struct qp){
		.service = SERVICE_RAW,
		.is_work_queue = true,
		.strips_vlan = request->create_flags,
		.pd = pd->handle,
		.user_index = driver->user_index,
		.hca = &context->hca,
		.send_cq = &cq->cq,
		.receive_cq = &cq->cq,
		.receives = &wq->qp.own_receives,
		.own_receives = queue,
		.events = { call->async_events, request->user_handle },
	};
	if (qp_create(&wq->qp)) {
		object_destroy(&wq->object, NULL);
		return -ENOMEM;
	}
	wq->object.destroy = destroy_wq;
	object_use(&wq->object, 0, pd);
	object_use(&wq->object, 1, cq);
	census_list_qp(&wq->object, &wq->qp, IBV_QPT_RAW_PACKET, NULL);
	*response = (struct ib_uverbs_ex_create_wq_resp){
		.response_length = sizeof(*response),
		.wq_handle = wq->object.handle,
		.max_wr = request->max_wr,
		.max_sge = request->max_sge,
		.wqn = wq->qp.number,
	};
	return 0;
}

int command_modify_wq(struct call *call)
{
	const struct ib_uverbs_ex_modify_wq *request = call->request;
	struct user_wq *wq =
		object_find(call->context, OBJECT_WQ, request->wq_handle);
	uint32_t mask = request->attr_mask, from = IBV_WQS_RESET, to;

	if (!wq)
		return -EINVAL;
	if (!mask || (mask & ~WQ_ATTRIBUTES))
		return refuse(
			-EINVAL,
			"WQ %#x: attr_mask %#x is empty, or has unknown bits",
			wq->qp.number, mask);
	while (from < IBV_WQS_ERR && wq_states[from].as_qp != wq->qp.state)
		from++;
	to = mask & IBV_WQ_ATTR_STATE ? request->wq_state : from;
	if ((mask & IBV_WQ_ATTR_CURR_STATE) && request->curr_wq_state != from)
		return refuse(-EINVAL, "WQ %#x is in state %s", wq->qp.number,
			      wq_states[from].name);
	if (to >= ARRAY_SIZE(wq_states) || !(wq_states[from].next & 1 << to))
		return refuse(-EINVAL, "WQ %#x cannot go from %s to state %u",
			      wq->qp.number, wq_states[from].name, to);
	if (mask & IBV_WQ_ATTR_FLAGS) {
		if (request->flags_mask &
		    IB_UVERBS_WQ_FLAGS_PCI_WRITE_END_PADDING)
			return -EOPNOTSUPP;
		if (request->flags_mask & IB_UVERBS_WQ_FLAGS_CVLAN_STRIPPING)
			wq->qp.strips_vlan = request->flags &
					     IB_UVERBS_WQ_FLAGS_CVLAN_STRIPPING;
	}
	qp_modify(&wq->qp, wq_states[to].as_qp, &(struct qp_attributes){ 0 });
	return 0;
}

int command_destroy_wq(struct call *call)
{
	const struct ib_uverbs_ex_destroy_wq *request = call->request;
	struct ib_uverbs_ex_destroy_wq_resp *response = call->response;

	response->response_length = sizeof(*response);
	return object_destroy_handle(call->context, OBJECT_WQ,
				     request->wq_handle,
				     &response->events_reported);
}
