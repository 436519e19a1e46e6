#include "kernel/uverbs/check.h"

#include <linux/capability.h>
#include <stdio.h>
#include <stdlib.h>

#include "kernel/ucma.h"

#define CONTROLLED_QKEY 0x80000000U

/* Not at creation: programs make QPs just to learn the limits. */
static void check_first_use(struct user_qp *user)
{
	uint32_t depth = user->capacity.max_send_wr;
	struct qp *qp = &user->qp;
	const struct cq *cq = qp->send_cq;

	/* Not receives: many QPs have room for more than they ever post. */
	if (qp->send_queue.count && depth > cq->ring.count &&
	    !cq->ignores_overrun)
		check_report(FINDING_CQ,
			     "QP %#x: it holds %u send requests, and their CQ "
			     "only %u completions: if the QP fails, unsignaled "
			     "ones complete too",
			     qp->number, depth, cq->ring.count - 1);
	if (qp->service == SERVICE_RAW && !check_has_capability(CAP_NET_RAW))
		check_report(FINDING_PRIVILEGE,
			     "QP %#x: Linux gives raw packet QPs only to a "
			     "process with CAP_NET_RAW",
			     qp->number);
	if (!qp->hca->ethernet || !service_is_connected(qp->service))
		return;
	qp_refresh(qp);
	if (qp->path->dest == FABRIC_NONE && !qp->path->remote)
		check_report(FINDING_HARDWARE,
			     "QP %#x: no port answers to its destination GID, "
			     "so Linux fails the move to RTR with ETIMEDOUT",
			     qp->number);
}

void check_qp_modified(struct user_qp *user,
		       const struct ib_uverbs_modify_qp *request)
{
	uint32_t mask = request->attr_mask;

	if ((mask & IBV_QP_QKEY) && (request->qkey & CONTROLLED_QKEY) &&
	    !check_has_capability(CAP_NET_RAW))
		check_report(FINDING_PRIVILEGE,
			     "QP %#x: Q_Key %#x is controlled, so Linux 6.5 "
			     "and later need CAP_NET_RAW for it",
			     user->qp.number, request->qkey);
	if ((mask & IBV_QP_STATE) && request->qp_state == IBV_QPS_RTR)
		check_first_use(user);
	if ((mask & IBV_QP_STATE) && request->qp_state == IBV_QPS_SQD)
		check_report(FINDING_HARDWARE,
			     "QP %#x: the mlx5 driver of Linux 6.1 refuses the "
			     "state SQD",
			     user->qp.number);
}

/* An open device is no leak: librdmacm never closes its own. */
static void report_leaks(const struct context *context, const char *when)
{
	char list[512] = "";

	/* Those after the PD are the provider's own. */
	for (unsigned int type = 0; type <= OBJECT_PD; type++) {
		uint32_t count = context->object_counts[type];
		size_t length = strlen(list);

		/* librdmacm has one of its own, which is not the program's. */
		if (type == OBJECT_PD && count == 1 && !length &&
		    ucma_has_been_opened())
			return;
		if (count)
			snprintf(list + length, sizeof(list) - length,
				 "%s%u %s%s", length ? ", " : "", count,
				 object_type_name(type), count > 1 ? "s" : "");
	}
	if (*list)
		check_report(FINDING_LEAK, "%s %s with %s left on %s",
			     program_invocation_short_name, when, list,
			     context->node->device);
}

/*
 * Linux frees everything then, so a CQ that nothing uses does no harm. Anything
 * that reaches the program's memory or its peers has a PD.
 */
void check_context_closing(const struct context *context)
{
	if (context->object_counts[OBJECT_PD])
		report_leaks(context, "closes the device");
}

/* A program that gives up need not tidy up. */
static void report_leaks_at_exit(int status, void *unused)
{
	if (status || !lock_take_unless_stuck(&engine.lock))
		return;
	list_for_each(struct hca, hca, &engine.hcas, node)
		report_leaks(container_of(hca, struct context, hca), "exits");
	engine_unlock();
	log_flush();
}

/* What is registered this late runs after other libraries' destructors. */
__attribute__((destructor)) static void look_for_leaks_last(void)
{
	if (checking)
		on_exit(report_leaks_at_exit, NULL);
}
