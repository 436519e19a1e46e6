#include "fabric/faults.h"

#include "base/clock.h"
#include "base/random.h"
#include "fabric/passage.h"

bool fault_is_valid(const struct fault *fault)
{
	return fault->kind < FAULT_KIND_COUNT && fault->probability &&
	       fault->probability <= DROP_CERTAIN && fault->count &&
	       memchr(fault->text, 0, sizeof(fault->text));
}

fault_set faults_along(const struct fabric *fabric, uint32_t kinds,
		       const struct passage *passage)
{
	fault_set found = 0;

	for_each_bit(i, load_acquire(&fabric->faults.used)) {
		const struct fault *fault = &fabric->faults.rules[i].fault;

		if (fault_is_of(fault, kinds) &&
		    passage_meets(fabric, passage, fault->port))
			found |= 1ULL << i;
	}
	return found;
}

void faults_narrow(struct fault_trial *trial, uint32_t qpn, uint32_t other_qpn)
{
	trial->rules &= load_acquire(&trial->table->used);
	for_each_bit(i, trial->rules) {
		const struct fault_rule *rule = &trial->table->rules[i];
		const struct fault *fault = &rule->fault;

		if (!(fault->opcodes & 1U << trial->opcode) ||
		    (fault->qpn != FAULT_ANY_QP && fault->qpn != qpn &&
		     fault->qpn != other_qpn) ||
		    (fault->count != FAULT_NO_LIMIT &&
		     load_relaxed(&rule->hits) >= fault->count))
			trial->rules &= ~(1ULL << i);
	}
}

/* How often this process has rolled for the rule. A new rule starts afresh. */
static uint64_t *rolls_of(const struct fault_trial *trial, size_t index)
{
	struct fault_dice *dice = trial->dice;
	uint32_t id = load_relaxed(&trial->table->rules[index].id);

	if (unlikely(dice->ids[index] != id)) {
		dice->ids[index] = id;
		memset(dice->rolls[index], 0, sizeof(dice->rolls[index]));
	}
	return &dice->rolls[index][trial->opcode];
}

/* Rules of two kinds with one seed must not choose the same packets. */
static uint64_t sequence_of(const struct fault_trial *trial,
			    const struct fault *fault)
{
	return random_mix(random_mix(fault->seed) +
			  ((uint64_t)trial->dice->salt << 16 |
			   fault->kind << 8 | trial->opcode));
}

static bool comes_up(const struct fault *fault, uint64_t sequence,
		     uint64_t roll)
{
	uint64_t state = sequence + random_mix(roll);

	return random_next(&state) >> 32 < fault->probability;
}

uint32_t faults_spare(const struct fault_trial *trial, uint32_t packets)
{
	for_each_bit(i, trial->rules) {
		const struct fault_rule *rule = &trial->table->rules[i];
		const struct fault *fault = &rule->fault;
		uint64_t sequence = sequence_of(trial, fault);
		uint64_t rolls = *rolls_of(trial, i);
		uint64_t seen = load_relaxed(&rule->seen);
		uint64_t spared = fault->after - MIN(seen, fault->after);

		while (spared < packets &&
		       !comes_up(fault, sequence, rolls + spared))
			spared++;
		packets = MIN(packets, spared);
	}
	return packets;
}

void faults_pass(const struct fault_trial *trial, uint32_t packets)
{
	for_each_bit(i, trial->rules) {
		*rolls_of(trial, i) += packets;
		add_relaxed(&trial->table->rules[i].seen, packets);
	}
}

bool fault_claim_hit(struct fault_rule *rule)
{
	uint64_t hits;

	do
		hits = load_relaxed(&rule->hits);
	while (hits < rule->fault.count &&
	       !compare_and_swap(&rule->hits, hits, hits + 1));
	return hits < rule->fault.count;
}

fault_set faults_strike(const struct fault_trial *trial)
{
	fault_set struck = 0;

	for_each_bit(i, trial->rules) {
		struct fault_rule *rule = &trial->table->rules[i];
		const struct fault *fault = &rule->fault;
		uint64_t roll = (*rolls_of(trial, i))++;

		if (add_relaxed(&rule->seen, 1) > fault->after &&
		    comes_up(fault, sequence_of(trial, fault), roll) &&
		    fault_claim_hit(rule))
			struck |= 1ULL << i;
	}
	return struck;
}

/* Queue behind all that the rule has let through. Returns when it has gone. */
static uint64_t take_turn(struct fault_rule *rule, uint32_t bytes, uint64_t now)
{
	uint64_t rate = load_relaxed(&rule->fault.value);
	uint64_t duration = 8 * SECOND * bytes / MAX(rate, 1);
	uint64_t before, after;

	do {
		before = load_relaxed(&rule->busy_until);
		after = MAX(before, now) + duration;
	} while (!compare_and_swap(&rule->busy_until, before, after));
	return after;
}

struct fate faults_decide(const struct fault_trial *trial, uint32_t bytes)
{
	struct fate fate = { 0 };
	uint64_t delay = 0;

	for_each_bit(i, faults_strike(trial)) {
		struct fault_rule *rule = &trial->table->rules[i];
		uint32_t kind = rule->fault.kind;

		fate.dropped |= kind == FAULT_DROP;
		fate.corrupted |= kind == FAULT_CORRUPT;
		fate.duplicated |= kind == FAULT_DUPLICATE;
		if (kind == FAULT_REORDER)
			fate.overtakers = rule->fault.value;
		if (kind == FAULT_DELAY)
			delay += rule->fault.value;
		if (kind == FAULT_RATE) {
			uint64_t turn = take_turn(rule, bytes, clock_now());

			fate.leaves = MAX(fate.leaves, turn);
		}
	}
	if (fate.leaves || delay)
		fate.arrives = (fate.leaves ?: clock_now()) + delay;
	return fate;
}
