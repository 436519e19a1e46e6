#include "adapter/qp.h"

#include <errno.h>
#include <stdlib.h>

#include "adapter/check/check.h"
#include "adapter/progress.h"
#include "adapter/receive.h"
#include "adapter/requester.h"
#include "adapter/responses.h"
#include "adapter/xrc.h"
#include "link/direct.h"

#define QPS_PER_BLOCK 256
/* Room for two devices at their limits. */
#define QP_SLOTS (2 * (MAX_QPS + MAX_WQS))

_Static_assert(sizeof(struct qp_gate) <= sizeof(struct cell), "shared");

/*
 * Blocks are taken in a cycle, so a dead process's numbers rest for long. With
 * --roce, the steps and the order inside a block are random.
 */
static int claim_block(uint32_t ordinal)
{
	struct fabric *fabric = endpoint.fabric;
	uint64_t noise = roce_noise(&fabric->roce, clock_now());
	uint32_t step = noise >> 32 | 1;
	union qpn_block mine = { .member = endpoint.id,
				 .first_slot = ordinal * QPS_PER_BLOCK +
					       noise % QPS_PER_BLOCK };

	for (uint32_t tries = 0; tries < FABRIC_QPN_BLOCKS; tries++) {
		uint32_t block = add_relaxed(&fabric->next_qpn_block, step) %
				 FABRIC_QPN_BLOCKS;

		/* These hold QP 0, QP 1 and the multicast number. */
		if (block == 0 || block == FABRIC_QPN_BLOCKS - 1)
			continue;
		if (compare_and_swap(&fabric->qpn_blocks[block].word, 0,
				     mine.word)) {
			engine.qpn_blocks[ordinal] = block;
			return 0;
		}
	}
	return -ENOMEM;
}

void qp_set_state(struct qp *qp, enum ibv_qp_state state)
{
	qp->state = qp->gate->state = state;
	census_note_qp(qp);
}

int qp_create(struct qp *qp)
{
	uint32_t ordinal;
	int slot;

	if (!engine.qpn_blocks)
		engine.qpn_blocks = calloc(QP_SLOTS / QPS_PER_BLOCK,
					   sizeof(*engine.qpn_blocks));
	if (!engine.qpn_blocks)
		return -ENOMEM;
	slot = slots_insert(&engine.qps, qp, QP_SLOTS);
	if (slot < 0)
		return slot;
	ordinal = slot / QPS_PER_BLOCK;
	if (!engine.qpn_blocks[ordinal] && claim_block(ordinal)) {
		slots_remove(&engine.qps, slot);
		return -ENOMEM;
	}
	qp->slot = slot;
	qp->number = engine.qpn_blocks[ordinal] * QPS_PER_BLOCK;
	qp->number += qpn_slot(qpn_owner(qp->number), slot) % QPS_PER_BLOCK;
	qp->frames.port = qp->hca->port;
	qp->frames.qpn = qp->number;
	qp->frames.domain = qp->hca->domain;
	qp->gate = slot < HOME_CELLS
			   ? (struct qp_gate *)&endpoint.home->qps[slot]
			   : &qp->private_gate;
	qp->gate->sequence.expected_psn = 0;
	qp->gate->port = qp->hca->port;
	qp->gate->service = qp->service;
	qp->gate->life = GATE_LIVING;
	qp->gate->has_received = false;
	census_open_qp(qp);
	qp_set_state(qp, IBV_QPS_RESET);
	if (qp->xrc == XRC_TARGET) {
		xrc_deselect(qp);
		list_append(&engine.xrc_targets, &qp->target_node);
	}
	return 0;
}

static void open_gate(struct qp *qp)
{
	const struct qp_attributes *attributes = &qp->attributes;
	struct qp_gate *gate = qp->gate;

	gate->pd = qp->pd;
	gate->dest_qpn = attributes->dest_qpn;
	gate->address = attributes->address;
	/* An XRC target's PD depends on the request. */
	gate->access = qp->xrc ? 0 : attributes->access;
	gate->pkey_index = attributes->pkey_index;
	gate->mtu_shift = attributes->mtu_shift;
	gate->served_fetches = attributes->served_fetches;
	gate->opening++;
	store_release(&gate->open_qpn, qp->number);
}

void qp_halt(struct qp *qp)
{
	if (unlikely(checking))
		check_halt(qp);
	if (qp->gate->open_qpn) {
		store_relaxed(&qp->gate->open_qpn, 0);
		outbound_withdraw(0, qp->number);
		add_relaxed(&qp->gate->sequence.halts, 1);
		qp->gate->closed_at = clock_now() / MILLISECOND;
	}
	qp_stop_waiting(qp);
	list_remove(&engine.timed, &qp->timed_node);
	responses_destroy(qp);
	frames_discard(&qp->frames);
	qp->draining = false;
}

static void reset(struct qp *qp)
{
	qp_halt(qp);
	if (checking)
		check_reset(qp);
	/* The provider gives the entry back to the SRQ when it finds this. */
	if (qp->receives->shared)
		receive_flush(qp, WORK_FLUSHED_ON_REQUEST);
	qp_set_state(qp, IBV_QPS_RESET);
	qp->requester = (struct requester){ 0 };
	qp->responder = (struct responder){ 0 };
	qp->remote = (struct remote){ 0 };
	qp->own_receives.taken = 0;
	qp->gate->sequence.expected_psn = 0;
}

void qp_destroy(struct qp *qp)
{
	reset(qp);
	qp->gate->life = GATE_DESTROYED;
	list_remove(&engine.xrc_targets, &qp->target_node);
	slots_remove(&engine.qps, qp->slot);
}

static void enter_error(struct qp *qp, enum work_error flush_error)
{
	if (qp->state == IBV_QPS_ERR)
		return;
	qp_halt(qp);
	qp_set_state(qp, IBV_QPS_ERR);
	qp->flush_error = flush_error;
	qp_run(qp);
	if (qp->receives->shared && !qp->xrc)
		event_raise(&qp->events, IBV_EVENT_QP_LAST_WQE_REACHED);
}

APART void qp_fail(struct qp *qp)
{
	enter_error(qp, WORK_FLUSHED);
}

void qp_modify(struct qp *qp, enum ibv_qp_state state,
	       const struct qp_attributes *attributes)
{
	enum ibv_qp_state old = qp->state;

	/* What was posted or arrived before this call meets the old state. */
	qp_run(qp);
	progress_catch_up();
	if (state == IBV_QPS_ERR) {
		enter_error(qp, WORK_FLUSHED_ON_REQUEST);
		return;
	}
	if (state == IBV_QPS_RESET)
		reset(qp);
	else if (qp->state != old)
		return; /* It has just failed, as if after this call. */

	if (qp_takes_packets(qp)) {
		store_relaxed(&qp->gate->open_qpn, 0);
		direct_evict(0, qp->number);
	}
	qp->attributes = *attributes;
	qp->path_epoch = qp->peer_epoch = endpoint.epoch - 1;
	if (state == IBV_QPS_RTR)
		qp->gate->sequence.expected_psn = attributes->receive_psn;
	if (state == IBV_QPS_RTS && old == IBV_QPS_RTR)
		requester_start(qp, attributes->send_psn);
	if (state != old)
		qp->draining = state == IBV_QPS_SQD;
	qp_set_state(qp, state);
	if (qp_takes_packets(qp))
		open_gate(qp);
	engine.overrun |= qp->send_cq->overrun || qp->receive_cq->overrun;
	qp_run(qp);
}

APART void qp_run(struct qp *qp)
{
	if (unlikely(qp->responder.responses || qp->responder.refusal.syndrome))
		responses_run(qp);
	requester_run(qp);
	if (unlikely(qp->state == IBV_QPS_ERR))
		receive_flush(qp, qp->flush_error);
}

APART void qp_find_path(struct qp *qp)
{
	qp->requester.path_back = NULL;
	qp->pkey = qp->hca->entry->pkeys[qp->attributes.pkey_index];
	if (service_is_connected(qp->service)) {
		struct address address = qp->attributes.address;

		address.pkey = qp->pkey;
		qp->path = path_get(qp->hca->port, &address);
		if (qp->path->epoch != endpoint.epoch)
			return;
	}
	qp->path_epoch = endpoint.epoch;
}

APART void qp_find_peer(struct qp *qp)
{
	qp_refresh(qp);
	qp->peer = NULL;
	if (qp->path->dest != FABRIC_NONE)
		qp->peer =
			peer_connect(qpn_owner(qp->attributes.dest_qpn).member);
	/* A miss is not cached: the number may find an owner at any time. */
	if (!qp->peer)
		return;
	qp->peer_epoch = endpoint.epoch;
	if (qp->peer_id != qp->peer->id) {
		qp->peer_id = qp->peer->id;
		qp->requester.ring_mark = 0;
	}
}

void qp_stop_waiting(struct qp *qp)
{
	if (!qp->waiting_on)
		return;
	list_remove(&qp->waiting_on->out.waiters, &qp->waiter_node);
	qp->waiting_on = NULL;
}

APART void qp_wait_on(struct qp *qp, struct peer *peer)
{
	if (qp->waiting_on != peer)
		qp_stop_waiting(qp);
	qp->waiting_on = peer;
	list_append(&peer->out.waiters, &qp->waiter_node);
	if (qp->service != SERVICE_RC)
		list_append(&engine.timed, &qp->timed_node);
}

bool qp_send(struct qp *qp, struct peer *peer, struct segment *segment,
	     const struct buffer *buffer, uint32_t offset, unsigned int flags)
{
	if (unlikely(qp->xrc))
		segment->flags |= SEGMENT_XRC;
	if (unlikely(!peer) && qp->path->remote)
		return remote_send(qp, segment, buffer, offset);
	if (unlikely(qp->path->intercepted)) {
		enum shipped shipped =
			shipping_send(qp, peer, segment, buffer, offset, flags);

		if (shipped != SHIPPED_NO_ROOM)
			return shipped == SHIPPED;
	} else if (likely(outbound_send(peer, segment, buffer, offset,
					flags))) {
		return true;
	}
	if (qp->service != SERVICE_RC && outbound_has_stalled(peer)) {
		qp_count(qp, COUNTER_XMIT_DISCARDS);
		qp_stop_waiting(qp);
		return true;
	}
	qp_wait_on(qp, peer);
	return false;
}
