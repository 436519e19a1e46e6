/* Raw packet QPs and receive WQs: frames out of WQEs, and into receives. */
#pragma once

#include "adapter/qp.h"

/* Returns false when the QP has to wait; then call again for the same WQE. */
bool raw_send(struct qp *qp, const struct wqe *wqe,
	      const struct buffer *payload);

/* Answers the arrival and returns true, or leaves it in the ring. */
bool raw_take(struct arrival *arrival);
