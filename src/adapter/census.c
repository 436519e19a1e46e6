#include "adapter/census.h"

#include "adapter/qp.h"

void census_open_qp(struct qp *qp)
{
	struct home *home = endpoint.home;
	struct census_qp *record =
		&census_of(home)->qps[MIN(qp->slot, CENSUS_QPS)];

	qp->census = record;
	*record = (struct census_qp){ .number = qp->number };
	if (qp->slot >= HOME_CELLS)
		return;
	record->receive_psn_offset =
		(char *)&qp->gate->sequence.expected_psn - (char *)home;
	home->placed[qp->slot] = (struct placed){ 0 };
}

void census_note_qp(const struct qp *qp)
{
	struct census_qp *record = qp->census;

	record->address = qp->attributes.address;
	store_relaxed(&record->dest_qpn, qp->attributes.dest_qpn);
	store_relaxed(&record->send_psn, qp->requester.done.psn);
	store_release(&record->state, qp->state);
}

/* Flushes are counted as errors first, so they take that back. */
static const struct trouble {
	uint8_t kind;
	int8_t step;
} troubles[COUNTER_STORED] = {
	[COUNTER_REQ_CQE_ERROR] = { CENSUS_ERRORS, 1 },
	[COUNTER_RESP_CQE_ERROR] = { CENSUS_ERRORS, 1 },
	[COUNTER_REQ_CQE_FLUSH_ERROR] = { CENSUS_ERRORS, -1 },
	[COUNTER_RESP_CQE_FLUSH_ERROR] = { CENSUS_ERRORS, -1 },
	[COUNTER_RESP_REMOTE_ACCESS_ERRORS] = { CENSUS_ERRORS, 1 },
	[COUNTER_RNR_NAK_RETRY_ERR] = { CENSUS_RETRIES, 1 },
	[COUNTER_PACKET_SEQ_ERR] = { CENSUS_RETRIES, 1 },
	[COUNTER_IMPLIED_NAK_SEQ_ERR] = { CENSUS_RETRIES, 1 },
	[COUNTER_LOCAL_ACK_TIMEOUT_ERR] = { CENSUS_RETRIES, 1 },
	[COUNTER_XMIT_DISCARDS] = { CENSUS_DROPS, 1 },
	[COUNTER_PKEY_VIOLATIONS] = { CENSUS_DROPS, 1 },
	[COUNTER_QKEY_VIOLATIONS] = { CENSUS_DROPS, 1 },
	[COUNTER_OUT_OF_BUFFER] = { CENSUS_DROPS, 1 },
	[COUNTER_OUT_OF_SEQUENCE] = { CENSUS_DROPS, 1 },
	[COUNTER_DUPLICATE_REQUEST] = { CENSUS_DROPS, 1 },
};

/* Any other counter that moves with these says more about the cause. */
static bool is_about_completion(enum counter counter)
{
	return counter == COUNTER_REQ_CQE_ERROR ||
	       counter == COUNTER_RESP_CQE_ERROR || troubles[counter].step < 0;
}

APART void census_note_trouble(struct census_qp *record, enum counter counter)
{
	const struct trouble *trouble = &troubles[counter];
	uint32_t *count = &record->troubles[trouble->kind];

	store_relaxed(count, *count + trouble->step);
	if (!is_about_completion(counter))
		store_relaxed(&record->last_trouble, counter);
}

void census_count_visit(const struct qp *qp, bool reads, uint32_t bytes)
{
	uint32_t qpn = qp->attributes.dest_qpn;
	uint32_t slot = qpn_slot(qpn_owner(qpn), qpn);

	if (slot < HOME_CELLS)
		traffic_add(&qp->peer->home->placed[slot]
				     .traffic[reads ? WAY_OUT : WAY_IN],
			    bytes);
}
