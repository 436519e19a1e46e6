/* A QP's packets along a path that is `intercepted`: see link/intercept.h. */
#pragma once

#include "link/intercept.h"

struct arrival;
struct qp;

/* See shipping_note_gap(). */
struct recovery {
	/* Where the last gap was, if there has been one. */
	bool had_gap;
	uint32_t gap;
	/* How often everything from `psn` on has been sent again early. */
	uint32_t psn;
	uint32_t tries;
};

enum shipped shipping_send(struct qp *qp, struct peer *peer,
			   struct segment *segment, const struct buffer *buffer,
			   uint32_t offset, unsigned int flags);
/* Show captures a multicast datagram whose copies have gone. */
void shipping_show_multicast(const struct qp *qp, const struct segment *segment,
			     const struct buffer *payload);
/* The ACK or NAK that `receipt` for `request` stands for. */
struct segment shipping_ack_for(const struct qp *qp,
				const struct segment *request,
				uint32_t receipt);
/* Returns false if a fault has lost the acknowledgement, or will bring it. */
bool shipping_acknowledge(const struct qp *qp, struct peer *peer,
			  struct segment *ack);
/*
 * The receipt that reaches the requester, when the responder gives `receipt`.
 * `is_packet` says that hardware would send an acknowledgement now.
 */
uint32_t shipping_answer(struct qp *qp, const struct arrival *arrival,
			 uint32_t receipt, bool is_packet);

/* Deliver the packets that faults have held for long enough. */
void shipping_run(uint64_t now);

/*
 * Adaptive retransmission. A responder reports a gap once, so one more loss
 * would stall a stream for a whole timeout. Soon after a gap, a requester
 * therefore tries a few times early, without using up a retry.
 */
void shipping_note_gap(struct qp *qp);
/* What a timer that starts now waits, with that and `--time-scale` applied. */
uint64_t shipping_timeout(struct qp *qp, uint64_t timeout);
/* The timer has ended. Returns true if that is not to count as a timeout. */
bool shipping_excuses_timeout(struct qp *qp);
