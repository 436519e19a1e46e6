/*
 * The flow rules, flow counters and RSS tables of a fabric's Ethernet ports:
 * one sparse shared mapping. Index 0 of each array stays unused.
 *
 * Rules with the same mask and place in the order form a group, and a frame
 * costs one hash look-up for each group of its port. Only the daemon links and
 * unlinks, each time by one store. It raises `version` before it reuses an
 * entry, and a reader that sees that change starts again.
 */
#pragma once

#include <string.h>

#include "fabric/flow_rule.h"
#include "steering/tally.h"
#include "wire/toeplitz.h"

#define STEERING_PORTS 4096
#define STEERING_GROUPS 16384
#define STEERING_RULE_BITS 18
#define STEERING_RULES (1U << STEERING_RULE_BITS)
#define STEERING_BUCKETS (1U << 18)
#define STEERING_COUNTERS STEERING_RULES
#define STEERING_HASHES 1024
#define STEERING_TAPS 8
#define GROUPS_PER_TABLE 1024
/* Rules with one and the same match. */
#define RULES_PER_MATCH 32
#define RULE_WORDS 4
#define HASH_MAX_QUEUES 2048

enum drop_reason {
	DROP_NO_RULE,
	DROP_BY_RULE,
	DROP_BY_EGRESS_RULE,
	DROP_OWN_FRAME,
	DROP_QUEUE_NOT_READY,
	DROP_NO_RECEIVE,
	DROP_RECEIVER_STALLED,
	DROP_BAD_LENGTH,
	DROP_REASON_COUNT,
};

struct steering_port {
	OWN_LINE uint32_t first_group[DIRECTION_COUNT];
	/* Anyone adds to these. */
	OWN_LINE uint64_t drops[DROP_REASON_COUNT];
};

struct rule_group {
	/* The next of its table, which is sorted by level. */
	uint32_t next;
	uint8_t level;
	/* The words of the mask that are not zero, and which those are. */
	uint8_t word_count;
	uint8_t word_index[FLOW_WORDS];
	uint64_t mask[FLOW_WORDS];
	uint32_t port;
	uint32_t rule_count;
	uint8_t direction;
	uint8_t kind;
};

/*
 * In a large table a hit is a cache miss, and in a larger one a TLB miss too.
 * So this is small, and holds all that most rules need.
 */
struct rule {
	_Alignas(CACHE_LINE) uint32_t next_in_bucket;
	/* 0 while the entry is free. */
	uint32_t group;
	struct rule_action action;
	/* As the group's mask has them. See rule_word(). */
	uint64_t value[RULE_WORDS];
};

/* Senders write this, so it stays out of the rule's line. */
struct rule_hits {
	uint32_t holder;
	struct tally frames;
};

struct rule_rest {
	uint64_t value[FLOW_WORDS - RULE_WORDS];
	uint32_t member;
	uint8_t priority;
};

/* Added to before the frame is delivered. */
struct flow_counter {
	_Alignas(CACHE_LINE) uint32_t holder;
	struct tally packets;
	struct tally bytes;
};

/* An RSS QP. Its owner fills it in before any rule names it. */
struct rss_hash {
	/* 0 while the entry is free or not filled in. */
	uint32_t queue_count;
	uint32_t port;
	uint32_t member;
	/* enum ibv_rx_hash_fields. */
	uint32_t fields;
	uint32_t queues[HASH_MAX_QUEUES];
	struct toeplitz toeplitz;
	OWN_LINE uint32_t holder;
	/* For each entry of `queues`. */
	struct tally hits[HASH_MAX_QUEUES];
};

/*
 * An array's length, with a page to spare. Were all sizes powers of two, the
 * first entries, which a frame touches in turn, would share one set of the TLB.
 */
#define SKEWED(type, count) ((count) + 4096 / sizeof(type) + 1)

struct steering {
	uint32_t version;
	/* No entry at or above these has been used. */
	uint32_t extent[RESOURCE_COUNT];
	/* Members that carry frames to a TAP device, or MEMBER_NONE. */
	uint32_t taps[STEERING_TAPS];
	/* By the port's index in the fabric. */
	struct steering_port
		ports[SKEWED(struct steering_port, STEERING_PORTS)];
	struct rule_group groups[SKEWED(struct rule_group, STEERING_GROUPS)];
	/* A rule's index, under one filter bit for each rule of the chain. */
	uint32_t buckets[SKEWED(uint32_t, STEERING_BUCKETS)];
	/* A rule has the same index in these three. */
	struct rule rules[SKEWED(struct rule, STEERING_RULES)];
	struct rule_rest rule_rests[STEERING_RULES];
	struct rule_hits rule_hits[SKEWED(struct rule_hits, STEERING_RULES)];
	struct flow_counter
		counters[SKEWED(struct flow_counter, STEERING_COUNTERS)];
	struct rss_hash hashes[STEERING_HASHES];
};

/* A table's levels, in the order tried. In each, one group at most matches. */
enum {
	LEVEL_RECEIVE_SNIFFER,
	/* Two for each priority: the rules that continue come first. */
	LEVEL_PRIORITIES,
	LEVEL_MULTICAST = LEVEL_PRIORITIES + 2 * RULE_PRIORITIES,
	LEVEL_DEFAULT,
	LEVEL_SEND_SNIFFER,
};

/* Hashing a group's masked words: start with its index, then add each. */
static inline uint64_t bucket_hash_add(uint64_t hash, uint64_t word)
{
	__uint128_t product =
		(__uint128_t)(hash ^ word ^ 0xa0761d6478bd642fULL) *
		0x9e3779b97f4a7c15ULL;

	return (uint64_t)(product >> 64) ^ (uint64_t)product;
}

static inline uint32_t bucket_index(uint64_t hash)
{
	return (hash >> 32) % STEERING_BUCKETS;
}

static inline uint32_t bucket_filter_bit(uint64_t hash)
{
	return STEERING_RULES
	       << ((hash & 0xffff) * (32 - STEERING_RULE_BITS) >> 16);
}

static inline uint64_t rule_word(const struct steering *steering,
				 uint32_t index, uint32_t word)
{
	return likely(word < RULE_WORDS)
		       ? steering->rules[index].value[word]
		       : steering->rule_rests[index].value[word - RULE_WORDS];
}

static inline bool rule_has_value(const struct steering *steering,
				  uint32_t index, const uint64_t *words,
				  uint32_t count)
{
	const uint64_t *value = steering->rules[index].value;

#pragma GCC unroll 4
	for (size_t i = 0; i < RULE_WORDS; i++) {
		if (i == count)
			return true;
		if (value[i] != words[i])
			return false;
	}
	return !memcmp(steering->rule_rests[index].value, words + RULE_WORDS,
		       (count - RULE_WORDS) * sizeof(*words));
}

/* A rule's value and mask as whole keys. */
void rule_expand(const struct steering *steering, uint32_t index,
		 union flow_key *value, union flow_key *mask);
