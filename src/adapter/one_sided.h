/* WRITEs and READs that the requester carries out itself, in the target. */
#pragma once

#include "adapter/qp.h"

/*
 * Try the next part of `wqe`, the request at `next`, with `qp->peer` fresh.
 * Returns true and sets `placed` if that many bytes are now finished. With
 * false, the ring is to be used: only the responder reports errors.
 */
bool one_sided_try(struct qp *qp, const struct wqe *wqe,
		   const struct buffer *buffer, uint32_t *placed);
/* A WRITE has gone by ring behind others, without that try. */
void one_sided_note_passed(struct qp *qp, const struct wqe *wqe);
