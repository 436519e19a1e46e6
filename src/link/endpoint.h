/*
 * This process's place on the fabric.
 *
 * Nothing under link/ locks: the adapter calls it with the engine's lock held.
 */
#pragma once

#include "base/clock.h"
#include "base/hidden_fd.h"
#include "base/list.h"
#include "fabric/client.h"
#include "fabric/member.h"
#include "link/capture.h"
#include "link/home.h"
#include "steering/steering.h"
#include "wire/segment.h"

#define TRANSIT_BUCKETS 1024
/* Set by `softhca run --time-scale`, in millionths. */
#define ENV_TIME_SCALE "SOFTHCA_TIME_SCALE_PPM"
#define TIME_SCALE_UNITS 1e6

struct path;
struct peer;

struct endpoint {
	struct fabric *fabric;
	struct member *member;
	struct home *home;
	/* NULL until raw Ethernet is used. */
	struct steering *steering;
	uint32_t id;
	/* The fabric's generation as last seen. */
	uint32_t generation;
	/* Raised when cached routes and pointers to peers go stale. */
	uint32_t epoch;
	/* The member's count of introductions as last seen. */
	uint32_t introductions;
	/* The KINDS() of the fabric's fault rules. */
	uint32_t fault_kinds;
	/* The fabric has a rule for packets, or a capture. */
	bool intercepts;
	/* When transit_run() has work, or 0. */
	uint64_t next_arrival;
	/* The generator for bit errors. */
	uint64_t loss_state;
	/* What retry timers are multiplied by. */
	double time_scale;
	/* How many peers' /proc/self/mem it holds. */
	uint32_t memory_fds;
	bool direct_allowed;
	bool daemon_lost;
	struct hidden_fd socket;

	/* Peers: all, those whose ring we poll, and those that owe receipts. */
	struct list peers;
	struct list watched;
	struct list owing;
	/* Paths with traffic that the port counters do not show yet. */
	struct list uncounted;

	/* Chunks that were used before, then those from `untouched` on. */
	uint16_t free_chunks[POOL_CHUNKS];
	uint16_t free_chunk_count;
	uint16_t untouched_chunk;
	uint16_t chunk_users[POOL_CHUNKS];

	/* See link/transit.h. */
	struct list in_transit;
	uint64_t bytes_in_transit;
	struct capture_writer capture;
	struct fault_dice dice;
	/* The events for a whole port that each rule has had raised here. */
	struct announcements {
		uint32_t id;
		uint32_t count;
	} announced[FAULTS_MAX];

	struct list transit_buckets[TRANSIT_BUCKETS];
	/* A hash table that grows. `path_buckets` is 0 or a power of two. */
	struct path **paths;
	uint32_t path_buckets;
	uint32_t path_count;
	struct peer *peer_in_slot[FABRIC_MAX_MEMBERS];
};

extern struct endpoint endpoint;

/* Become a member. Returns 0, or -errno after saying why. */
int endpoint_join(void);
void endpoint_leave(void);
/* In a forked child, which has none of the parent's shared mappings. */
void endpoint_forget(void);

/* As daemon_call(), on this member's connection, but -EIO for -EPIPE. */
int endpoint_call(struct request *request, const struct message_fds *give,
		  struct reply *reply, struct message_fds *take);
int endpoint_map_steering(void);
/* Entries in the steering tables. Releasing index 0 does nothing. */
int endpoint_claim(enum steering_resource resource, uint32_t *index);
void endpoint_release(enum steering_resource resource, uint32_t index);

/* Sets `daemon_lost` if the daemon has gone. Costs a system call. */
void endpoint_check_daemon(void);

static inline bool endpoint_is_stale(void)
{
	return fabric_generation(endpoint.fabric) != endpoint.generation;
}

/* Take in a change to the fabric, and raise the epoch. */
void endpoint_refresh(void);
/* Make endpoint_is_stale() true. */
void endpoint_make_stale(void);

/* A retry timer's duration, under `--time-scale`. */
static inline uint64_t endpoint_scale(uint64_t duration)
{
	return duration_scale(duration, endpoint.time_scale);
}

/* The block that holds a QP number. Its `member` may be MEMBER_NONE. */
static inline union qpn_block qpn_owner(uint32_t qpn)
{
	const union qpn_block *block =
		&endpoint.fabric->qpn_blocks[(qpn & QPN_MASK) >> 8];

	return (union qpn_block){ .word = load_acquire(&block->word) };
}
