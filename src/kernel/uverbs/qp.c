/* Creating and destroying queue pairs. */
#include "adapter/multicast.h"
#include "kernel/uverbs/handlers.h"
#include "kernel/uverbs/wrappers.h"

/* Scattering to the CQE is the chip's choice, and this one never does. */
#define DRIVER_FLAGS                                                           \
	(MLX5_QP_FLAG_SIGNATURE | MLX5_QP_FLAG_SCATTER_CQE |                   \
	 MLX5_QP_FLAG_ALLOW_SCATTER_CQE | MLX5_QP_FLAG_UAR_PAGE_INDEX)
#define RAW_DRIVER_FLAGS                                                       \
	(MLX5_QP_FLAG_TUNNEL_OFFLOADS | MLX5_QP_FLAG_TIR_ALLOW_SELF_LB_UC |    \
	 MLX5_QP_FLAG_TIR_ALLOW_SELF_LB_MC)
#define RAW_FLAGS                                                              \
	(IB_UVERBS_QP_CREATE_SCATTER_FCS | IB_UVERBS_QP_CREATE_CVLAN_STRIPPING)
#define RECEIVE_MIN_SHIFT 4
#define USER_INDEX_MAX 0xffffff

struct qp_parts {
	/* An XRC target has only this, which is its XRCD. */
	struct object *pd;
	struct user_cq *send_cq;
	struct user_cq *receive_cq;
	struct user_srq *srq;
	struct send_queue send_queue;
	struct receive_queue receives;
};

static int service_of(uint8_t type)
{
	switch (type) {
	case IB_UVERBS_QPT_RC:
	case IB_UVERBS_QPT_XRC_INI:
	case IB_UVERBS_QPT_XRC_TGT:
		return SERVICE_RC;
	case IB_UVERBS_QPT_UC:
		return SERVICE_UC;
	case IB_UVERBS_QPT_UD:
		return SERVICE_UD;
	case IB_UVERBS_QPT_RAW_PACKET:
		return SERVICE_RAW;
	case IB_UVERBS_QPT_DRIVER:
		return -EOPNOTSUPP;
	default:
		return refuse(-EINVAL, "there is no QP type %u", type);
	}
}

static int find_parts(const struct call *call, struct qp_parts *parts)
{
	const struct ib_uverbs_ex_create_qp *request = call->request;
	const struct context *context = call->context;

	if (request->qp_type == IB_UVERBS_QPT_XRC_TGT) {
		*parts = (struct qp_parts){ object_find(context, OBJECT_XRCD,
							request->pd_handle) };
		return parts->pd ? 0 : -EINVAL;
	}
	*parts = (struct qp_parts){
		object_find(context, OBJECT_PD, request->pd_handle),
		object_find(context, OBJECT_CQ, request->send_cq_handle),
		object_find(context, OBJECT_CQ,
			    request->qp_type == IB_UVERBS_QPT_XRC_INI
				    ? request->send_cq_handle
				    : request->recv_cq_handle),
		request->is_srq
			? object_find(context, OBJECT_SRQ, request->srq_handle)
			: NULL,
	};
	if (!parts->pd || !parts->send_cq || !parts->receive_cq ||
	    (request->is_srq && !parts->srq))
		return -EINVAL;
	if (parts->srq && request->qp_type == IB_UVERBS_QPT_XRC_INI)
		return refuse(-EINVAL, "an XRC_SEND QP cannot have an SRQ");
	if (parts->srq && parts->srq->xrc.number)
		return refuse(
			-EINVAL,
			"an XRC SRQ serves its domain, and is no QP's own");
	return 0;
}

static bool is_queue_size(uint32_t count)
{
	return !count || (is_power_of_two(count) && count <= MAX_QUEUE_ENTRIES);
}

int receive_ring_describe(uint64_t ring, uint64_t doorbell, uint32_t count,
			  uint32_t shift, struct receive_queue *queue)
{
	if (!count)
		shift = RECEIVE_MIN_SHIFT;
	if (!is_queue_size(count) || shift < RECEIVE_MIN_SHIFT ||
	    shift > __builtin_ctz(MAX_RECEIVE_WQE_SIZE))
		return -EINVAL;
	*queue = (struct receive_queue){
		.entries = to_pointer(ring),
		.doorbell =
			to_pointer(doorbell + MLX5_RCV_DBR * sizeof(__be32)),
		.count = count,
		.entry_shift = shift,
	};
	return user_queue_check(ring, count << shift, doorbell);
}

static int find_rings(const struct mlx5_ib_create_qp *driver, bool raw,
		      struct qp_parts *parts)
{
	struct receive_queue *receives = &parts->receives;
	uint64_t blocks;
	int err;

	if (!is_queue_size(driver->sq_wqe_count) ||
	    driver->uidx > USER_INDEX_MAX)
		return -EINVAL;
	err = receive_ring_describe(driver->buf_addr, driver->db_addr,
				    driver->rq_wqe_count, driver->rq_wqe_shift,
				    receives);
	if (err)
		return err;
	receives->pd = parts->pd->handle;
	receives->has_header = driver->flags & MLX5_QP_FLAG_SIGNATURE;
	blocks = raw ? driver->sq_buf_addr
		     : driver->buf_addr +
				 (receives->count << receives->entry_shift);
	parts->send_queue = (struct send_queue){
		to_pointer(blocks),
		to_pointer(driver->db_addr + MLX5_SND_DBR * sizeof(__be32)),
		driver->sq_wqe_count,
	};
	return user_queue_check(
		blocks, (uint64_t)driver->sq_wqe_count * MLX5_SEND_WQE_BB,
		driver->db_addr);
}

uint8_t rule_flags_of(uint32_t driver_flags)
{
	return (driver_flags & MLX5_QP_FLAG_TUNNEL_OFFLOADS ? RULE_SEES_INNER
							    : 0) |
	       (driver_flags & MLX5_QP_FLAG_TIR_ALLOW_SELF_LB_UC
			? RULE_LOOPS_UNICAST
			: 0) |
	       (driver_flags & MLX5_QP_FLAG_TIR_ALLOW_SELF_LB_MC
			? RULE_LOOPS_MULTICAST
			: 0);
}

static int check_features(const struct call *call, int service)
{
	const struct ib_uverbs_ex_create_qp *request = call->request;
	const struct mlx5_ib_create_qp *driver = call->driver_request;
	bool raw = service == SERVICE_RAW;
	uint32_t flags = IB_UVERBS_QP_CREATE_BLOCK_MULTICAST_LOOPBACK |
			 (raw ? IB_UVERBS_QP_CREATE_CVLAN_STRIPPING : 0);

	if (!raw && (request->create_flags &
		     (service == SERVICE_UD ? RAW_FLAGS : UINT32_MAX)))
		return refuse(-EINVAL,
			      "creation flags %#x are not for this type of QP",
			      request->create_flags);
	if (request->comp_mask || (request->create_flags & ~flags) ||
	    (driver->flags & ~(DRIVER_FLAGS | (raw ? RAW_DRIVER_FLAGS : 0))))
		return -EOPNOTSUPP;
	if (!raw)
		return 0;
	/* On InfiniBand, programs probe for it. */
	if (!call->context->hca.ethernet)
		return -EOPNOTSUPP;
	if (request->is_srq)
		return refuse(-EOPNOTSUPP,
			      "a raw packet QP cannot have an SRQ");
	return endpoint_map_steering();
}

static void describe(const struct call *call, const struct qp_parts *parts,
		     struct user_qp *user)
{
	const struct ib_uverbs_ex_create_qp *request = call->request;
	const struct mlx5_ib_create_qp *driver = call->driver_request;
	struct qp *qp = &user->qp;

	qp->service = service_of(request->qp_type);
	qp->blocks_own_multicast = request->create_flags &
				   IB_UVERBS_QP_CREATE_BLOCK_MULTICAST_LOOPBACK;
	qp->hca = &call->context->hca;
	qp->events = (struct event_source){ call->async_events,
					    request->user_handle };
	if (request->qp_type == IB_UVERBS_QPT_XRC_TGT) {
		qp->xrc = XRC_TARGET;
		qp->xrc_domain = ((struct user_xrcd *)parts->pd)->domain;
		return;
	}
	if (request->qp_type == IB_UVERBS_QPT_XRC_INI)
		qp->xrc = XRC_INITIATOR;
	qp->pd = parts->pd->handle;
	qp->user_index = driver->uidx;
	qp->send_cq = &parts->send_cq->cq;
	qp->receive_cq = &parts->receive_cq->cq;
	qp->send_queue = parts->send_queue;
	qp->own_receives = parts->receives;
	qp->strips_vlan =
		request->create_flags & IB_UVERBS_QP_CREATE_CVLAN_STRIPPING;
	user->rule_flags = rule_flags_of(driver->flags);
	qp->receives = parts->srq ? &parts->srq->queue : &qp->own_receives;
	user->signals_all = request->sq_sig_all;
	user->capacity = (struct ib_uverbs_qp_cap){
		.max_send_wr = request->max_send_wr,
		.max_recv_wr = driver->rq_wqe_count,
		.max_send_sge = request->max_send_sge,
		.max_inline_data = request->max_inline_data,
	};
	if (driver->rq_wqe_count)
		user->capacity.max_recv_sge =
			(1U << (driver->rq_wqe_shift - RECEIVE_MIN_SHIFT)) -
			qp->own_receives.has_header;
}

static void destroy_qp(struct object *object, uint32_t *events_read)
{
	struct user_qp *user = container_of(object, struct user_qp, object);
	struct qp *qp = &user->qp;

	xrc_target_forget(user);
	if (qp->group_count)
		multicast_detach_all(qp);
	qp_destroy(qp);
	*events_read = event_source_close(&qp->events);
}

int command_create_qp(struct call *call)
{
	const struct ib_uverbs_ex_create_qp *request = call->request;
	const struct mlx5_ib_create_qp *driver = call->driver_request;
	struct ib_uverbs_ex_create_qp_resp *response = call->response;
	int service = service_of(request->qp_type);
	struct qp_parts parts;
	struct user_qp *user;
	int err;

	if (request->comp_mask == IB_UVERBS_CREATE_QP_MASK_IND_TABLE)
		return create_hash_qp(call);
	if (service < 0)
		return service;
	err = check_features(call, service);
	if (!err)
		err = find_parts(call, &parts);
	if (!err && parts.send_cq)
		err = find_rings(driver, service == SERVICE_RAW, &parts);
	if (err)
		return err;
	user = object_create(call->context, OBJECT_QP, sizeof(*user));
	if (!user)
		return -ENOMEM;
	describe(call, &parts, user);
	if (qp_create(&user->qp)) {
		object_destroy(&user->object, NULL);
		return refuse(-ENOMEM, "no QP number is left");
	}
	user->object.destroy = destroy_qp;
	object_use(&user->object, 0, parts.pd);
	object_use(&user->object, 1, parts.send_cq);
	object_use(&user->object, 2, parts.receive_cq);
	object_use(&user->object, 3, parts.srq);
	wrap_qp(user);
	census_list_qp(&user->object, &user->qp, request->qp_type,
		       user->object.uses[3]);

	response->base.qp_handle = user->object.handle;
	response->base.qpn = user->qp.number;
	memcpy(&response->base.max_send_wr, &user->capacity,
	       sizeof(user->capacity));
	response->response_length = sizeof(*response);
	return 0;
}

int command_destroy_qp(struct call *call)
{
	const struct ib_uverbs_destroy_qp *request = call->request;
	struct object *opened =
		xrc_target_handle(call->context, request->qp_handle);
	const struct user_qp *user;

	if (opened)
		return xrc_target_close(opened, call->response);
	user = qp_object_find(call->context, request->qp_handle);
	if (!user)
		return -ENOENT;
	if (user->qp.group_count)
		return refuse(-EBUSY, "QP %#x is still in a multicast group",
			      user->qp.number);
	return object_destroy_handle(call->context, OBJECT_QP,
				     request->qp_handle, call->response);
}
