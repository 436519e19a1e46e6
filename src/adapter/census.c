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

APART void census_note_trouble(struct census_qp *record, enum counter counter)
{
	const struct trouble *trouble = &counter_troubles[counter];
	uint32_t *count = &record->troubles[trouble->kind];

	store_relaxed(count, *count + trouble->step);
	if (trouble->is_cause)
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
