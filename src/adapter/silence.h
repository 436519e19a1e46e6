/* Working out why a message has found nobody, and saying so. */
#pragma once

#include "adapter/qp.h"

/* An RC QP has used up its retries. */
void silence_explain_retries(struct qp *qp);
/*
 * An unreliable QP's `segment`, sent along `qp->path`, has reached no process.
 */
void silence_explain_unsent(struct qp *qp, const struct segment *segment);
/* No QP here takes an unreliable `segment`. */
void silence_explain_drop(const struct segment *segment);
/* A datagram does not have `qp`'s Q_Key. */
void silence_explain_qkey(const struct qp *qp, const struct segment *segment);
/* An RC QP that retries for ever has had another RNR NAK. */
void silence_explain_rnr(struct qp *qp);
/* An unreliable `segment` has found no receive on `qp`. */
void silence_explain_no_receive(const struct qp *qp,
				const struct segment *segment);
