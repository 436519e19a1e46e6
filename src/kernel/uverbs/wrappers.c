#include "kernel/uverbs/wrappers.h"

#include "adapter/drive.h"
#include "kernel/uverbs/call.h"
#include "kernel/uverbs/posting.h"

/* The provider's own calls, which are the same in all its contexts. */
static struct ibv_context_ops provider;
static int (*provider_query_clock)(struct ibv_context *context,
				   struct ibv_values_ex *values);

/* These look-ups take no lock: the program keeps the object alive. */
static inline struct user_qp *find_qp(const struct ibv_qp *qp)
{
	struct user_qp *user = slots_get(&object_handles, qp->handle);

	return user && user->object.type == OBJECT_QP &&
			       user->qp.events.cookie == (uintptr_t)qp
		       ? user
		       : NULL;
}

static inline struct user_cq *find_cq(const struct ibv_cq *cq)
{
	struct user_cq *user = slots_get(&object_handles, cq->handle);

	return user && user->object.type == OBJECT_CQ &&
			       user->cq.async_events.cookie == (uintptr_t)cq
		       ? user
		       : NULL;
}

/* `object` is the first member, so this takes NULL too. */
static bool is_live(const void *object)
{
	return likely(object &&
		      !context_is_inherited(
			      ((const struct object *)object)->context));
}

/* Returns what a fault rule makes of a call that posts: 0 or an errno. */
static APART int posting_fault(const struct ibv_qp *qp, uint32_t command)
{
	const struct user_qp *user = find_qp(qp);
	int err;

	if (!is_live(user))
		return 0;
	engine_lock();
	err = -faults_fail_verb(user->qp.hca, command);
	engine_unlock();
	return err;
}

static int post_send(struct ibv_qp *qp, struct ibv_send_wr *request,
		     struct ibv_send_wr **bad)
{
	int err = faults_cover_verbs()
			  ? posting_fault(qp, IB_USER_VERBS_CMD_POST_SEND)
			  : 0;
	struct user_qp *user;

	if (unlikely(err)) {
		*bad = request;
		return err;
	}
	err = provider.post_send(qp, request, bad);
	user = find_qp(qp);
	if (!is_live(user))
		return err;
	if (unlikely(err))
		posting_explain_send(user, *bad, err);
	drive_after_send(&user->qp);
	return err;
}

static int post_recv(struct ibv_qp *qp, struct ibv_recv_wr *request,
		     struct ibv_recv_wr **bad)
{
	int err = faults_cover_verbs()
			  ? posting_fault(qp, IB_USER_VERBS_CMD_POST_RECV)
			  : 0;
	struct user_qp *user;

	if (unlikely(err)) {
		*bad = request;
		return err;
	}
	err = provider.post_recv(qp, request, bad);
	user = find_qp(qp);
	if (!is_live(user))
		return err;
	if (unlikely(err))
		posting_explain_receive(user, *bad);
	drive_after_receive(&user->qp);
	return err;
}

static int wr_complete(struct ibv_qp_ex *qp)
{
	struct user_qp *user = find_qp(&qp->qp_base);
	int err;

	if (unlikely(!user))
		return EINVAL;
	err = faults_cover_verbs()
		      ? posting_fault(&qp->qp_base, IB_USER_VERBS_CMD_POST_SEND)
		      : 0;
	if (unlikely(err)) {
		qp->wr_abort(qp);
		return err;
	}
	err = user->wr_complete(qp);
	if (!is_live(user))
		return err;
	if (unlikely(err))
		posting_explain_send(user, NULL, err);
	drive_after_send(&user->qp);
	return err;
}

/* The provider replaces wr_complete when the QP's state changes. */
static void wr_start(struct ibv_qp_ex *qp)
{
	struct user_qp *user = find_qp(&qp->qp_base);

	if (likely(user))
		user->wr_start(qp);
	if (unlikely(qp->wr_complete != wr_complete) && user) {
		user->wr_complete = qp->wr_complete;
		qp->wr_complete = wr_complete;
	}
}

static int poll_cq(struct ibv_cq *cq, int count, struct ibv_wc *completions)
{
	struct user_cq *user = find_cq(cq);

	if (is_live(user) && !drive_before_poll(&user->cq))
		return 0;
	return provider.poll_cq(cq, count, completions);
}

static int start_poll(struct ibv_cq_ex *cq, struct ibv_poll_cq_attr *attr)
{
	struct user_cq *user = find_cq(ibv_cq_ex_to_cq(cq));

	if (unlikely(!user))
		return EINVAL;
	if (is_live(user) && !drive_before_poll(&user->cq) && !attr->comp_mask)
		return ENOENT;
	return user->start_poll(cq, attr);
}

static int req_notify_cq(struct ibv_cq *cq, int solicited_only)
{
	int err = provider.req_notify_cq(cq, solicited_only);
	struct user_cq *user = find_cq(cq);

	if (is_live(user))
		drive_after_arm(&user->cq);
	return err;
}

/* The clock's register is only as fresh as the thread's last tick. */
static int query_clock(struct ibv_context *context,
		       struct ibv_values_ex *values)
{
	int err = provider_query_clock(context, values);

	if (!err && (values->comp_mask & IBV_VALUES_MASK_RAW_CLOCK))
		values->raw_clock.tv_nsec = (long)clock_now();
	return err;
}

/* A command's cookie is a libibverbs object only by convention. */
static bool may_be_object(const void *memory, size_t size)
{
	return (uintptr_t)memory % sizeof(void *) == 0 &&
	       !user_memory_check((uintptr_t)memory, size, true);
}

/* One opening has several, when the program imports it. */
static bool wrap_context(struct ibv_context *verbs)
{
	struct verbs_context *extended;

	if (!may_be_object(verbs, sizeof(*verbs)) ||
	    verbs->num_comp_vectors != COMPLETION_VECTORS)
		return false;
	if (verbs->ops.post_send == post_send)
		return true;
	extended = verbs_get_ctx_op(verbs, query_rt_values);
	if (!extended)
		return false;
	if (!provider.post_send) {
		provider = verbs->ops;
		provider_query_clock = extended->query_rt_values;
	}
	/* A second copy of the provider in this process goes unwrapped. */
	if (memcmp(&provider, &verbs->ops, sizeof(provider)) != 0)
		return false;
	verbs->ops.post_send = post_send;
	verbs->ops.post_recv = post_recv;
	verbs->ops.poll_cq = poll_cq;
	verbs->ops.req_notify_cq = req_notify_cq;
	extended->query_rt_values = query_clock;
	return true;
}

void wrap_cq(struct user_cq *user)
{
	struct ibv_cq_ex *cq = to_pointer(user->cq.async_events.cookie);

	if (environment_flag(ENV_NO_INLINE) ||
	    !may_be_object(cq, sizeof(*cq)) || !wrap_context(cq->context))
		return;
	/* The command does not say whether anyone will read a timestamp. */
	user->cq.timestamps =
		cq->read_completion_ts || cq->read_completion_wallclock_ns;
	user->start_poll = cq->start_poll;
	if (cq->start_poll)
		cq->start_poll = start_poll;
}

void wrap_qp(struct user_qp *user)
{
	struct ibv_qp_ex *qp = to_pointer(user->qp.events.cookie);

	if (environment_flag(ENV_NO_INLINE) ||
	    !may_be_object(qp, sizeof(*qp)) ||
	    !wrap_context(qp->qp_base.context) || !qp->wr_start)
		return;
	user->wr_start = qp->wr_start;
	qp->wr_start = wr_start;
}
