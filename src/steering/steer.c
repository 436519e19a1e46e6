#include "steering/steer.h"

/* A chain is short, so a longer walk has met an entry being reused. */
#define CHAIN_LIMIT 4096

/* Leave out what a rule with the same match, from `first` on, has named. */
static APART void drop_repeats(struct verdict *verdict, uint32_t first)
{
	struct rule_action *action = &verdict->matches[verdict->count].action;

	for (uint32_t i = first; i < verdict->count; i++) {
		const struct rule_action *other = &verdict->matches[i].action;

		if (other->counter == action->counter)
			action->counter = 0;
		if (other->hash == action->hash &&
		    (other->hash || other->qpn == action->qpn))
			action->qpn = action->hash = 0;
	}
}

/* `first` is where the matches of this same value begin. */
static void add_match(const struct steering *steering, uint32_t index,
		      const union flow_key *key, uint32_t first,
		      struct verdict *verdict)
{
	struct match *match = &verdict->matches[verdict->count];
	struct rule_action *action = &match->action;

	match->rule = index;
	*action = steering->rules[index].action;
	if (unlikely(action->counter >= STEERING_COUNTERS ||
		     action->hash >= STEERING_HASHES))
		return;
	if (unlikely(first != verdict->count))
		drop_repeats(verdict, first);
	match->rss = (struct rss_result){ 0 };
	if (action->hash)
		action->qpn = rss_choose(&steering->hashes[action->hash], key,
					 &match->rss);
	verdict->count++;
}

static void look_up(const struct steering *steering, uint32_t group_index,
		    const union flow_key *key, struct verdict *verdict)
{
	const struct rule_group *group = &steering->groups[group_index];
	uint32_t count = MIN(group->word_count, FLOW_WORDS);
	uint64_t words[FLOW_WORDS], hash = group_index;
	uint32_t first = verdict->count, index;

	for (uint32_t i = 0; i < count; i++) {
		words[i] =
			key->words[MIN(group->word_index[i], FLOW_WORDS - 1)] &
			group->mask[i];
		hash = bucket_hash_add(hash, words[i]);
	}
	index = load_acquire(&steering->buckets[bucket_index(hash)]);
	if (!(index & bucket_filter_bit(hash)))
		return;
	for (uint32_t steps = 0;
	     (index %= STEERING_RULES) && steps < CHAIN_LIMIT; steps++) {
		const struct rule *rule = &steering->rules[index];

		/* So that the two cache misses overlap. */
		__builtin_prefetch(&steering->rule_hits[index]);
		if (rule->group == group_index &&
		    rule_has_value(steering, index, words, count) &&
		    verdict->count < VERDICT_MAX_MATCHES)
			add_match(steering, index, key, first, verdict);
		index = load_acquire(&rule->next_in_bucket);
	}
}

static void walk(const struct steering *steering, uint32_t index,
		 const union flow_key *key, struct verdict *verdict)
{
	unsigned int next_level = 0;

	for (uint32_t steps = 0;
	     (index %= STEERING_GROUPS) && steps < GROUPS_PER_TABLE; steps++) {
		const struct rule_group *group = &steering->groups[index];
		uint32_t before = verdict->count;
		uint8_t flags;

		if (group->level >= next_level)
			look_up(steering, index, key, verdict);
		index = load_acquire(&group->next);
		if (verdict->count == before)
			continue;
		flags = verdict->matches[before].action.flags;
		verdict->dropped = flags & RULE_DROPS;
		if (verdict->dropped || (!(flags & RULE_CONTINUES) &&
					 group->direction == DIRECTION_RECEIVE))
			return;
		next_level = flags & RULE_CONTINUES ? group->level + 1U
						    : LEVEL_SEND_SNIFFER;
	}
}

void steer(const struct steering *steering, uint32_t port,
	   enum direction direction, const union flow_key *key,
	   struct verdict *verdict)
{
	uint32_t version;

	do {
		version = load_acquire(&steering->version);
		verdict->count = 0;
		verdict->dropped = false;
		if (port < STEERING_PORTS)
			walk(steering,
			     load_acquire(&steering->ports[port]
						   .first_group[direction]),
			     key, verdict);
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
