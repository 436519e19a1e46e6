#include "kernel/uverbs/posting.h"

#define say(user, format, ...)                                                 \
	explain("QP %#x: " format, (user)->qp.number, __VA_ARGS__)

static uint64_t inline_bytes(const struct ibv_send_wr *request)
{
	uint64_t length = 0;

	for (int i = 0;
	     (request->send_flags & IBV_SEND_INLINE) && i < request->num_sge;
	     i++)
		length += request->sg_list[i].length;
	return length;
}

APART void posting_explain_send(struct user_qp *user,
				const struct ibv_send_wr *request, int err)
{
	const struct ib_uverbs_qp_cap *limits = &user->capacity;
	uint8_t state = load_relaxed(&user->qp.state);

	if (exchange(&user->explained_post, true))
		return;
	if (state < IBV_QPS_RTS)
		say(user, "a send is posted in state %s, and needs RTS",
		    qp_state_name(state));
	else if (err != ENOMEM)
		say(user,
		    "a send is refused (%s): its opcode or flags are not for "
		    "this QP",
		    strerror(err));
	else if (!request)
		say(user,
		    "a batch exceeds max_send_sge (%u) or max_inline_data "
		    "(%u), or the send queue is full of requests that are "
		    "not signalled, or not polled",
		    limits->max_send_sge, limits->max_inline_data);
	else if ((uint32_t)request->num_sge > limits->max_send_sge)
		say(user, "a send has %d SGEs, and max_send_sge is %u",
		    request->num_sge, limits->max_send_sge);
	else if (inline_bytes(request) > limits->max_inline_data)
		say(user,
		    "a send has %zu bytes inline, and max_inline_data is %u",
		    (size_t)inline_bytes(request), limits->max_inline_data);
	else
		say(user,
		    "the send queue is full (max_send_wr %u): a slot is free "
		    "only once its request, or a later one, has been signalled "
		    "and polled",
		    limits->max_send_wr);
}

APART void posting_explain_receive(struct user_qp *user,
				   const struct ibv_recv_wr *request)
{
	const struct ib_uverbs_qp_cap *limits = &user->capacity;

	if (exchange(&user->explained_post, true))
		return;
	if (!limits->max_recv_wr)
		say(user, "a receive is posted, and it has %s",
		    user->qp.receives->shared ? "an SRQ for that"
					      : "no receive queue");
	else if ((uint32_t)request->num_sge > limits->max_recv_sge)
		say(user, "a receive has %d SGEs, and max_recv_sge is %u",
		    request->num_sge, limits->max_recv_sge);
	else
		say(user, "the receive queue is full (max_recv_wr %u)",
		    limits->max_recv_wr);
}
