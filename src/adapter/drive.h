/*
 * Running the adapter on the program's own thread, around the provider's calls.
 * These take the engine's lock themselves. They are for speed only: without
 * them the background thread finds the same work in the doorbell records.
 */
#pragma once

#include "adapter/qp.h"

void drive_after_send(struct qp *qp);
void drive_after_receive(struct qp *qp);
void drive_after_arm(struct cq *cq);
/* Returns whether the CQ has anything to poll. */
bool drive_before_poll(struct cq *cq);
