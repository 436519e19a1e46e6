#include "adapter/cq.h"

#include <errno.h>

#include "adapter/check/check.h"
#include "adapter/engine.h"
#include "adapter/limits.h"
#include "base/clock.h"
#include "base/log.h"
#include "link/endpoint.h"

#define INDEX_MASK 0xffffff
#define ARM_WORD 1
/* The provider's first arm stores 0, so a taken arm is marked by all ones. */
#define ARM_TAKEN UINT32_MAX
#define CQE_SOLICITED (1 << 1)

int cq_create(struct cq *cq)
{
	int number = slots_insert(&engine.cqs, cq, MAX_CQS);

	if (number < 0)
		return number;
	cq->number = number;
	cq->doorbell[ARM_WORD] = ARM_TAKEN;
	return 0;
}

static void set_arm(struct cq *cq, enum cq_arm arm)
{
	store_relaxed(&engine.armed_cqs, engine.armed_cqs +
						 (arm != CQ_UNARMED) -
						 (cq->arm != CQ_UNARMED));
	cq->arm = arm;
}

void cq_destroy(struct cq *cq)
{
	set_arm(cq, CQ_UNARMED);
	list_remove(&engine.moderated, &cq->moderated_node);
	slots_remove(&engine.cqs, cq->number);
}

static void announce(struct cq *cq)
{
	set_arm(cq, CQ_UNARMED);
	list_remove(&engine.moderated, &cq->moderated_node);
	cq->announced = cq->produced;
	event_raise(&cq->completion_events, 0);
}

static APART void hold_event(struct cq *cq)
{
	if (cq->moderated_node.link)
		return;
	cq->event_due = clock_now() + cq->moderation_period * MICROSECOND;
	list_append(&engine.moderated, &cq->moderated_node);
	engine.next_timer_scan = MIN(engine.next_timer_scan, cq->event_due);
	member_wake(endpoint.member, MEMBER_POLLING);
}

static void fire(struct cq *cq)
{
	if (unlikely(checking))
		check_event(cq);
	if (unlikely(cq->moderation_period) &&
	    (!cq->moderation_count ||
	     cq->produced - cq->announced < cq->moderation_count))
		hold_event(cq);
	else
		announce(cq);
}

void cq_end_moderation(uint64_t now)
{
	list_for_each(struct cq, cq, &engine.moderated, moderated_node) {
		if (now >= cq->event_due)
			announce(cq);
		else
			engine.next_timer_scan =
				MIN(engine.next_timer_scan, cq->event_due);
	}
}

APART void cq_notice_arm(struct cq *cq)
{
	uint32_t word, unseen;

	if (!cq->completion_events.queue ||
	    load_relaxed(&cq->doorbell[ARM_WORD]) == ARM_TAKEN)
		return;
	word = be32toh(exchange(&cq->doorbell[ARM_WORD], ARM_TAKEN));
	if (!(word & MLX5_CQ_DB_REQ_NOT_SOL))
		set_arm(cq, CQ_ARMED);
	else if (cq->arm == CQ_UNARMED)
		set_arm(cq, CQ_ARMED_SOLICITED);

	/* Entries already there count, unless polled or already announced. */
	unseen = MIN((cq->produced - word) & INDEX_MASK,
		     cq->produced - cq->announced);
	if (cq->arm == CQ_ARMED ? unseen > 0
				: cq->produced - cq->solicited < unseen)
		fire(cq);
}

static struct mlx5_cqe64 *next_entry(const struct cq *cq)
{
	const struct cq_ring *ring = &cq->ring;
	size_t index = cq->produced & (ring->count - 1);
	uint8_t *end = ring->entries + (index + 1) * ring->entry_size;

	return (struct mlx5_cqe64 *)end - 1;
}

void cq_fail(struct cq *cq)
{
	if (cq->overrun)
		return;
	cq->overrun = true;
	engine.overrun = true;
	event_raise(&cq->async_events, IBV_EVENT_CQ_ERR);
}

static APART void overrun(struct cq *cq)
{
	if (!cq->overrun)
		explain("CQ %#x has overrun: none of its %u entries was polled "
			"in time, and the QPs that use it fail",
			cq->number, cq->ring.count - 1);
	cq_fail(cq);
}

struct mlx5_cqe64 *cq_open_entry(struct cq *cq)
{
	struct mlx5_cqe64 *entry = next_entry(cq);

	if (unlikely(cq->overrun || (cq_backlog(cq) >= cq->ring.count &&
				     !cq->ignores_overrun))) {
		overrun(cq);
		return NULL;
	}
	memset(entry, 0, offsetof(struct mlx5_cqe64, sop_drop_qpn));
	if (unlikely(cq->timestamps))
		entry->timestamp = htobe64(clock_now());
	return entry;
}

/* `produced` goes first: whoever has polled the entry finds it counted. */
static void publish(struct cq *cq, struct mlx5_cqe64 *entry, uint8_t bits)
{
	bool owner = cq->produced & cq->ring.count;

	store_release(&cq->produced, cq->produced + 1);
	store_release(&entry->op_own, bits | owner);
}

void cq_close_entry(struct cq *cq, struct mlx5_cqe64 *entry, uint8_t opcode,
		    bool solicited)
{
	publish(cq, entry, opcode << 4 | (solicited ? CQE_SOLICITED : 0));
	if (likely(!cq->completion_events.queue))
		return;
	if (solicited)
		cq->solicited = cq->produced;
	if (cq->arm == CQ_ARMED || (cq->arm && solicited))
		fire(cq);
	else
		cq_notice_arm(cq);
}

void cq_close_failed_entry(struct cq *cq, struct mlx5_cqe64 *entry,
			   uint8_t opcode, enum work_error error)
{
	struct mlx5_err_cqe *failed = (struct mlx5_err_cqe *)entry;

	entry->timestamp = 0;
	failed->syndrome = error >> 8;
	failed->vendor_err_synd = error & 0xff;
	cq_close_entry(cq, entry, opcode, true);
}

int cq_resize(struct cq *cq, const struct cq_ring *ring)
{
	uint32_t backlog = cq_backlog(cq);

	if (cq->overrun || backlog >= MIN(ring->count, cq->ring.count))
		return refuse(-EINVAL,
			      "a CQ that holds %u completions cannot be "
			      "resized to %u",
			      backlog, ring->count - 1);
	/* The provider moves the entries before this one, each up by one. */
	publish(cq, next_entry(cq), MLX5_CQE_RESIZE_CQ << 4);
	cq->solicited++;
	cq->announced++;
	cq->ring = *ring;
	/* It skips the marker too, but says so only at its next poll. */
	store_relaxed(&cq->doorbell[0],
		      htobe32((cq->produced - backlog) & INDEX_MASK));
	return 0;
}
