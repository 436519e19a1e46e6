#include "adapter/responses.h"

#include <stdlib.h>

#include "adapter/explain.h"
#include "adapter/receive.h"

struct response {
	/* As the request gave them. */
	uint32_t psn;
	uint32_t key;
	uint32_t length;
	/* The QP's then. An XRC target's changes. */
	uint32_t pd;
	bool used;
	bool is_read;
	/* The address to read, or what an atomic found. */
	uint64_t value;
	/* Bytes: where this sending of it began, and how far it has got. */
	uint32_t start;
	uint32_t offset;
	bool due;
};

struct responses {
	/* Counts that index `entries`, modulo its size. */
	uint32_t added;
	uint32_t answered;
	/* No entry before this one is due. */
	uint32_t first_due;
	/* The position in peer `mark_peer`'s ring after our last loan. */
	uint32_t mark_peer;
	uint64_t mark;
	struct response entries[MAX_FETCHES];
};

static struct response *entry_at(struct responses *responses, uint32_t count)
{
	return &responses->entries[count % MAX_FETCHES];
}

bool responses_prepare(struct qp *qp)
{
	if (unlikely(!qp->responder.responses))
		qp->responder.responses = calloc(1, sizeof(struct responses));
	return qp->responder.responses;
}

void responses_destroy(struct qp *qp)
{
	free(qp->responder.responses);
	qp->responder.responses = NULL;
	qp->responder.refusal.syndrome = 0;
}

unsigned int responses_owed(const struct qp *qp)
{
	return qp->responder.responses->added -
	       qp->responder.responses->answered;
}

void responses_add(struct qp *qp, const struct segment *request, uint64_t found)
{
	struct responses *responses = qp->responder.responses;
	bool is_read = request->operation == OP_READ;

	/* The requester must have had the oldest, so a repeat of it can go. */
	if (responses->added - responses->first_due == MAX_FETCHES)
		responses->first_due++;
	*entry_at(responses, responses->added++) = (struct response){
		.psn = request->psn,
		.key = request->remote.key,
		.length = request->remote.length,
		.pd = qp->pd,
		.used = true,
		.is_read = is_read,
		.value = is_read ? request->remote.address : found,
		.due = true,
	};
}

APART bool responses_repeat(struct qp *qp, const struct segment *request)
{
	struct responses *responses = qp->responder.responses;
	unsigned int shift = qp->attributes.mtu_shift;

	for (uint32_t age = 1; responses && age <= MAX_FETCHES; age++) {
		uint32_t count = responses->added - age;
		struct response *entry = entry_at(responses, count);
		uint32_t into = (request->psn - entry->psn) & PSN_MASK;

		if (!entry->used)
			break;
		if (into >= packet_count(entry->length, shift))
			continue;
		if (entry->is_read != (request->operation == OP_READ))
			break;
		entry->start = entry->offset = into << shift;
		entry->due = true;
		if (age > responses->added - responses->first_due)
			responses->first_due = count;
		return true;
	}
	return false;
}

/*
 * The key is checked for each segment, because it can go at any time. `limit`
 * is how far the segment may go.
 */
static bool find_data(struct qp *qp, struct response *entry,
		      struct buffer *buffer, uint32_t *limit)
{
	struct key_use use = {
		entry->key,    entry->pd,    IBV_ACCESS_REMOTE_READ,
		entry->length, entry->value, qp->number
	};
	const char *what = operations[OP_READ].name;
	struct piece piece = { (uint8_t *)&entry->value, use.length, 0 };

	if (entry->is_read && use.length && key_resolve(&use, &piece)) {
		explain_key(qp, what, &use);
		return false;
	}
	buffer_set(buffer, piece.start, piece.length, piece.key);
	*limit = paging_limit(buffer, entry->offset, entry->length);
	return page_in((struct paging){ qp, what }, buffer, entry->offset,
		       *limit);
}

/* Send one segment of `entry`. Returns false when it has to wait. */
static bool send_response(struct qp *qp, struct responses *responses,
			  struct response *entry)
{
	struct peer *peer = qp_peer(qp);
	struct segment segment = qp_segment(
		qp, entry->is_read ? OP_READ_RESPONSE : OP_ATOMIC_RESPONSE,
		entry->psn + (entry->offset >> qp->attributes.mtu_shift));
	struct buffer buffer;
	uint32_t lent = peer ? peer->out.lent : 0;
	uint32_t limit;

	if (!find_data(qp, entry, &buffer, &limit)) {
		qp_count(qp, COUNTER_RESP_REMOTE_ACCESS_ERRORS);
		qp->responder.refusal =
			(struct refusal){ SYNDROME_REMOTE_ACCESS, segment.psn,
					  WORK_OK };
		for (unsigned int i = 0; i < MAX_FETCHES; i++)
			responses->entries[i].due = false;
		return true;
	}
	segment.length = limit - entry->offset;
	segment.flags = limit == entry->length ? SEGMENT_LAST : 0;
	if (entry->offset == entry->start)
		segment.flags |= SEGMENT_FIRST;
	if (!qp_send(qp, peer, &segment, &buffer, entry->offset,
		     limit == entry->length ? SEND_MAY_LEND : 0))
		return false;
	path_count_segment(qp->path, &segment);
	if (peer && peer->out.lent != lent) {
		responses->mark_peer = peer->id;
		responses->mark = peer->out.head;
	}
	entry->offset += segment.length;
	entry->due = entry->offset < entry->length;
	return true;
}

static bool send_due(struct qp *qp, struct responses *responses)
{
	while (responses->first_due != responses->added) {
		struct response *entry =
			entry_at(responses, responses->first_due);

		while (entry->due)
			if (!send_response(qp, responses, entry))
				return false;
		if (responses->first_due++ == responses->answered)
			responses->answered++;
	}
	return true;
}

static APART void send_refusal(struct qp *qp)
{
	const struct responses *responses = qp->responder.responses;
	struct refusal refusal = qp->responder.refusal;
	struct peer *peer = qp_peer(qp);
	struct segment segment = qp_segment(qp, OP_ACKNOWLEDGE, refusal.psn);
	struct buffer nothing;

	/* Failing withdraws our loans, which earlier READs still need. */
	if (peer && responses && responses->mark_peer == peer->id &&
	    peer->out.reaped < responses->mark) {
		qp_wait_on(qp, peer);
		return;
	}
	segment.flags = SEGMENT_FIRST | SEGMENT_LAST;
	segment.syndrome = refusal.syndrome;
	buffer_clear(&nothing);
	if (!qp_send(qp, peer, &segment, &nothing, 0, 0))
		return;
	path_count_segment(qp->path, &segment);
	if (refusal.error) {
		receive_fail(qp, refusal.error);
		return;
	}
	event_raise(&qp->events, refusal.syndrome == SYNDROME_REMOTE_ACCESS
					 ? IBV_EVENT_QP_ACCESS_ERR
					 : IBV_EVENT_QP_REQ_ERR);
	qp_fail(qp);
}

HOT void responses_run(struct qp *qp)
{
	struct responses *responses = qp->responder.responses;

	if ((!responses || send_due(qp, responses)) &&
	    unlikely(qp->responder.refusal.syndrome))
		send_refusal(qp);
}

void responses_refuse(struct qp *qp, struct refusal refusal)
{
	qp->responder.refusal = refusal;
	responses_run(qp);
}
