/*
 * What an RC responder owes its requester, in order: READ data, atomics'
 * results and, last, a refusal. The latest READs and atomics are remembered,
 * so that a duplicate is answered again and an atomic is applied only once.
 */
#pragma once

#include "adapter/qp.h"

/* Call before responses_add(). Returns false when memory has run out. */
bool responses_prepare(struct qp *qp);
void responses_destroy(struct qp *qp);

/* How many requests have not yet been answered once. */
unsigned int responses_owed(const struct qp *qp);
/* Queue the answer to a checked READ, or to an atomic that found `found`. */
void responses_add(struct qp *qp, const struct segment *request,
		   uint64_t found);
/* Queue it again for a duplicate. Returns false if it is not remembered. */
bool responses_repeat(struct qp *qp, const struct segment *request);
/* Queue a NAK, after which the QP fails, and run. */
void responses_refuse(struct qp *qp, struct refusal refusal);

void responses_run(struct qp *qp);
