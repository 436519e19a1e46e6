/* Queue pairs: their state, their life and the way to their peer. */
#pragma once

#include "adapter/census.h"
#include "adapter/faults.h"
#include "adapter/receive_queue.h"
#include "adapter/remote.h"
#include "adapter/shipping.h"
#include "adapter/wqe.h"
#include "link/frames.h"
#include "link/inbound.h"
#include "link/outbound.h"
#include "link/path.h"
#include "wire/qp_state.h"

/* What the program sets with ibv_modify_qp(). */
struct qp_attributes {
	struct address address;
	uint32_t dest_qpn;
	uint32_t qkey;
	/* Where each direction starts. */
	uint32_t send_psn;
	uint32_t receive_psn;
	uint8_t access;
	uint8_t pkey_index;
	uint8_t mtu_shift;
	uint8_t service_level;
	uint8_t timeout;
	uint8_t retry_count;
	uint8_t rnr_retry;
	uint8_t rnr_timer;
	/* READs and atomics under way: that it sends, and that it serves. */
	uint8_t send_fetches;
	uint8_t served_fetches;
	bool notify_drained;
	/* For the network header, when `address` is global. */
	uint8_t traffic_class;
	uint8_t hop_limit;
	uint32_t flow_label;
};

enum gate_life {
	GATE_UNUSED,
	GATE_LIVING,
	GATE_DESTROYED,
};

/*
 * What a requester in another process needs to do a responder's checks itself.
 * The owner closes the gate and evicts visitors before it changes anything.
 */
struct qp_gate {
	/* The QP's number while it takes requests, else 0. */
	uint32_t open_qpn;
	uint32_t port;
	uint32_t pd;
	uint32_t dest_qpn;
	union gate_sequence {
		struct {
			/* Also moved, by a swap, by the requester. */
			uint32_t expected_psn;
			/* Raised at each halt, to fail a stale swap. */
			uint32_t halts;
		};
		uint64_t word;
	} sequence;
	/* Raised each time that it opens. */
	uint32_t opening;
	struct address address;
	uint8_t service;
	uint8_t access;
	uint8_t pkey_index;
	uint8_t mtu_shift;
	/* These only serve to say why a message was not taken. */
	uint8_t life;
	uint8_t state;
	bool has_received;
	uint8_t served_fetches;
	/* When it last stopped taking packets, in milliseconds. */
	uint32_t closed_at;
};

/* The start of a WQE, in the ring and in PSNs. */
struct cursor {
	uint16_t index;
	uint32_t psn;
};

/* PSNs here have 32 bits, so that they compare across the whole window. */
struct requester {
	/* The oldest request not completed, and the one being sent. */
	struct cursor done;
	struct cursor next;
	/* Bytes of `next` that have gone, and of `done` placed directly. */
	uint32_t offset;
	uint32_t placed;
	/* All before `settled` is finished; all before `sent` went once. */
	uint32_t settled;
	uint32_t sent;
	/* Ahead of `settled` while a READ's or atomic's response is due. */
	uint32_t acknowledged;
	/* READs and atomics from `done` up to `next`. */
	uint8_t fetches;
	uint8_t retries_used;
	uint8_t rnr_retries_used;
	/* These three last until there is progress. */
	bool rnr_waiting;
	bool gap_resent;
	bool resent_for_free;
	/* The last receipt said that a response follows. */
	bool response_promised;
	/* When the timer ends, or 0 until the next scan starts it. */
	uint64_t deadline;
	/* Positions: after our last request, and of the peer's ring then. */
	uint64_t ring_mark;
	uint64_t inbound_mark;
	/* What was found at that opening of the peer's gate, or NULL. */
	uint32_t gate_opening;
	struct path *path_back;
	/* Listeners that the multicast datagram at `next` has reached. */
	uint32_t listeners_reached;
	/* Since when messages have found no QP, or no receive. Else 0. */
	uint64_t unheard_since;
	struct recovery recovery;
	struct ruling ruling;
};

/* A request that the responder refuses, once earlier responses have gone. */
struct refusal {
	uint8_t syndrome;
	uint32_t psn;
	/* For the receive that it took, or WORK_OK to raise an event. */
	enum work_error error;
};

struct responder {
	/* The message that has begun and not ended. */
	bool in_message;
	uint8_t operation;
	uint32_t received;
	uint64_t address;
	uint32_t key;
	uint32_t length;
	/* How many have ended: the MSN. */
	uint32_t messages;
	/* A receive that was taken and has not completed. */
	bool has_receive;
	uint16_t receive_index;
	/* A NAK is out, so later PSNs draw no other. */
	bool nak_sent;
	bool established;
	struct refusal refusal;
	/* Made at the first READ or atomic. */
	struct responses *responses;
};

/* XRC is RC in one direction, into SRQs: see xrc.h. */
enum xrc_role {
	XRC_NONE,
	XRC_INITIATOR,
	XRC_TARGET,
};

struct qp {
	uint32_t number;
	uint8_t service;
	uint8_t xrc;
	/* enum ibv_qp_state. */
	uint8_t state;
	bool draining;
	bool blocks_own_multicast;
	bool strips_vlan;
	/* The program knows it as an ibv_wq. */
	bool is_work_queue;
	uint32_t pd;
	/* How the provider finds the QP from a CQE. */
	uint32_t user_index;
	struct hca *hca;
	struct census_qp *census;
	struct send_queue send_queue;
	struct cq *send_cq;
	struct cq *receive_cq;
	/* `own_receives` or an SRQ. */
	struct receive_queue *receives;
	struct qp_attributes attributes;

	/* Caches, good while their epoch is the endpoint's. */
	uint32_t path_epoch;
	uint32_t peer_epoch;
	uint32_t peer_id;
	uint16_t pkey;
	/* For UD, that of the last datagram. */
	struct path *path;
	struct peer *peer;

	struct requester requester;
	struct responder responder;
	struct frame_source frames;
	/* In this process's home if there is room, else `private_gate`. */
	struct qp_gate *gate;
	/* Among the waiters of `waiting_on`. */
	struct peer *waiting_on;
	struct list_node waiter_node;
	struct list_node timed_node;
	enum work_error flush_error;
	uint32_t slot;
	uint32_t group_count;
	/* An XRC target's. */
	uint32_t xrc_domain;
	struct list_node target_node;
	/* What `--check` keeps, or NULL. */
	struct watch *watch;
	struct event_source events;
	struct receive_queue own_receives;
	struct qp_gate private_gate;
	struct remote remote;
};

/* The caller has filled in the service, PD, queues and event source. */
int qp_create(struct qp *qp);
void qp_destroy(struct qp *qp);
/* The caller has checked that the transition is legal. */
void qp_modify(struct qp *qp, enum ibv_qp_state state,
	       const struct qp_attributes *attributes);
/* Before failing: afterwards no other process touches memory for this QP. */
void qp_halt(struct qp *qp);
/* Go to the error state and flush both queues. */
void qp_fail(struct qp *qp);
/* Do whatever the QP has to do: send, respond or flush. */
void qp_run(struct qp *qp);
/* Only notes it, for peers and the census too. */
void qp_set_state(struct qp *qp, enum ibv_qp_state state);

static inline uint32_t qpn_slot(union qpn_block owner, uint32_t qpn)
{
	return owner.first_slot ^ (qpn & 0xff);
}

/* This process's QP with that number, or NULL. */
static inline struct qp *qp_find(uint32_t qpn)
{
	union qpn_block owner = qpn_owner(qpn);

	return owner.member == endpoint.id
		       ? slots_get(&engine.qps, qpn_slot(owner, qpn))
		       : NULL;
}

/* The gate of QP `qpn` of member `id`, or NULL if it shows none. */
static inline struct qp_gate *qp_gate_in(struct home *home, uint32_t id,
					 uint32_t qpn)
{
	union qpn_block owner = qpn_owner(qpn);
	uint32_t slot = qpn_slot(owner, qpn);

	return owner.member == id && slot < HOME_CELLS
		       ? (struct qp_gate *)&home->qps[slot]
		       : NULL;
}

static inline bool qp_takes_packets(const struct qp *qp)
{
	return qp->state >= IBV_QPS_RTR && qp->state <= IBV_QPS_SQE;
}

static inline void qp_count(const struct qp *qp, enum counter counter)
{
	counter_add(endpoint.fabric, qp->hca->port, counter, 1);
	census_note_trouble(qp->census, counter);
}

void qp_find_path(struct qp *qp);
void qp_find_peer(struct qp *qp);

/* Bring `pkey` and, for a connected QP, `path` up to date. */
static inline void qp_refresh(struct qp *qp)
{
	if (unlikely(qp->path_epoch != endpoint.epoch))
		qp_find_path(qp);
}

/* The process at the other end of a connection, or NULL. Also refreshes. */
static inline struct peer *qp_peer(struct qp *qp)
{
	if (unlikely(qp->peer_epoch != endpoint.epoch))
		qp_find_peer(qp);
	return qp->peer;
}

/*
 * Whether it is an RC QP for which no rare feature is on: XRC, paging, --check,
 * fault rules or a capture. Its small messages then take a short path, which
 * leaves whatever is unusual or wrong to the general one. `path` is fresh.
 */
static inline bool qp_is_plain(const struct qp *qp)
{
	return qp->service == SERVICE_RC && !qp->xrc &&
	       !(engine.paged_regions | endpoint.fault_kinds) &&
	       !qp->path->intercepted;
}

/* Whether a segment is for this QP at all. Also refreshes. */
static inline bool qp_admits(struct qp *qp, const struct segment *segment)
{
	if (unlikely(!qp_takes_packets(qp) || qp->service != segment->service ||
		     qp->hca->port != segment->dest_port))
		return false;
	qp_refresh(qp);
	if (qp->service != SERVICE_RC)
		qp->gate->has_received = true;
	if (likely(pkeys_match(qp->pkey, segment->pkey)))
		return true;
	qp_count(qp, COUNTER_PKEY_VIOLATIONS);
	return false;
}

/* The fields that a QP's segments share. `path` is fresh. */
static inline struct segment qp_segment(const struct qp *qp,
					enum operation operation, uint32_t psn)
{
	return (struct segment){
		.operation = operation,
		.service = qp->service,
		.pkey = qp->pkey,
		.psn = psn & PSN_MASK,
		.dest_qpn = qp->attributes.dest_qpn,
		.source_qpn = qp->number,
		.mtu_shift = qp->attributes.mtu_shift,
		.source_port = qp->hca->port,
		.dest_port = qp->path->dest,
	};
}

/*
 * As outbound_send(), along `path`. When it returns false the QP waits, and is
 * run again once there may be room. An unreliable QP waits only so long, and
 * then drops.
 */
bool qp_send(struct qp *qp, struct peer *peer, struct segment *segment,
	     const struct buffer *buffer, uint32_t offset, unsigned int flags);
void qp_wait_on(struct qp *qp, struct peer *peer);
void qp_stop_waiting(struct qp *qp);
