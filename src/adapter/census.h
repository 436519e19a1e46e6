/* A QP's record in this process's census: see link/census.h. */
#pragma once

#include "link/census.h"

struct qp;

/* Give a QP that has its slot, number and gate an empty record. */
void census_open_qp(struct qp *qp);
/* After the QP's state or attributes have changed. */
void census_note_qp(const struct qp *qp);
void census_note_trouble(struct census_qp *record, enum counter counter);

/* A plain addition is one instruction, and writes its word whole. */
static inline void traffic_add(struct traffic *traffic, uint32_t bytes)
{
	traffic->messages++;
	traffic->bytes += bytes;
}

/* A request has completed, and the next one starts at `psn`. */
static inline void census_count_request(struct census_qp *record, bool reads,
					uint32_t bytes, uint32_t psn)
{
	if (unlikely(reads))
		traffic_add(&record->traffic[WAY_IN], bytes);
	else
		traffic_add(&record->traffic[WAY_OUT], bytes);
	record->send_psn = psn;
}

/* A peer's whole message has been taken. */
static inline void census_count_arrival(struct census_qp *record, bool reads,
					uint32_t bytes)
{
	if (unlikely(reads))
		traffic_add(&record->traffic[WAY_OUT], bytes);
	else
		traffic_add(&record->traffic[WAY_IN], bytes);
}

/* The same for `qp`'s peer, whose memory it has reached by itself. */
void census_count_visit(const struct qp *qp, bool reads, uint32_t bytes);
