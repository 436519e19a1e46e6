/* A QP's record in this process's census: see link/census.h. */
#pragma once

#include "link/census.h"

struct qp;

/* Give a QP that has its slot, number and gate an empty record. */
void census_open_qp(struct qp *qp);
/* After the QP's state or attributes have changed. */
void census_note_qp(const struct qp *qp);
void census_note_trouble(struct census_qp *record, enum counter counter);

static inline void traffic_add(struct traffic *traffic, uint32_t bytes)
{
	store_relaxed(&traffic->messages, traffic->messages + 1);
	store_relaxed(&traffic->bytes, traffic->bytes + bytes);
}

/* A request has completed, and the next one starts at `psn`. */
static inline void census_count_request(struct census_qp *record, bool reads,
					uint32_t bytes, uint32_t psn)
{
	traffic_add(&record->traffic[reads ? WAY_IN : WAY_OUT], bytes);
	store_relaxed(&record->send_psn, psn);
}

/* A peer's whole message has been taken. */
static inline void census_count_arrival(struct census_qp *record, bool reads,
					uint32_t bytes)
{
	traffic_add(&record->traffic[reads ? WAY_OUT : WAY_IN], bytes);
}

/* The same for `qp`'s peer, whose memory it has reached by itself. */
void census_count_visit(const struct qp *qp, bool reads, uint32_t bytes);
