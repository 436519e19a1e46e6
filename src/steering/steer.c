#include "steering/steer.h"

/* A chain is short, so a longer walk has met an entry being reused. */
#define CHAIN_LIMIT 4096

/* Leave out what an earlier rule with the same match has named. */
static APART void drop_repeats(const struct match *first, struct match *match)
{
	struct rule_action *action = &match->action;

	for (; first < match; first++) {
		const struct rule_action *other = &first->action;

		if (other->counter == action->counter)
			action->counter = 0;
		if (other->hash == action->hash &&
		    (other->hash || other->qpn == action->qpn))
			action->qpn = action->hash = 0;
	}
}

/* Returns false for a rule that makes no sense. */
static bool fill_match(const struct steering *steering, uint32_t index,
		       const union flow_key *key, const struct match *first,
		       struct match *match)
{
	struct rule_action *action = &match->action;

	match->rule = index;
	*action = steering->rules[index].action;
	if (unlikely(action->counter >= STEERING_COUNTERS ||
		     action->hash >= STEERING_HASHES))
		return false;
	if (unlikely(first != match))
		drop_repeats(first, match);
	if (action->hash)
		action->qpn = rss_choose(&steering->hashes[action->hash], key,
					 &match->rss);
	else
		match->rss = (struct rss_result){ 0 };
	return true;
}

/* Put a group's matches from `first` on, and return their end. */
static struct match *look_up(const struct steering *steering,
			     uint32_t group_index, const union flow_key *key,
			     struct match *first, const struct match *limit)
{
	const struct rule_group *group = &steering->groups[group_index];
	size_t count = MIN(group->word_count, FLOW_WORDS);
	uint64_t words[FLOW_WORDS], hash = group_index;
	struct match *end = first;
	uint32_t index;

	for (size_t i = 0; i < count; i++) {
		size_t word = group->word_index[i];

		if (unlikely(word >= FLOW_WORDS))
			return end;
		words[i] = key->words[word] & group->mask[i];
		hash = bucket_hash_add(hash, words[i]);
	}
	index = load_acquire(&steering->buckets[bucket_index(hash)]);
	if (!(index & bucket_filter_bit(hash)))
		return end;
	for (uint32_t steps = 0;
	     (index %= STEERING_RULES) && steps < CHAIN_LIMIT; steps++) {
		const struct rule *rule = &steering->rules[index];

		/* So that the two cache misses overlap. */
		__builtin_prefetch(&steering->rule_hits[index]);
		if (likely(rule->group == group_index &&
			   rule_has_value(steering, index, words, count) &&
			   end < limit &&
			   fill_match(steering, index, key, first, end))) {
			end++;
			/* The rest of the chain is older, and far away. */
			if (likely(!(rule->action.flags & RULE_HAS_EQUALS)))
				break;
		}
		index = load_acquire(&rule->next_in_bucket);
	}
	return end;
}

static void walk(const struct steering *steering, uint32_t index,
		 enum direction direction, const union flow_key *key,
		 struct verdict *verdict)
{
	struct match *end = verdict->matches;
	unsigned int next_level = 0, flags = 0;

	for (uint32_t steps = 0;
	     (index %= STEERING_GROUPS) && steps < GROUPS_PER_TABLE; steps++) {
		const struct rule_group *group = &steering->groups[index];
		struct match *first = end;

		if (likely(group->level >= next_level))
			end = look_up(steering, index, key, first,
				      verdict->matches + VERDICT_MAX_MATCHES);
		if (end != first) {
			flags = first->action.flags;
			if ((flags & RULE_DROPS) ||
			    (!(flags & RULE_CONTINUES) &&
			     direction == DIRECTION_RECEIVE))
				break;
			next_level = flags & RULE_CONTINUES
					     ? group->level + 1U
					     : LEVEL_SEND_SNIFFER;
		}
		index = load_acquire(&group->next);
	}
	verdict->count = end - verdict->matches;
	verdict->dropped = flags & RULE_DROPS;
}

void steer(const struct steering *steering, uint32_t port,
	   enum direction direction, const union flow_key *key,
	   struct verdict *verdict)
{
	uint32_t version, first = 0;

	do {
		version = load_acquire(&steering->version);
		if (likely(port < STEERING_PORTS))
			first = load_acquire(
				&steering->ports[port].first_group[direction]);
		walk(steering, first, direction, key, verdict);
		__atomic_thread_fence(__ATOMIC_ACQUIRE);
	} while (unlikely(load_relaxed(&steering->version) != version));
}

void rule_expand(const struct steering *steering, uint32_t index,
		 union flow_key *value, union flow_key *mask)
{
	const struct rule_group *group =
		&steering->groups[steering->rules[index].group %
				  STEERING_GROUPS];

	*value = *mask = (union flow_key){ 0 };
	for (uint32_t i = 0; i < MIN(group->word_count, FLOW_WORDS); i++) {
		uint32_t word = group->word_index[i] % FLOW_WORDS;

		value->words[word] = rule_word(steering, index, i);
		mask->words[word] = group->mask[i];
	}
}
