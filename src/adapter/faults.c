#include "adapter/faults.h"

#include "adapter/completer.h"
#include "base/log.h"
#include "link/intercept.h"

static struct fault_rule *rule_at(size_t index)
{
	return &endpoint.fabric->faults.rules[index];
}

/* The rules of those kinds that name the port, or none. */
static fault_set rules_at(const struct hca *hca, uint32_t kinds)
{
	struct passage passage = { hca->port, FABRIC_NONE };

	return faults_along(endpoint.fabric, kinds, &passage);
}

static fault_set strike(const struct hca *hca, uint32_t kinds,
			enum fault_opcode opcode, uint32_t qpn)
{
	struct fault_trial trial =
		intercept_trial(rules_at(hca, kinds), opcode, qpn, qpn);

	return faults_strike(&trial);
}

static enum work_error error_for(const struct fault *fault)
{
	static const enum work_error errors[] = {
		[IBV_WC_LOC_LEN_ERR] = WORK_LOCAL_LENGTH,
		[IBV_WC_LOC_QP_OP_ERR] = WORK_MALFORMED,
		[IBV_WC_LOC_PROT_ERR] = WORK_UNKNOWN_LKEY,
		[IBV_WC_WR_FLUSH_ERR] = WORK_FLUSHED,
		[IBV_WC_MW_BIND_ERR] = MLX5_CQE_SYNDROME_MW_BIND_ERR << 8,
		[IBV_WC_BAD_RESP_ERR] = WORK_BAD_RESPONSE,
		[IBV_WC_LOC_ACCESS_ERR] = MLX5_CQE_SYNDROME_LOCAL_ACCESS_ERR
					  << 8,
		[IBV_WC_REM_INV_REQ_ERR] = WORK_REMOTE_INVALID,
		[IBV_WC_REM_ACCESS_ERR] = WORK_REMOTE_ACCESS,
		[IBV_WC_REM_OP_ERR] = WORK_REMOTE_OPERATION,
		[IBV_WC_RETRY_EXC_ERR] = WORK_RETRIES,
		[IBV_WC_RNR_RETRY_EXC_ERR] = WORK_RNR_RETRIES,
		[IBV_WC_REM_ABORT_ERR] = MLX5_CQE_SYNDROME_REMOTE_ABORTED_ERR
					 << 8,
	};
	/* The provider calls any syndrome that it does not know general. */
	const enum work_error general = UINT8_MAX << 8;
	uint64_t status = load_relaxed(&fault->value);

	return status < ARRAY_SIZE(errors) && errors[status] ? errors[status]
							     : general;
}

static enum work_error fail_with(const struct qp *qp, const char *what,
				 const struct fault *fault)
{
	return refuse(error_for(fault),
		      "QP %#x: a fault rule fails a %s with %.*s", qp->number,
		      what, FAULT_TEXT_SIZE, fault->text);
}

/* Returns false if the QP has nothing that such an event is about. */
static bool has_subject(const struct qp *qp, uint64_t event)
{
	if (event == IBV_EVENT_SRQ_ERR || event == IBV_EVENT_SRQ_LIMIT_REACHED)
		return qp->receives->shared;
	if (event == IBV_EVENT_CQ_ERR)
		return qp->xrc != XRC_TARGET;
	return qp->is_work_queue == (event == IBV_EVENT_WQ_FATAL);
}

/* An event that says that something has failed makes it fail. */
static void raise_on_qp(struct qp *qp, const struct fault *fault)
{
	enum ibv_event_type event = fault->value;

	explain("QP %#x: a fault rule raises the event %.*s", qp->number,
		FAULT_TEXT_SIZE, fault->text);
	switch (event) {
	case IBV_EVENT_CQ_ERR:
		cq_fail(qp->send_cq);
		break;
	case IBV_EVENT_SRQ_LIMIT_REACHED:
		qp->receives->limit = 0;
		event_raise(&qp->receives->events, event);
		break;
	case IBV_EVENT_SRQ_ERR:
		event_raise(&qp->receives->events, event);
		event = IBV_EVENT_QP_FATAL;
		/* Fall through. */
	case IBV_EVENT_QP_FATAL:
	case IBV_EVENT_WQ_FATAL:
	case IBV_EVENT_QP_REQ_ERR:
	case IBV_EVENT_QP_ACCESS_ERR:
		event_raise(&qp->events, event);
		qp_fail(qp);
		break;
	default:
		event_raise(&qp->events, event);
	}
}

/* The caller may be walking a list of QPs, so faults_notice() fails those. */
static void raise_on_context(struct hca *hca, const struct fault *fault)
{
	if (fault->value == IBV_EVENT_DEVICE_FATAL) {
		explain("a fault rule makes the device fail");
		hca->failed = true;
		engine.doomed = true;
	} else {
		explain("a fault rule raises the event %.*s", FAULT_TEXT_SIZE,
			fault->text);
	}
	port_events_raise(hca, fault->value);
}

static void raise_at_once(struct fault_rule *rule)
{
	const struct fault *fault = &rule->fault;
	bool anywhere = fault->port == FABRIC_NONE;

	if (event_is_port_wide(fault->value)) {
		list_for_each(struct hca, hca, &engine.hcas, node)
			if (!hca->failed &&
			    (anywhere || fault->port == hca->port) &&
			    fault_claim_hit(rule))
				raise_on_context(hca, fault);
		return;
	}
	for (uint32_t i = 0; i < engine.qps.count; i++) {
		struct qp *qp = slots_get(&engine.qps, i);

		if (qp && qp_takes_packets(qp) &&
		    has_subject(qp, fault->value) &&
		    (anywhere || fault->port == qp->hca->port) &&
		    (fault->qpn == FAULT_ANY_QP || fault->qpn == qp->number) &&
		    fault_claim_hit(rule))
			raise_on_qp(qp, fault);
	}
}

/* Raise what a request, in any process, has set off for a whole port. */
static void hear_announcements(size_t index)
{
	const struct fault_rule *rule = rule_at(index);
	uint32_t count = load_acquire(&rule->announcements);
	uint32_t *heard = &endpoint.announced[index].count;

	/* Older ones have been overwritten. */
	if (count - *heard > FAULT_ANNOUNCEMENTS)
		*heard = count - FAULT_ANNOUNCEMENTS;
	for (; *heard != count; ++*heard) {
		union announcement news = {
			.word = load_acquire(
				&rule->announced[*heard % FAULT_ANNOUNCEMENTS]
					 .word)
		};

		/* Its writer has not got that far. */
		if (news.count != *heard + 1)
			return;
		list_for_each(struct hca, hca, &engine.hcas, node)
			if (!hca->failed && hca->port == news.port)
				raise_on_context(hca, &rule->fault);
	}
}

/* Returns whether this is the first that this process sees of the rule. */
static bool meet(size_t index)
{
	uint32_t id = load_relaxed(&rule_at(index)->id);
	bool is_new = endpoint.announced[index].id != id;

	if (is_new)
		endpoint.announced[index] = (struct announcements){ id, 0 };
	return is_new;
}

static void announce(size_t index, uint32_t port)
{
	struct fault_rule *rule = rule_at(index);
	union announcement news = {
		.port = port, .count = add_relaxed(&rule->announcements, 1)
	};

	store_release(
		&rule->announced[(news.count - 1) % FAULT_ANNOUNCEMENTS].word,
		news.word);
	meet(index);
	hear_announcements(index);
	member_wake(endpoint.member, MEMBER_POLLING);
}

static void fail_doomed_qps(void)
{
	engine.doomed = false;
	for (uint32_t i = 0; i < engine.qps.count; i++) {
		struct qp *qp = slots_get(&engine.qps, i);

		if (qp && qp->hca->failed && qp->state != IBV_QPS_RESET)
			qp_fail(qp);
	}
}

APART void faults_notice(void)
{
	for_each_bit(i, load_acquire(&endpoint.fabric->faults.used)) {
		struct fault_rule *rule = rule_at(i);

		if (!fault_is_of(&rule->fault, KINDS_OF_EVENT))
			continue;
		if (meet(i) && !rule->fault.opcodes)
			raise_at_once(rule);
		hear_announcements(i);
	}
	if (engine.doomed)
		fail_doomed_qps();
}

static void set_off_events(struct qp *qp, enum fault_opcode opcode)
{
	fault_set rules = rules_at(qp->hca, KINDS_OF_EVENT);
	struct fault_trial trial;

	for_each_bit(i, rules) {
		uint64_t event = rule_at(i)->fault.value;

		if (!event_is_port_wide(event) && !has_subject(qp, event))
			rules &= ~(1ULL << i);
	}
	trial = intercept_trial(rules, opcode, qp->number, qp->number);
	for_each_bit(i, faults_strike(&trial)) {
		if (event_is_port_wide(rule_at(i)->fault.value))
			announce(i, qp->hca->port);
		else
			raise_on_qp(qp, &rule_at(i)->fault);
	}
}

static enum work_error rule_on(struct qp *qp, const struct wqe *wqe)
{
	enum fault_opcode opcode = qp->service == SERVICE_RAW
					   ? ON_FRAME
					   : intercept_opcode(wqe->operation);
	fault_set struck =
		strike(qp->hca, KINDS(COMPLETION), opcode, qp->number);

	set_off_events(qp, opcode);
	return struck ? fail_with(qp, operations[wqe->operation].name,
				  &rule_at(__builtin_ctzll(struck))->fault)
		      : WORK_OK;
}

APART bool faults_stop_request(struct qp *qp, const struct wqe *wqe)
{
	struct requester *requester = &qp->requester;
	struct ruling *ruling = &requester->ruling;

	if (requester->offset || requester->next.psn != requester->sent)
		return false;
	if (!ruling->made || ruling->index != wqe->index ||
	    ruling->psn != requester->sent) {
		*ruling = (struct ruling){ true, wqe->index, requester->sent };
		ruling->error = rule_on(qp, wqe);
	}
	if (qp->hca->failed)
		qp_fail(qp);
	if (qp->state == IBV_QPS_ERR || qp->send_cq->overrun)
		return true;
	/* Requests complete in order, so it waits to be the oldest. */
	if (!ruling->error || wqe->index != requester->done.index)
		return ruling->error;
	if (ruling->error == WORK_REMOTE_ACCESS)
		qp_count(qp, COUNTER_REQ_REMOTE_ACCESS_ERRORS);
	if (ruling->error == WORK_REMOTE_INVALID)
		qp_count(qp, COUNTER_REQ_REMOTE_INVALID_REQUEST);
	ruling->made = false;
	completer_fail(qp, ruling->error);
	return true;
}

APART enum work_error faults_fail_receive(struct qp *qp)
{
	fault_set struck = qp->responder.in_message
				   ? 0
				   : strike(qp->hca, KINDS(COMPLETION),
					    ON_RECEIVE, qp->number);

	return struck ? fail_with(qp, "receive",
				  &rule_at(__builtin_ctzll(struck))->fault)
		      : WORK_OK;
}

APART int faults_fail_verb(const struct hca *hca, uint32_t command)
{
	fault_set rules = rules_at(hca, KINDS(VERB)), struck;
	const struct fault *fault;
	struct fault_trial trial;

	faults_notice();
	if (command == IB_USER_VERBS_CMD_CREATE_XSRQ)
		command = IB_USER_VERBS_CMD_CREATE_SRQ;
	for_each_bit(i, rules)
		if (rule_at(i)->fault.value != command)
			rules &= ~(1ULL << i);
	trial = intercept_trial(rules, ON_CALL, FAULT_ANY_QP, FAULT_ANY_QP);
	struck = faults_strike(&trial);
	if (!struck)
		return 0;
	fault = &rule_at(__builtin_ctzll(struck))->fault;
	return refuse(-(int)MAX(fault->error % FAULT_ERROR_LIMIT, 1),
		      "a fault rule fails this call: %.*s", FAULT_TEXT_SIZE,
		      fault->text);
}
