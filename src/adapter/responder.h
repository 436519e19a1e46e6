/* The responder of a connected QP: checks requests and carries them out. */
#pragma once

#include "adapter/qp.h"

/* Answers the arrival and returns true, or leaves it waiting in the ring. */
bool responder_take(struct qp *qp, struct arrival *arrival);

/* Raise the event for the first request to reach a QP in RTR. */
void responder_establish(struct qp *qp);
/* Where a whole WRITE goes, or NULL if it takes a receive or is at fault. */
uint8_t *responder_place_write(const struct qp *qp,
			       const struct segment *segment);
