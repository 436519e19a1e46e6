/* The memory of send requests, which is the adapter's until they complete. */
#include <libdeflate.h>

#include "adapter/check/watch.h"
#include "base/debuggers.h"

#define REQUEST "%s of %u bytes at %p"
#define REQUEST_FIELDS(wqe, buffer)                                            \
	operations[(wqe)->operation].name, (wqe)->length,                      \
		(void *)(buffer)->pieces[0].start

static struct request_note *note_of(struct watch *watch, uint16_t index)
{
	return &watch->notes[index & (watch->qp->send_queue.count - 1)];
}

/* It changes with each message that arrives, also one that a peer places. */
static uint32_t heard_by(const struct qp *qp)
{
	return load_relaxed(&qp->gate->sequence.expected_psn) ^
	       (uint32_t)qp->receives->taken << 16;
}

/* A bad key is left to the requester, which fails the request and says why. */
static bool resolve(const struct watch *watch, const struct wqe *wqe,
		    struct buffer *buffer)
{
	struct key_use culprit;

	buffer_clear(buffer);
	return !wqe_resolve(watch->qp, wqe, buffer, &culprit) && buffer->count;
}

/* Inline data is in the ring, and what is paged on demand may vanish. */
static uint32_t sum_of(const struct wqe *wqe, const struct buffer *buffer)
{
	uint32_t sum = 0;

	for (uint32_t i = 0; i < buffer->count && !wqe_fetches(wqe); i++) {
		const struct piece *piece = &buffer->pieces[i];

		if (regions_can_read(piece))
			sum = libdeflate_crc32(sum, piece->start,
					       piece->length);
	}
	return valgrind_launder(sum);
}

/* softhca answers each at once, so only a real responder runs out. */
static void check_fetch_depth(struct watch *watch)
{
	struct qp *qp = watch->qp;
	const struct peer *peer = qp_peer(qp);
	uint32_t qpn = qp->attributes.dest_qpn;
	const struct qp_gate *gate =
		peer ? qp_gate_in(peer->home, peer->id, qpn) : NULL;
	unsigned int depth = MIN(watch->fetches, qp->attributes.send_fetches);

	if (gate && load_acquire(&gate->open_qpn) == qpn &&
	    gate->served_fetches && depth > gate->served_fetches)
		watch_report(watch, FINDING_HARDWARE,
			     "%u READs or atomics can be under way, and QP %#x "
			     "has a max_dest_rd_atomic of %u: lower "
			     "max_rd_atomic to that",
			     depth, qpn, gate->served_fetches);
}

static void take_note(struct watch *watch, const struct wqe *wqe)
{
	struct buffer buffer;

	if (wqe_fetches(wqe))
		check_fetch_depth(watch);
	/* A hole is reported when the adapter comes to it. */
	if (!resolve(watch, wqe, &buffer) || regions_have_hole(&buffer))
		return;
	/* If the thread has sent it already, the reply may have come too. */
	if (!watch_is_before(watch, wqe->index,
			     watch->qp->requester.next.index))
		watch->heard = heard_by(watch->qp);
	*note_of(watch, wqe->index) =
		(struct request_note){ sum_of(wqe, &buffer), watch->heard,
				       true };
}

void requests_notice(struct watch *watch)
{
	struct qp *qp = watch->qp;
	uint16_t posted = send_queue_posted(&qp->send_queue);
	struct wqe wqe;

	while (watch_is_before(watch, watch->noticed, posted)) {
		bool has_memory = watch_parse(watch, watch->noticed, &wqe);

		watch->newest = watch->noticed;
		watch->noticed += wqe.blocks;
		watch->fetches += wqe_fetches(&wqe);
		note_of(watch, wqe.index)->sound = false;
		if (has_memory && qp->state == IBV_QPS_RTS)
			take_note(watch, &wqe);
		capacity_promise(watch, qp->send_cq, wqe_is_signaled(&wqe));
	}
}

/* Protocols such as UCX's reuse a buffer once the peer has replied. */
static bool is_unanswered(struct watch *watch, const struct wqe *wqe)
{
	return note_of(watch, wqe->index)->heard == heard_by(watch->qp);
}

bool requests_is_pending(struct watch *watch, const struct wqe *wqe)
{
	return wqe_is_signaled(wqe) || is_unanswered(watch, wqe);
}

bool requests_defer_loss(struct watch *watch)
{
	watch->lost_memory = watch->qp->service == SERVICE_UD;
	return watch->lost_memory;
}

void requests_note_use(struct watch *watch)
{
	if (watch->lost_memory)
		watch_report(watch, FINDING_MEMORY,
			     "the buffer of a %s was deregistered or unmapped "
			     "before its completion",
			     operations[OP_SEND].name);
}

static void verify(struct watch *watch, const struct wqe *wqe)
{
	const struct request_note *note = note_of(watch, wqe->index);
	struct buffer buffer;

	if (!note->sound || !resolve(watch, wqe, &buffer))
		return;
	if (regions_have_hole(&buffer)) {
		if (requests_is_pending(watch, wqe) &&
		    !requests_defer_loss(watch))
			watch_report(watch, FINDING_MEMORY,
				     "the buffer of a " REQUEST
				     " was unmapped before its completion",
				     REQUEST_FIELDS(wqe, &buffer));
	} else if (sum_of(wqe, &buffer) != note->sum &&
		   is_unanswered(watch, wqe)) {
		watch_report(watch, FINDING_BUFFER,
			     "the buffer of a%s " REQUEST " changed before %s "
			     "completion was polled",
			     wqe_is_signaled(wqe) ? "" : "n unsignaled",
			     REQUEST_FIELDS(wqe, &buffer),
			     wqe_is_signaled(wqe) ? "its" : "a later");
	}
}

void requests_return_oldest(struct watch *watch, struct wqe *wqe, bool verifies)
{
	if (watch_parse(watch, watch->returned, wqe) && verifies)
		verify(watch, wqe);
	watch->returned += wqe->blocks;
	watch->fetches -= wqe_fetches(wqe);
}

void requests_verify_newest(void)
{
	struct watch *watch = engine.last_posted;
	struct wqe wqe;

	engine.last_posted = NULL;
	if (watch && watch->returned != watch->noticed &&
	    watch_parse(watch, watch->newest, &wqe))
		verify(watch, &wqe);
}

void check_posted_send(struct qp *qp)
{
	struct watch *watch = watch_of(qp);

	if (!watch)
		return;
	requests_verify_newest();
	requests_note_use(watch);
	watch->posts_through_verbs = true;
	requests_notice(watch);
	engine.last_posted = watch;
}
