/* Unreliable datagrams, to one QP or to a multicast group. */
#pragma once

#include "adapter/qp.h"

/* Returns false when the QP has to wait. It may change `payload`. */
bool datagram_send(struct qp *qp, const struct wqe *wqe,
		   struct buffer *payload);

/* Each answers the arrival and returns true, or leaves it in the ring. */
bool datagram_take(struct qp *qp, struct arrival *arrival);
bool datagram_take_multicast(struct arrival *arrival);
