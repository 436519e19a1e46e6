/*
 * What a QP does besides when its peer is on another machine. There are no
 * receipts and no ring to hold a sender back, so it sends acknowledgements,
 * keeps a window, and probes after a silence.
 */
#pragma once

#include "adapter/limits.h"
#include "link/congestion.h"
#include "link/inbound.h"

struct qp;

/* Zeroed at RESET. */
struct remote {
	struct congestion congestion;
	/* When to probe, or 0 while nothing is outstanding. */
	uint64_t probe_at;
	/* Where the last READ and atomic requests end, in a circle. */
	uint32_t fetch_ends[MAX_FETCHES];
	uint32_t fetches;
};

/*
 * As qp_send(). A READ is cut too, in `remote.length`. When it returns false,
 * an answer or the timer runs the QP again.
 */
bool remote_send(struct qp *qp, struct segment *segment,
		 const struct buffer *buffer, uint32_t offset);
/* Send the acknowledgement, if any, that `receipt` for `request` stands for. */
void remote_answer(struct qp *qp, const struct segment *request,
		   uint32_t receipt);
/* Take what the gateway has for `qp`. Returns false to leave it in its ring. */
bool remote_take(struct qp *qp, struct arrival *arrival);
/* Probe if it is time. Returns when it next is, or UINT64_MAX. */
uint64_t remote_tick(struct qp *qp, uint64_t now);
/* Why nothing along the QP's path is answered, or NULL if --roce is not why. */
const char *remote_silence(const struct qp *qp);
