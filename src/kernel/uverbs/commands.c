/* The table of commands, which arrive through the INVOKE_WRITE method. */
#include "kernel/uverbs/handlers.h"

enum command_flag {
	/* Its handler takes the extended request, which has no `response`. */
	AS_EXTENDED = 1 << 0,
	/* It works after a fatal error, so that a program can clean up. */
	CLEANS_UP = 1 << 1,
	BEFORE_CONTEXT = 1 << 2,
	/* It works in a forked child too. */
	INHERITED = 1 << 3,
};

struct command {
	int (*handle)(struct call *call);
	/* The least that the program has to bring. */
	size_t request_size;
	size_t response_size;
	unsigned int flags;
};

#define SIZE(name) sizeof(struct ib_uverbs_##name)
#define ANSWERED(name, flags)                                                  \
	{                                                                      \
		command_##name, SIZE(name), SIZE(name##_resp), flags           \
	}
#define PLAIN(name, flags)                                                     \
	{                                                                      \
		command_##name, SIZE(name), 0, flags                           \
	}

static const struct command commands[] = {
	[IB_USER_VERBS_CMD_GET_CONTEXT] = ANSWERED(get_context, BEFORE_CONTEXT),
	[IB_USER_VERBS_CMD_QUERY_DEVICE] =
		ANSWERED(query_device, AS_EXTENDED | INHERITED),
	[IB_USER_VERBS_CMD_QUERY_PORT] = ANSWERED(query_port, 0),
	[IB_USER_VERBS_CMD_ALLOC_PD] = ANSWERED(alloc_pd, 0),
	[IB_USER_VERBS_CMD_DEALLOC_PD] = PLAIN(dealloc_pd, CLEANS_UP),
	[IB_USER_VERBS_CMD_CREATE_AH] = ANSWERED(create_ah, 0),
	[IB_USER_VERBS_CMD_DESTROY_AH] = PLAIN(destroy_ah, CLEANS_UP),
	[IB_USER_VERBS_CMD_REG_MR] = ANSWERED(reg_mr, 0),
	[IB_USER_VERBS_CMD_REREG_MR] = ANSWERED(rereg_mr, 0),
	[IB_USER_VERBS_CMD_DEREG_MR] = PLAIN(dereg_mr, CLEANS_UP),
	[IB_USER_VERBS_CMD_ALLOC_MW] = ANSWERED(alloc_mw, 0),
	[IB_USER_VERBS_CMD_DEALLOC_MW] = PLAIN(dealloc_mw, CLEANS_UP),
	[IB_USER_VERBS_CMD_OPEN_XRCD] = ANSWERED(open_xrcd, 0),
	[IB_USER_VERBS_CMD_CLOSE_XRCD] = PLAIN(close_xrcd, CLEANS_UP),
	[IB_USER_VERBS_CMD_OPEN_QP] = { command_open_qp, SIZE(open_qp),
					SIZE(create_qp_resp), 0 },
	[IB_USER_VERBS_CMD_CREATE_COMP_CHANNEL] =
		ANSWERED(create_comp_channel, 0),
	[IB_USER_VERBS_CMD_CREATE_CQ] = ANSWERED(create_cq, AS_EXTENDED),
	[IB_USER_VERBS_CMD_RESIZE_CQ] = ANSWERED(resize_cq, 0),
	[IB_USER_VERBS_CMD_DESTROY_CQ] = ANSWERED(destroy_cq, CLEANS_UP),
	[IB_USER_VERBS_CMD_CREATE_QP] = ANSWERED(create_qp, AS_EXTENDED),
	[IB_USER_VERBS_CMD_QUERY_QP] = ANSWERED(query_qp, 0),
	[IB_USER_VERBS_CMD_MODIFY_QP] = PLAIN(modify_qp, 0),
	[IB_USER_VERBS_CMD_DESTROY_QP] = ANSWERED(destroy_qp, CLEANS_UP),
	[IB_USER_VERBS_CMD_ATTACH_MCAST] = PLAIN(attach_mcast, 0),
	[IB_USER_VERBS_CMD_DETACH_MCAST] = PLAIN(detach_mcast, CLEANS_UP),
	[IB_USER_VERBS_CMD_CREATE_SRQ] = ANSWERED(create_srq, 0),
	[IB_USER_VERBS_CMD_CREATE_XSRQ] = { command_create_xsrq,
					    SIZE(create_xsrq),
					    SIZE(create_srq_resp), 0 },
	[IB_USER_VERBS_CMD_MODIFY_SRQ] = PLAIN(modify_srq, 0),
	[IB_USER_VERBS_CMD_QUERY_SRQ] = ANSWERED(query_srq, 0),
	[IB_USER_VERBS_CMD_DESTROY_SRQ] = ANSWERED(destroy_srq, CLEANS_UP),
};

static const struct command extended_commands[] = {
	[IB_USER_VERBS_EX_CMD_QUERY_DEVICE] = { command_query_device,
						SIZE(ex_query_device),
						SIZE(query_device_resp) + 8,
						INHERITED },
	[IB_USER_VERBS_EX_CMD_CREATE_CQ] = { command_create_cq,
					     offsetof(struct
						      ib_uverbs_ex_create_cq,
						      flags),
					     SIZE(ex_create_cq_resp), 0 },
	[IB_USER_VERBS_EX_CMD_MODIFY_CQ] = { command_modify_cq,
					     SIZE(ex_modify_cq), 0, 0 },
	[IB_USER_VERBS_EX_CMD_CREATE_QP] = { command_create_qp,
					     offsetof(struct
						      ib_uverbs_ex_create_qp,
						      create_flags),
					     SIZE(ex_create_qp_resp), 0 },
	[IB_USER_VERBS_EX_CMD_MODIFY_QP] = PLAIN(modify_qp, 0),
	[IB_USER_VERBS_EX_CMD_CREATE_FLOW] = ANSWERED(create_flow, 0),
	[IB_USER_VERBS_EX_CMD_DESTROY_FLOW] = PLAIN(destroy_flow, CLEANS_UP),
	[IB_USER_VERBS_EX_CMD_CREATE_WQ] = { command_create_wq,
					     offsetof(struct
						      ib_uverbs_ex_create_wq,
						      create_flags),
					     SIZE(ex_create_wq_resp), 0 },
	[IB_USER_VERBS_EX_CMD_MODIFY_WQ] = { command_modify_wq,
					     offsetof(struct
						      ib_uverbs_ex_modify_wq,
						      flags),
					     0, 0 },
	[IB_USER_VERBS_EX_CMD_DESTROY_WQ] = { command_destroy_wq,
					      SIZE(ex_destroy_wq),
					      SIZE(ex_destroy_wq_resp),
					      CLEANS_UP },
	[IB_USER_VERBS_EX_CMD_CREATE_RWQ_IND_TBL] = { command_create_table,
						      SIZE(ex_create_rwq_ind_table),
						      SIZE(ex_create_rwq_ind_table_resp),
						      0 },
	[IB_USER_VERBS_EX_CMD_DESTROY_RWQ_IND_TBL] = { command_destroy_table,
						       SIZE(ex_destroy_rwq_ind_table),
						       0, CLEANS_UP },
};

static const struct command *find(uint64_t number)
{
	bool extended = number & IB_USER_VERBS_CMD_FLAG_EXTENDED;
	const struct command *table = extended ? extended_commands : commands;
	size_t count =
		extended ? ARRAY_SIZE(extended_commands) : ARRAY_SIZE(commands);

	number &= ~(uint64_t)IB_USER_VERBS_CMD_FLAG_EXTENDED;
	return number < count && table[number].handle ? &table[number] : NULL;
}

static size_t output_size(const struct call *call, uint16_t id)
{
	const struct ib_uverbs_attr *attribute = call_attribute(call, id);

	return attribute && attribute->data ? attribute->len : 0;
}

int call_command(struct call *call, uint64_t number,
		 const struct call_buffer *request,
		 struct call_buffer *response)
{
	struct call_buffer driver_request, driver_response;
	const struct command *command = find(number);
	int err;

	if (!command)
		return -EOPNOTSUPP;
	if (context_is_inherited(call->context) &&
	    !(command->flags & INHERITED))
		return -EIO;
	if (call_read(call, UVERBS_ATTR_UHW_IN, &driver_request))
		return -EFAULT;
	call->response_size = response->size;
	call->driver_response_size = output_size(call, UVERBS_ATTR_UHW_OUT);
	call_buffer_clear(&driver_response, call->driver_response_size);
	if (request->size < command->request_size ||
	    response->size < command->response_size)
		return -ENOSPC;
	err = faults_cover_verbs()
		      ? faults_fail_verb(&call->context->hca,
					 number &
						 IB_USER_VERBS_CMD_COMMAND_MASK)
		      : 0;
	if (err)
		return err;
	if ((engine.failed || call->context->hca.failed) &&
	    !(command->flags & CLEANS_UP))
		return -EIO;
	if (call->context->ready == !!(command->flags & BEFORE_CONTEXT))
		return -EINVAL;

	call->request = request->bytes +
			(command->flags & AS_EXTENDED ? sizeof(uint64_t) : 0);
	call->whole_request = request->original;
	call->whole_request_size = request->size;
	call->driver_request = driver_request.bytes;
	call->response = response->bytes;
	call->driver_response = driver_response.bytes;
	err = command->handle(call);
	if (!err && call->driver_response_size)
		call_write(call, UVERBS_ATTR_UHW_OUT, driver_response.bytes,
			   sizeof(driver_response.bytes));
	return err;
}

int method_invoke_write(struct call *call)
{
	struct call_buffer request, response;
	uint64_t number;
	int err;

	if (call_read_number(call, UVERBS_ATTR_WRITE_CMD, &number))
		return -EINVAL;
	call_buffer_clear(&response, output_size(call, UVERBS_ATTR_CORE_OUT));
	err = call_read(call, UVERBS_ATTR_CORE_IN, &request);
	if (!err)
		err = call_command(call, number, &request, &response);
	if (!err && response.size)
		call_write(call, UVERBS_ATTR_CORE_OUT, response.bytes,
			   sizeof(response.bytes));
	return err;
}
