/* The requester: turns a send queue's requests into segments. */
#pragma once

#include "adapter/qp.h"

void requester_start(struct qp *qp, uint32_t psn);
/* Send what has been posted, as far as the state and the window allow. */
void requester_run(struct qp *qp);
/* Send again from `psn`, which is between `settled` and `sent`. */
void requester_go_back(struct qp *qp, uint32_t psn);

static inline bool psn_after(uint32_t psn, uint32_t other)
{
	return (int32_t)(psn - other) > 0;
}

static inline uint32_t requester_packets(const struct qp *qp, uint32_t length)
{
	return !service_is_connected(qp->service)
		       ? 1
		       : packet_count(length, qp->attributes.mtu_shift);
}

/* The PSN of the next packet to send. */
static inline uint32_t requester_psn(const struct qp *qp)
{
	return qp->requester.next.psn +
	       (qp->requester.offset >> qp->attributes.mtu_shift);
}
