/*
 * The adapter's state in this process.
 *
 * One lock covers all of adapter/ and link/. Unless a comment says otherwise,
 * the caller of any function there holds it.
 */
#pragma once

#include <pthread.h>

#include "adapter/port_events.h"
#include "base/list.h"
#include "base/lock.h"
#include "base/slots.h"
#include "link/uplink.h"

struct event_queue;
struct memory_key;

/* One opening of one adapter. */
struct hca {
	/* Its port's index in the fabric, and the entry there. */
	uint32_t port;
	const struct port *entry;
	bool ethernet;
	/* A fault rule has made it fail. */
	bool failed;
	/* Names this opening across the fabric. Never 0. */
	uint64_t domain;
	struct event_queue *async_events;
	/* Further queues for the events that concern no object. */
	struct list listeners;
	/* The register that shows the clock: big-endian, stale by one tick. */
	uint64_t *clock;
	/*
	 * The start of the last WQE that a doorbell was rung for. Only a hint.
	 */
	const uint64_t *doorbell;
	struct port_snapshot snapshot;
	struct list_node node;
};

struct engine {
	struct lock lock;
	/* Raised by the program's threads: each poll, and each ring pass. */
	uint32_t polls;
	uint32_t passes;
	uint32_t armed_cqs;
	/* The fabric has gone, and the device with it. */
	bool failed;
	bool stopping;
	/* A CQ has overrun and its QPs are yet to fail. */
	bool overrun;
	/* The same for the QPs of an hca that has failed. */
	bool doomed;

	struct slots qps;
	struct slots cqs;
	struct slots keys;
	/* The one found last, or NULL. Most programs use few. */
	struct memory_key *last_key;
	/* Keys with ACCESS_PAGED. */
	uint32_t paged_regions;
	struct slots xrc_srqs;
	struct list xrc_targets;
	/* The fabric's block behind each 256 slots of `qps`. */
	uint16_t *qpn_blocks;
	struct list hcas;
	struct list groups;
	/* Event queues that could not take all their events. */
	struct list backlogged;
	/* QPs whose timer runs, and when to look at them next. */
	struct list timed;
	uint64_t next_timer_scan;
	/* CQs that hold an event back. */
	struct list moderated;

	/* For `--check`: see check/watch.h. `pinned` is in bytes. */
	struct list holding;
	struct watch *last_posted;
	uint64_t pinned;

	/* For the background thread's chores. */
	uint32_t qp_sweep;
	uint32_t cq_sweep;
	uint64_t next_unwatch;
	uint64_t next_daemon_check;
	pthread_t thread;
};

extern struct engine engine;
/* Raised in a forked child, to which the parent's objects are dead. */
extern uint32_t engine_fork_count;

static inline void engine_lock(void)
{
	lock_take(&engine.lock);
}

static inline void engine_unlock(void)
{
	if (unlikely(uplink_is_loaded))
		uplink_flush();
	lock_release(&engine.lock);
}

/*
 * The first user joins the fabric and starts the thread; the last undoes both,
 * having destroyed its objects. Call these three without the lock.
 */
int engine_get(void);
void engine_put(void);
/* Add the traffic that this process has not yet counted to the ports. */
void engine_publish_counters(void);

/* The fabric has gone: tell every context, and flush all work. */
void engine_fail(void);
