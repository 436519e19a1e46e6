/* The fault rules that hit requests, receives, verbs and the device itself. */
#pragma once

#include "adapter/cq.h"
#include "link/endpoint.h"

struct hca;
struct qp;
struct wqe;

#define KINDS_FOR_REQUESTS (KINDS(COMPLETION) | KINDS_OF_EVENT)

/* What the rules made of the last request. Each is put to them once. */
struct ruling {
	bool made;
	uint16_t index;
	uint32_t psn;
	enum work_error error;
};

/* Returns true if the request at `next` is not to be sent, now or ever. */
bool faults_stop_request(struct qp *qp, const struct wqe *wqe);
/* The error that the receive which the QP has just taken gets, if any. */
enum work_error faults_fail_receive(struct qp *qp);

/* Needs no lock, and does not wait for the endpoint to be refreshed. */
static inline bool faults_cover_verbs(void)
{
	return unlikely(endpoint.fabric &&
			(load_relaxed(&endpoint.fabric->faults.kinds) &
			 (KINDS(VERB) | KINDS(FATAL))));
}

/* Count a call of that IB_USER_VERBS_CMD_*. Returns 0 or -errno. */
int faults_fail_verb(const struct hca *hca, uint32_t command);

/* Raise the events that are due. It may fail any QP. */
void faults_notice(void);
