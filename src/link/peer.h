/* Another process, or this one again, and the two rings between us. */
#pragma once

#include "link/bulk.h"
#include "link/endpoint.h"
#include "link/ring.h"

/* The ring to a peer. */
struct outbound {
	/* NULL until we first send. */
	struct ring *ring;
	uint64_t head;
	uint64_t reaped;
	uint64_t prefetched;
	/* The end of the last record whose receipt is waited for. */
	uint64_t urgent;
	/* Passes in which it is too early to look for that. */
	uint16_t too_early;
	/* How long receipts have lately taken: see STEPS_PER_PASS. */
	uint16_t receipt_steps;
	/* Payload bytes of loans that have not been reaped. */
	uint32_t lent;
	/* Chunks in use, the one being filled, and how much of it is free. */
	uint16_t chunk_count;
	uint16_t chunk;
	uint32_t chunk_room;
	/* Since when `reaped` has stood at `stalled_at`. */
	uint64_t stalled_at;
	uint64_t stalled_since;
	/* Senders that found no room. The adapter fills and empties it. */
	struct list waiters;
	struct bulk_choice bulk;
	/* When the batch being reaped was found, or 0 if nobody has asked. */
	uint64_t reaped_at;
};

/* The ring from a peer. */
struct inbound {
	/* NULL until it first sends. */
	struct ring *ring;
	uint64_t tail;
	/* `tail` at the last look for idle rings. */
	uint64_t idle_at;
	uint32_t offers;
	/* See SHARE_STEPS. */
	int32_t share_bias;
	/* The loans before this position have had their bodies copied. */
	uint64_t fetched;
	/* See inbound_pace(). `out.head` as it was after the last batch. */
	uint32_t streak;
	uint64_t head_seen;
	uint64_t rests_until;
};

/* WRITEs and READs to a peer, on any QP. See adapter/stream.c. */
struct stream {
	uint32_t burst;
	uint32_t polls_seen;
	/* It changes whenever the peer has sent or placed something. */
	uint32_t heard;
	uint32_t turns_left;
	uint64_t holds_until;
};

/* Pointers to one stay valid while `endpoint.epoch` stays the same. */
struct peer {
	struct outbound out;
	struct inbound in;
	struct stream stream;
	struct member *member;
	struct home *home;
	uint32_t id;
	/* Zero unless its memory can be reached by PID. */
	pid_t pid;
	uint64_t canary;
	/* Its /proc/self/mem, if it gave that. */
	struct hidden_fd memory;
	uint32_t last_heartbeat;
	uint64_t last_look;
	/* In the endpoint's lists. */
	struct list_node node;
	struct list_node watched_node;
	struct list_node owing_node;
};

/* The peer with a ring to member `id`, or NULL when it cannot be reached. */
struct peer *peer_connect(uint32_t id);
/* The caller has drained both rings and emptied `out.waiters`. */
void peer_destroy(struct peer *peer);

static inline bool peer_is_alive(const struct peer *peer)
{
	return member_is_alive(endpoint.fabric, peer->id);
}

/* Take new introductions, and start watching the rings that ask for it. */
void peer_notice_arrivals(void);

static inline bool peer_has_arrivals(void)
{
	return load_relaxed(&endpoint.home->any_ready) ||
	       load_relaxed(&endpoint.member->introductions) !=
		       endpoint.introductions;
}

/* Stop polling idle rings. Call it no more than once a millisecond. */
void peer_unwatch_idle(void);
/* Tell the peer that our ring has work, whether or not it watches it. */
void peer_mark_ready(struct peer *peer);

/* Whether it looks for work within `patience`, without being woken. */
bool peer_is_polling(const struct peer *peer, uint64_t patience);
/* Whether it has been seen looking for work lately. If not, wake it. */
bool peer_is_serving(struct peer *peer, uint64_t now);
