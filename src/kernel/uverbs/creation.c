/*
 * The methods that create queues, which libibverbs tries before the commands.
 * Only they can name a file for async events. Each is put as the command that
 * does the same.
 */
#include "kernel/uverbs/handlers.h"

#define MAX_FIELDS 12

/* Where an attribute's value is in a command's request or response. */
struct field {
	uint16_t id;
	uint8_t offset;
	uint8_t size;
};

struct creation {
	uint16_t object;
	uint16_t method;
	uint32_t command;
	uint16_t event_file;
	/* Finishes the request, or NULL. */
	void (*adjust)(const struct call *call, void *request);
	/* Each list ends at a size of 0. The first output is the handle. */
	struct field inputs[MAX_FIELDS];
	struct field outputs[MAX_FIELDS];
};

static void adjust_cq(const struct call *call, void *request)
{
	struct ib_uverbs_ex_create_cq *cq = request;

	if (!call_attribute(call, UVERBS_ATTR_CREATE_CQ_COMP_CHANNEL))
		cq->comp_channel = -1;
}

static void adjust_qp(const struct call *call, void *request)
{
	struct ib_uverbs_ex_create_qp *qp = request;

	qp->is_srq = !!call_attribute(call, UVERBS_ATTR_CREATE_QP_SRQ_HANDLE);
	qp->sq_sig_all = !!(qp->create_flags & IB_UVERBS_QP_CREATE_SQ_SIG_ALL);
	qp->create_flags &= ~IB_UVERBS_QP_CREATE_SQ_SIG_ALL;
	if (call_attribute(call, UVERBS_ATTR_CREATE_QP_IND_TABLE_HANDLE))
		qp->comp_mask = IB_UVERBS_CREATE_QP_MASK_IND_TABLE;
}

#define SPAN(id, type, member, size)                                           \
	{                                                                      \
		UVERBS_ATTR_CREATE_##id,                                       \
			offsetof(struct ib_uverbs_##type, member), size        \
	}
#define FIELD(id, type, member)                                                \
	SPAN(id, type, member, sizeof(((struct ib_uverbs_##type *)0)->member))
#define CAPACITY sizeof(struct ib_uverbs_qp_cap)

static const struct creation creations[] = {
	{
		UVERBS_OBJECT_CQ,
		UVERBS_METHOD_CQ_CREATE,
		IB_USER_VERBS_CMD_FLAG_EXTENDED |
			IB_USER_VERBS_EX_CMD_CREATE_CQ,
		UVERBS_ATTR_CREATE_CQ_EVENT_FD,
		adjust_cq,
		{ FIELD(CQ_CQE, ex_create_cq, cqe),
		  FIELD(CQ_USER_HANDLE, ex_create_cq, user_handle),
		  FIELD(CQ_COMP_CHANNEL, ex_create_cq, comp_channel),
		  FIELD(CQ_COMP_VECTOR, ex_create_cq, comp_vector),
		  FIELD(CQ_FLAGS, ex_create_cq, flags) },
		{ FIELD(CQ_HANDLE, create_cq_resp, cq_handle),
		  FIELD(CQ_RESP_CQE, create_cq_resp, cqe) },
	},
	{
		UVERBS_OBJECT_SRQ,
		UVERBS_METHOD_SRQ_CREATE,
		IB_USER_VERBS_CMD_CREATE_XSRQ,
		UVERBS_ATTR_CREATE_SRQ_EVENT_FD,
		NULL,
		{ FIELD(SRQ_PD_HANDLE, create_xsrq, pd_handle),
		  FIELD(SRQ_XRCD_HANDLE, create_xsrq, xrcd_handle),
		  FIELD(SRQ_CQ_HANDLE, create_xsrq, cq_handle),
		  FIELD(SRQ_USER_HANDLE, create_xsrq, user_handle),
		  FIELD(SRQ_MAX_WR, create_xsrq, max_wr),
		  FIELD(SRQ_MAX_SGE, create_xsrq, max_sge),
		  FIELD(SRQ_LIMIT, create_xsrq, srq_limit),
		  FIELD(SRQ_TYPE, create_xsrq, srq_type) },
		{ FIELD(SRQ_HANDLE, create_srq_resp, srq_handle),
		  FIELD(SRQ_RESP_MAX_WR, create_srq_resp, max_wr),
		  FIELD(SRQ_RESP_MAX_SGE, create_srq_resp, max_sge),
		  FIELD(SRQ_RESP_SRQ_NUM, create_srq_resp, srqn) },
	},
	{
		UVERBS_OBJECT_QP,
		UVERBS_METHOD_QP_CREATE,
		IB_USER_VERBS_CMD_FLAG_EXTENDED |
			IB_USER_VERBS_EX_CMD_CREATE_QP,
		UVERBS_ATTR_CREATE_QP_EVENT_FD,
		adjust_qp,
		{ FIELD(QP_XRCD_HANDLE, ex_create_qp, pd_handle),
		  FIELD(QP_PD_HANDLE, ex_create_qp, pd_handle),
		  FIELD(QP_SRQ_HANDLE, ex_create_qp, srq_handle),
		  FIELD(QP_SEND_CQ_HANDLE, ex_create_qp, send_cq_handle),
		  FIELD(QP_RECV_CQ_HANDLE, ex_create_qp, recv_cq_handle),
		  FIELD(QP_IND_TABLE_HANDLE, ex_create_qp, rwq_ind_tbl_handle),
		  FIELD(QP_USER_HANDLE, ex_create_qp, user_handle),
		  SPAN(QP_CAP, ex_create_qp, max_send_wr, CAPACITY),
		  FIELD(QP_TYPE, ex_create_qp, qp_type),
		  FIELD(QP_FLAGS, ex_create_qp, create_flags) },
		{ FIELD(QP_HANDLE, create_qp_resp, qp_handle),
		  SPAN(QP_RESP_CAP, create_qp_resp, max_send_wr, CAPACITY),
		  FIELD(QP_RESP_QP_NUM, create_qp_resp, qpn) },
	},
	{
		UVERBS_OBJECT_WQ,
		UVERBS_METHOD_WQ_CREATE,
		IB_USER_VERBS_CMD_FLAG_EXTENDED |
			IB_USER_VERBS_EX_CMD_CREATE_WQ,
		UVERBS_ATTR_CREATE_WQ_EVENT_FD,
		NULL,
		{ FIELD(WQ_PD_HANDLE, ex_create_wq, pd_handle),
		  FIELD(WQ_CQ_HANDLE, ex_create_wq, cq_handle),
		  FIELD(WQ_USER_HANDLE, ex_create_wq, user_handle),
		  FIELD(WQ_TYPE, ex_create_wq, wq_type),
		  FIELD(WQ_MAX_WR, ex_create_wq, max_wr),
		  FIELD(WQ_MAX_SGE, ex_create_wq, max_sge),
		  FIELD(WQ_FLAGS, ex_create_wq, create_flags) },
		{ FIELD(WQ_HANDLE, ex_create_wq_resp, wq_handle),
		  FIELD(WQ_RESP_MAX_WR, ex_create_wq_resp, max_wr),
		  FIELD(WQ_RESP_MAX_SGE, ex_create_wq_resp, max_sge),
		  FIELD(WQ_RESP_WQ_NUM, ex_create_wq_resp, wqn) },
	},
};

static const struct field *find_field(const struct field *fields, uint16_t id)
{
	for (; fields->size; fields++)
		if (fields->id == id)
			return fields;
	return NULL;
}

static int gather(const struct call *call, const struct creation *creation,
		  struct call_buffer *request)
{
	for (unsigned int i = 0; i < call->header->num_attrs; i++) {
		const struct ib_uverbs_attr *attribute =
			&call->header->attrs[i];
		uint16_t id = attribute->attr_id;
		const struct field *field = find_field(creation->inputs, id);
		struct call_buffer value;

		if (!field && (attribute->flags & UVERBS_ATTR_F_MANDATORY) &&
		    !find_field(creation->outputs, id) &&
		    id != creation->event_file && id != UVERBS_ATTR_UHW_IN &&
		    id != UVERBS_ATTR_UHW_OUT)
			return -EPROTONOSUPPORT;
		if (!field)
			continue;
		if (call_read(call, id, &value))
			return -EFAULT;
		/*
		 * A handle has no length. The low bytes of a number come first.
		 */
		memcpy(request->bytes + field->offset,
		       attribute->len ? (const void *)value.bytes
				      : &attribute->data,
		       attribute->len ? field->size : MIN(field->size, 8));
	}
	if (creation->adjust)
		creation->adjust(call, request->bytes);
	return 0;
}

static int run(struct call *call, const struct creation *creation,
	       struct event_file *events)
{
	struct call_buffer request = { .size = CALL_BUFFER_SIZE };
	struct call_buffer response = { .size = CALL_BUFFER_SIZE };
	const struct field *output = creation->outputs;
	int err = gather(call, creation, &request);
	struct object *object;

	if (events)
		call->async_events = &events->listener.queue;
	if (!err)
		err = call_command(call, creation->command, &request,
				   &response);
	if (err)
		return err;
	object = slots_get(&object_handles,
			   *(uint32_t *)(response.bytes + output->offset));
	object_use(object, OBJECT_MAX_USES - 1, events);
	while ((++output)->size)
		call_write(call, output->id, response.bytes + output->offset,
			   output->size);
	return call_write_handle(call, creation->outputs->id, object);
}

int method_create_queue(struct call *call)
{
	const struct creation *creation = creations;
	struct event_file *events;
	int err;

	while (creation->object != call->header->object_id ||
	       creation->method != call->header->method_id)
		if (++creation == creations + ARRAY_SIZE(creations))
			return -EPROTONOSUPPORT;
	events = event_file_get(call, creation->event_file);
	err = run(call, creation, events);
	event_file_put(events);
	return err;
}
