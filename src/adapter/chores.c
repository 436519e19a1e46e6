#include "adapter/chores.h"

#include "adapter/check/check.h"
#include "adapter/responder.h"
#include "base/log.h"

#define SWEEP_BATCH 256
#define UNWATCH_PERIOD (2 * MILLISECOND)
#define DAEMON_CHECK_PERIOD (50 * MILLISECOND)

static bool sweep_qp(struct qp *qp)
{
	uint32_t sent = qp->requester.sent;

	/* A requester that placed its data itself has moved the PSN. */
	if (qp->state == IBV_QPS_RTR && service_is_connected(qp->service) &&
	    qp->gate->sequence.expected_psn != qp->attributes.receive_psn)
		responder_establish(qp);
	if (qp->state >= IBV_QPS_RTS && !qp->waiting_on)
		qp_run(qp);
	return sent != qp->requester.sent;
}

/*
 * Whether the QP whose doorbell was rung last had work that nobody announced.
 */
static bool sweep_last_rung(void)
{
	bool worked = false;

	list_for_each(struct hca, hca, &engine.hcas, node) {
		uint32_t qpn_and_units = be64toh(load_relaxed(hca->doorbell));
		struct qp *qp = qp_find(qpn_and_units >> 8);

		worked |= qp && sweep_qp(qp);
	}
	return worked;
}

static bool sweep_qps(uint32_t batch)
{
	bool worked = false;

	for (uint32_t i = 0; i < MIN(engine.qps.count, batch); i++) {
		struct qp *qp = slots_get(&engine.qps,
					  engine.qp_sweep++ % engine.qps.count);

		if (qp)
			worked |= sweep_qp(qp);
	}
	return worked;
}

APART bool chores_answer_doorbells(void)
{
	if (!sweep_last_rung())
		return false;
	sweep_qps(SWEEP_BATCH);
	return true;
}

/*
 * A bounded batch each time, so that idle queues cost next to nothing; but all
 * of them once the program is seen to ring doorbells by itself.
 */
static bool sweep(void)
{
	bool worked = sweep_last_rung();

	worked |= sweep_qps(worked ? UINT32_MAX : SWEEP_BATCH);
	for (uint32_t i = 0; i < MIN(engine.cqs.count, SWEEP_BATCH); i++) {
		struct cq *cq = slots_get(&engine.cqs,
					  engine.cq_sweep++ % engine.cqs.count);

		if (cq)
			cq_notice_arm(cq);
	}
	return worked;
}

bool chores_run(uint64_t now)
{
	bool worked = sweep();

	if (unlikely(checking))
		worked |= check_tick(now);
	faults_notice();
	pins_settle();
	worked |= event_queues_flush();
	path_publish_counters();
	log_catch_up();
	list_for_each(struct hca, hca, &engine.hcas, node)
		store_relaxed(hca->clock, htobe64(now));
	if (now >= engine.next_unwatch) {
		engine.next_unwatch = now + UNWATCH_PERIOD;
		peer_unwatch_idle();
	}
	if (now >= engine.next_daemon_check) {
		engine.next_daemon_check = now + DAEMON_CHECK_PERIOD;
		endpoint_check_daemon();
	}
	if (endpoint.daemon_lost && !engine.failed)
		engine_fail();
	return worked;
}
