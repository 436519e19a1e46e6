#include "steering/editor.h"

#include <errno.h>

#include "base/shared_memory.h"
#include "fabric/member.h"

/* Fewer rules than this hold too little memory to be worth giving back. */
#define MANY_RULES 4096

static const uint32_t capacities[RESOURCE_COUNT] = {
	[RESOURCE_RULE] = STEERING_RULES,
	[RESOURCE_HASH] = STEERING_HASHES,
	[RESOURCE_COUNTER] = STEERING_COUNTERS,
	[RESOURCE_TAP] = STEERING_TAPS,
};

static int take_entry(struct steering_editor *editor, uint32_t member,
		      enum steering_resource resource)
{
	struct slots *owners = &editor->owners[resource];
	int slot = slots_insert(owners, to_pointer(member),
				capacities[resource] - 1);

	if (slot < 0)
		return slot;
	editor->owned[member_slot(member)]++;
	store_release(&editor->steering->extent[resource], owners->count + 1);
	return slot + 1;
}

static bool owns(const struct steering_editor *editor, uint32_t member,
		 enum steering_resource resource, uint32_t index)
{
	return slots_get(&editor->owners[resource], index - 1) ==
	       to_pointer(member);
}

int steering_claim(struct steering_editor *editor, uint32_t member,
		   enum steering_resource resource)
{
	struct steering *steering = editor->steering;
	int index;

	if (resource == RESOURCE_RULE || resource >= RESOURCE_COUNT)
		return -EINVAL;
	index = take_entry(editor, member, resource);
	if (index > 0 && resource == RESOURCE_COUNTER) {
		tally_clear(&steering->counters[index].packets);
		tally_clear(&steering->counters[index].bytes);
	}
	if (index > 0 && resource == RESOURCE_TAP)
		store_release(&steering->taps[index], member);
	return index;
}

static uint8_t level_of(const struct flow_rule *rule)
{
	switch (rule->kind) {
	case RULE_SNIFFER:
		return rule->direction == DIRECTION_SEND
			       ? LEVEL_SEND_SNIFFER
			       : LEVEL_RECEIVE_SNIFFER;
	case RULE_MULTICAST:
		return LEVEL_MULTICAST;
	case RULE_DEFAULT:
		return LEVEL_DEFAULT;
	default:
		return LEVEL_PRIORITIES + 2 * rule->priority +
		       !(rule->action.flags & RULE_CONTINUES);
	}
}

/* The group, and the words of the value, as they would stand in the tables. */
static void compact(const struct flow_rule *wanted, struct rule_group *group,
		    uint64_t *value)
{
	*group = (struct rule_group){ .level = level_of(wanted),
				      .port = wanted->port,
				      .direction = wanted->direction,
				      .kind = wanted->kind };
	for (uint8_t word = 0; word < FLOW_WORDS; word++) {
		uint64_t mask = wanted->mask.words[word];

		if (!mask)
			continue;
		group->word_index[group->word_count] = word;
		group->mask[group->word_count] = mask;
		value[group->word_count++] = wanted->value.words[word] & mask;
	}
}

static uint32_t *table_of(struct steering *steering,
			  const struct rule_group *group)
{
	return &steering->ports[group->port].first_group[group->direction];
}

static int find_or_add_group(struct steering_editor *editor,
			     const struct rule_group *wanted)
{
	struct steering *steering = editor->steering;
	uint32_t *link = table_of(steering, wanted), *place = link;
	uint32_t count = 0;
	int slot;

	for (; *link; link = &steering->groups[*link].next, count++) {
		struct rule_group *group = &steering->groups[*link];

		if (group->level == wanted->level &&
		    !memcmp(group->word_index, wanted->word_index,
			    sizeof(group->word_index)) &&
		    !memcmp(group->mask, wanted->mask, sizeof(group->mask)))
			return (int)*link;
		if (group->level <= wanted->level)
			place = &group->next;
	}
	if (count == GROUPS_PER_TABLE)
		return -ENOSPC;
	slot = slots_insert(&editor->groups, editor, STEERING_GROUPS - 1);
	if (slot < 0)
		return slot;
	steering->groups[slot + 1] = *wanted;
	steering->groups[slot + 1].next = *place;
	store_release(place, slot + 1);
	return slot + 1;
}

/* Readers that began before this may hold what was just unlinked. */
static void retire_unlinked(struct steering *steering)
{
	store_release(&steering->version, steering->version + 1);
	full_fence();
}

static void drop_group_if_empty(struct steering_editor *editor, uint32_t index)
{
	struct steering *steering = editor->steering;
	struct rule_group *group = &steering->groups[index];
	uint32_t *link = table_of(steering, group);

	if (group->rule_count)
		return;
	while (*link && *link != index)
		link = &steering->groups[*link].next;
	store_release(link, group->next);
	retire_unlinked(steering);
	slots_remove(&editor->groups, index - 1);
}

static uint64_t hash_of(const struct steering *steering, uint32_t index)
{
	uint32_t group = steering->rules[index].group;
	uint64_t hash = group;

	for (uint32_t i = 0; i < steering->groups[group].word_count; i++)
		hash = bucket_hash_add(hash, rule_word(steering, index, i));
	return hash;
}

/* To mlx5, rules with one match are one entry with several destinations. */
static int merge_with_equals(const struct steering *steering, uint32_t bucket,
			     struct rule *rule, const uint64_t *value)
{
	struct rule_action *action = &rule->action;
	uint32_t equals = 0;

	for (uint32_t index = bucket % STEERING_RULES; index;
	     index = steering->rules[index].next_in_bucket) {
		const struct rule *other = &steering->rules[index];

		if (other->group != rule->group ||
		    !rule_has_value(steering, index, value,
				    steering->groups[rule->group].word_count))
			continue;
		if (((other->action.flags ^ action->flags) & RULE_DROPS) ||
		    ((action->flags & RULE_TAGS) &&
		     action->tag != other->action.tag))
			return -EEXIST;
		action->tag = other->action.tag;
		action->flags |= RULE_HAS_EQUALS;
		equals++;
	}
	return equals < RULES_PER_MATCH ? 0 : -ENOSPC;
}

static bool is_valid(const struct steering_editor *editor, uint32_t member,
		     const struct flow_rule *rule)
{
	const struct rule_action *action = &rule->action;

	return rule->port < STEERING_PORTS &&
	       rule->direction < DIRECTION_COUNT &&
	       rule->kind < RULE_KIND_COUNT &&
	       rule->priority < RULE_PRIORITIES &&
	       (!action->hash ||
		owns(editor, member, RESOURCE_HASH, action->hash)) &&
	       (!action->counter ||
		owns(editor, member, RESOURCE_COUNTER, action->counter));
}

/* Give a new rule its value, and link it unless it conflicts with another. */
static int link_rule(struct steering *steering, uint32_t index,
		     const uint64_t *value)
{
	struct rule *rule = &steering->rules[index];
	uint32_t *bucket;
	uint64_t hash;
	int err;

	memcpy(rule->value, value, sizeof(rule->value));
	memcpy(steering->rule_rests[index].value, value + RULE_WORDS,
	       sizeof(steering->rule_rests[index].value));
	hash = hash_of(steering, index);
	bucket = &steering->buckets[bucket_index(hash)];
	err = merge_with_equals(steering, *bucket, rule, value);
	if (err)
		return err;
	tally_clear(&steering->rule_hits[index].frames);
	rule->next_in_bucket = *bucket % STEERING_RULES;
	store_release(bucket, (*bucket - rule->next_in_bucket + index) |
				      bucket_filter_bit(hash));
	return 0;
}

int steering_add_rule(struct steering_editor *editor, uint32_t member,
		      const struct flow_rule *wanted)
{
	struct steering *steering = editor->steering;
	uint64_t value[FLOW_WORDS] = { 0 };
	struct rule_group wanted_group;
	int group, index, err;

	if (!is_valid(editor, member, wanted))
		return -EINVAL;
	compact(wanted, &wanted_group, value);
	group = find_or_add_group(editor, &wanted_group);
	if (group < 0)
		return group;
	index = take_entry(editor, member, RESOURCE_RULE);
	if (index < 0) {
		drop_group_if_empty(editor, group);
		return index;
	}
	steering->groups[group].rule_count++;
	steering->rules[index].action = wanted->action;
	steering->rules[index].group = group;
	steering->rule_rests[index].member = member;
	steering->rule_rests[index].priority = wanted->priority;
	err = link_rule(steering, index, value);
	if (err)
		steering_release(editor, member, RESOURCE_RULE, index);
	return err ? err : index;
}

/* It also takes a rule that was never linked. */
static void remove_rule(struct steering_editor *editor, uint32_t index)
{
	struct steering *steering = editor->steering;
	struct rule *rule = &steering->rules[index];
	uint32_t *bucket =
		&steering->buckets[bucket_index(hash_of(steering, index))];
	uint32_t first = *bucket % STEERING_RULES, filter = 0;
	uint32_t group = rule->group;

	for (uint32_t *link = &first; *link;) {
		struct rule *other = &steering->rules[*link];

		if (other == rule) {
			store_release(link, rule->next_in_bucket);
		} else {
			filter |= bucket_filter_bit(hash_of(steering, *link));
			link = &other->next_in_bucket;
		}
	}
	store_release(bucket, first | filter);
	retire_unlinked(steering);
	rule->group = 0;
	steering->groups[group].rule_count--;
	drop_group_if_empty(editor, group);
}

/* The hits stay, because a sender may be late in adding to them. */
static void shrink_if_no_rules(struct steering_editor *editor)
{
	struct steering *steering = editor->steering;
	struct slots *owners = &editor->owners[RESOURCE_RULE];

	if (owners->count < MANY_RULES || owners->free_count < owners->count)
		return;
	slots_release(owners);
	store_release(&steering->extent[RESOURCE_RULE], 0);
	shared_memory_discard(steering->buckets, steering->rule_hits);
}

int steering_release(struct steering_editor *editor, uint32_t member,
		     enum steering_resource resource, uint32_t index)
{
	struct steering *steering = editor->steering;

	if (resource >= RESOURCE_COUNT ||
	    !owns(editor, member, resource, index))
		return -ENOENT;
	if (resource == RESOURCE_RULE)
		remove_rule(editor, index);
	if (resource == RESOURCE_HASH)
		store_release(&steering->hashes[index].queue_count, 0);
	if (resource == RESOURCE_TAP)
		store_release(&steering->taps[index], MEMBER_NONE);
	slots_remove(&editor->owners[resource], index - 1);
	editor->owned[member_slot(member)]--;
	shrink_if_no_rules(editor);
	return 0;
}

void steering_forget_member(struct steering_editor *editor, uint32_t member)
{
	const uint32_t *owned = &editor->owned[member_slot(member)];

	/* Rules come first, so none is left naming what is released later. */
	for (unsigned int resource = 0; resource < RESOURCE_COUNT; resource++)
		for (uint32_t index = 1;
		     *owned && index <= editor->owners[resource].count; index++)
			steering_release(editor, member, resource, index);
}
