/* Regions that go, or lose their memory, while requests still name them. */
#include <inttypes.h>

#include "adapter/check/watch.h"

static bool is_mapped(const struct piece *piece)
{
	return paging_fault_in_piece((struct paging){ 0 }, *piece);
}

static bool is_on_demand(uint32_t key)
{
	return key_is_paged(key) &&
	       (key_find(key)->access & IBV_ACCESS_ON_DEMAND);
}

bool regions_can_read(const struct piece *piece)
{
	return piece->key && (!key_is_paged(piece->key) || is_mapped(piece));
}

bool regions_have_hole(const struct buffer *buffer)
{
	for (uint32_t i = 0; i < buffer->count; i++) {
		const struct piece *piece = &buffer->pieces[i];

		if (!is_on_demand(piece->key) && !is_mapped(piece))
			return true;
	}
	return false;
}

/* Tests a request's memory for whatever `key` may mean. */
typedef bool buffer_test(const struct buffer *buffer, uint32_t key);

static bool uses_key(const struct buffer *buffer, uint32_t key)
{
	for (uint32_t i = 0; i < buffer->count; i++)
		if (buffer->pieces[i].key == key)
			return true;
	return false;
}

static bool has_hole(const struct buffer *buffer, uint32_t key)
{
	return regions_have_hole(buffer);
}

static unsigned int count_receives(const struct receive_queue *queue,
				   buffer_test *test, uint32_t key)
{
	/* Entries are taken from a copy, which raises no event. */
	struct receive_queue copy = *queue;
	unsigned int count = 0;
	struct buffer buffer;
	int index;

	copy.limit = 0;
	for (uint32_t i = 0;
	     i < copy.count && (index = receive_queue_take(&copy)) >= 0; i++) {
		receive_queue_resolve(&copy, index, UINT32_MAX, NULL, &buffer);
		count += test(&buffer, key);
	}
	return count;
}

static unsigned int count_sends(struct watch *watch, uint32_t key)
{
	struct key_use culprit;
	unsigned int count = 0;
	struct buffer buffer;
	struct wqe wqe;

	requests_notice(watch);
	for (uint16_t index = watch->returned;
	     watch_is_before(watch, index, watch->noticed);
	     index += wqe.blocks) {
		buffer_clear(&buffer);
		if (watch_parse(watch, index, &wqe) &&
		    requests_is_pending(watch, &wqe))
			wqe_resolve(watch->qp, &wqe, &buffer, &culprit);
		count += uses_key(&buffer, key);
	}
	return count;
}

void regions_verify_receives(struct watch *watch)
{
	unsigned int count =
		count_receives(&watch->qp->own_receives, has_hole, 0);

	if (count)
		watch_report(watch, FINDING_MEMORY,
			     "memory was unmapped under %u of its posted "
			     "receives",
			     count);
}

void regions_verify_unused(const struct memory_key *region)
{
	/* Neighbours tend to share their SRQ. */
	const struct receive_queue *seen = NULL;

	for (uint32_t i = 0; i < engine.qps.count; i++) {
		struct qp *qp = slots_get(&engine.qps, i);
		unsigned int sends = 0, receives = 0;

		if (!qp || !qp_takes_packets(qp))
			continue;
		if (qp->watch)
			sends = count_sends(qp->watch, region->key);
		if (sends && requests_defer_loss(qp->watch))
			sends = 0;
		if (qp->receives != seen)
			receives = count_receives(qp->receives, uses_key,
						  region->key);
		seen = qp->receives;
		if (!sends && !receives)
			continue;
		check_report(FINDING_MEMORY,
			     "lkey %#x (%" PRIu64 " bytes at %#" PRIx64 ") is "
			     "deregistered while QP %#x has it in %u send "
			     "requests and %u receives that have not completed",
			     region->key, region->length, region->iova,
			     qp->number, sends, receives);
		return;
	}
}
