/* Shared receive queues. */
#include "kernel/uverbs/handlers.h"

static void destroy_srq(struct object *object, uint32_t *events_read)
{
	struct user_srq *srq = container_of(object, struct user_srq, object);

	if (srq->xrc.number)
		xrc_srq_destroy(&srq->xrc);
	*events_read = event_source_close(&srq->queue.events);
}

static int join_domain(const struct call *call,
		       const struct ib_uverbs_create_xsrq *request,
		       struct user_srq *srq)
{
	const struct mlx5_ib_create_srq *driver = call->driver_request;
	struct user_xrcd *xrcd =
		object_find(call->context, OBJECT_XRCD, request->xrcd_handle);
	struct user_cq *cq =
		object_find(call->context, OBJECT_CQ, request->cq_handle);

	if (!xrcd || !cq)
		return -EINVAL;
	srq->xrc = (struct xrc_srq){ .domain = xrcd->domain,
				     .user_index = driver->uidx,
				     .queue = &srq->queue,
				     .cq = &cq->cq };
	if (xrc_srq_create(&srq->xrc))
		return refuse(-ENOMEM, "a process has %u XRC SRQs at the most",
			      SRQ_NUMBER_MAX);
	object_use(&srq->object, 1, cq);
	object_use(&srq->object, 2, xrcd);
	return 0;
}

static int create(struct call *call,
		  const struct ib_uverbs_create_xsrq *request)
{
	const struct mlx5_ib_create_srq *driver = call->driver_request;
	struct ib_uverbs_create_srq_resp *response = call->response;
	struct mlx5_ib_create_srq_resp *driver_response = call->driver_response;
	struct object *pd =
		object_find(call->context, OBJECT_PD, request->pd_handle);
	uint32_t count = request->max_wr + 1;
	struct user_srq *srq;
	uint8_t shift = 5;
	int err;

	if (request->max_wr >= MAX_QUEUE_ENTRIES ||
	    request->max_sge > MAX_SRQ_SGES)
		return refuse(
			-EINVAL,
			"an SRQ holds %u requests of %u entries at the most",
			MAX_QUEUE_ENTRIES - 1, MAX_SRQ_SGES);
	if (!pd || !is_power_of_two(count))
		return -EINVAL;
	while (1U << shift <
	       (request->max_sge + 1) * sizeof(struct mlx5_wqe_data_seg))
		shift++;
	err = user_queue_check(driver->buf_addr, count << shift,
			       driver->db_addr);
	if (err)
		return err;
	srq = object_create(call->context, OBJECT_SRQ, sizeof(*srq));
	if (!srq)
		return -ENOMEM;
	srq->queue = (struct receive_queue){
		.entries = to_pointer(driver->buf_addr),
		.doorbell = to_pointer(driver->db_addr),
		.count = count,
		.pd = pd->handle,
		.entry_shift = shift,
		.has_header = true,
		.shared = true,
		.events = { call->async_events, request->user_handle },
	};
	srq->max_sge = request->max_sge;
	if (request->srq_type == IB_UVERBS_SRQT_XRC)
		err = join_domain(call, request, srq);
	if (err) {
		object_destroy(&srq->object, NULL);
		return err;
	}
	srq->object.destroy = destroy_srq;
	object_use(&srq->object, 0, pd);
	census_list_srq(&srq->object, request->srq_type, pd->handle,
			srq->object.uses[1]);
	response->srq_handle = srq->object.handle;
	response->srqn = driver_response->srqn =
		srq->xrc.number ? srq->xrc.number
				: SRQ_NUMBER_MAX + 1 + srq->object.handle;
	response->max_wr = request->max_wr;
	response->max_sge = request->max_sge;
	return 0;
}

int command_create_srq(struct call *call)
{
	const struct ib_uverbs_create_srq *request = call->request;

	return create(call, &(struct ib_uverbs_create_xsrq){
				    .user_handle = request->user_handle,
				    .pd_handle = request->pd_handle,
				    .max_wr = request->max_wr,
				    .max_sge = request->max_sge,
			    });
}

int command_create_xsrq(struct call *call)
{
	const struct ib_uverbs_create_xsrq *request = call->request;

	return request->srq_type <= IB_UVERBS_SRQT_XRC ? create(call, request)
						       : -EOPNOTSUPP;
}

int command_modify_srq(struct call *call)
{
	const struct ib_uverbs_modify_srq *request = call->request;
	struct user_srq *srq =
		object_find(call->context, OBJECT_SRQ, request->srq_handle);

	if (!srq)
		return -EINVAL;
	if (request->attr_mask & IBV_SRQ_MAX_WR)
		return refuse(-EINVAL, "mlx5 cannot resize an SRQ");
	if (!(request->attr_mask & IBV_SRQ_LIMIT))
		return 0;
	if (request->srq_limit >= srq->queue.count)
		return refuse(-EINVAL, "an SRQ's limit of %u is above its size",
			      request->srq_limit);
	srq->queue.limit = request->srq_limit;
	return 0;
}

int command_query_srq(struct call *call)
{
	const struct ib_uverbs_query_srq *request = call->request;
	struct ib_uverbs_query_srq_resp *response = call->response;
	const struct user_srq *srq =
		object_find(call->context, OBJECT_SRQ, request->srq_handle);

	if (!srq)
		return -EINVAL;
	response->max_wr = srq->queue.count - 1;
	response->max_sge = srq->max_sge;
	response->srq_limit = srq->queue.limit;
	return 0;
}

int command_destroy_srq(struct call *call)
{
	const struct ib_uverbs_destroy_srq *request = call->request;

	return object_destroy_handle(call->context, OBJECT_SRQ,
				     request->srq_handle, call->response);
}
