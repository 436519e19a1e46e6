/*
 * XRC: a target QP receives into whichever SRQ of its domain a request names.
 */
#pragma once

#include "adapter/qp.h"

struct xrc_srq {
	uint32_t number;
	uint32_t domain;
	/* How the provider finds the SRQ from a CQE. */
	uint32_t user_index;
	struct receive_queue *queue;
	struct cq *cq;
};

/* Give it a number. The caller keeps it in place. */
int xrc_srq_create(struct xrc_srq *srq);
void xrc_srq_destroy(struct xrc_srq *srq);

/* Leave a target with no receive queue, CQ or PD. */
void xrc_deselect(struct qp *qp);
/* Give it those of the request's SRQ. Returns false after saying why not. */
bool xrc_select(struct qp *qp, const struct segment *request);
