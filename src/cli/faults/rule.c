#include "cli/faults/rule.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/log.h"
#include "cli/faults/words.h"
#include "cli/number.h"
#include "cli/port_name.h"

#define DEFAULT_SEED 1
#define OVERTAKERS_MAX 1024
#define DELAY_MAX (60 * SECOND)
#define RATE_MIN 1000
#define RATE_MAX 10000000000000ULL

/* Each takes its words from the front of `*words`. */
typedef bool value_parser(char *const **words, struct fault *fault);

static const char *take(char *const **words)
{
	return **words ? *(*words)++ : NULL;
}

static bool parse_overtakers(char *const **words, struct fault *fault)
{
	const char *text = take(words) ?: "1";

	if (!parse_whole(text, 1, OVERTAKERS_MAX, &fault->value))
		return refuse(false,
			      "`reorder` lets 1 to %d packets overtake, "
			      "not '%s'",
			      OVERTAKERS_MAX, text);
	snprintf(fault->text, sizeof(fault->text), "%" PRIu64, fault->value);
	return true;
}

static bool parse_quantity(const char *text, const struct vocabulary *units,
			   uint64_t least, uint64_t most, const char *wanted,
			   struct fault *fault)
{
	const struct word *unit;
	double number, value;
	char *end;

	if (!text)
		return refuse(false, "this needs %s", wanted);
	number = strtod(text, &end);
	if (end == text || !*end)
		return refuse(false, "'%s' is not %s", text, wanted);
	unit = word_find(units, end);
	if (!unit)
		return false;
	value = number * (double)unit->value;
	if (!(value >= (double)least && value <= (double)most))
		return refuse(false, "'%s' is not %s", text, wanted);
	fault->value = (uint64_t)value;
	snprintf(fault->text, sizeof(fault->text), "%g%s", number, unit->name);
	return true;
}

static bool parse_delay(char *const **words, struct fault *fault)
{
	return parse_quantity(take(words), &time_units, 1, DELAY_MAX,
			      "a delay from 1ns to 60s, such as 500us", fault);
}

static bool parse_rate(char *const **words, struct fault *fault)
{
	return parse_quantity(take(words), &rate_units, RATE_MIN, RATE_MAX,
			      "a rate from 1kbit to 10000gbit, such as 100mbit",
			      fault);
}

static bool parse_word(const struct vocabulary *vocabulary, const char *text,
		       struct fault *fault)
{
	const struct word *word = word_find(vocabulary, text);

	if (!word)
		return false;
	fault->value = word->value;
	snprintf(fault->text, sizeof(fault->text), "%s", word->name);
	return true;
}

static bool parse_status(char *const **words, struct fault *fault)
{
	return parse_word(&status_words, take(words), fault);
}

static bool parse_event(char *const **words, struct fault *fault)
{
	return parse_word(&event_words, take(words), fault);
}

static bool parse_fatal(char *const **words, struct fault *fault)
{
	fault->value = IBV_EVENT_DEVICE_FATAL;
	return true;
}

static bool parse_verb(char *const **words, struct fault *fault)
{
	const struct word *verb = word_find(&verb_words, take(words));
	const struct word *error =
		verb ? word_find(&errno_words, take(words) ?: "ENOMEM") : NULL;

	if (!error)
		return false;
	fault->value = verb->value;
	fault->error = error->value;
	snprintf(fault->text, sizeof(fault->text), "%s %s", verb->name,
		 error->name);
	return true;
}

#define PACKETS OPCODES_OF_DATA, OPCODES_OF_DATA | OPCODES(MAD)

static const struct kind {
	/* What it hits without --opcode, and what it can hit. */
	uint32_t opcodes;
	uint32_t possible_opcodes;
	value_parser *parse;
} kinds[FAULT_KIND_COUNT] = {
	[FAULT_DROP] = { PACKETS },
	[FAULT_CORRUPT] = { PACKETS },
	[FAULT_DUPLICATE] = { PACKETS },
	[FAULT_REORDER] = { PACKETS, parse_overtakers },
	[FAULT_DELAY] = { PACKETS, parse_delay },
	[FAULT_RATE] = { PACKETS, parse_rate },
	[FAULT_COMPLETION] = { OPCODES_OF_REQUESTS,
			       OPCODES_OF_REQUESTS | OPCODES(RECEIVE),
			       parse_status },
	[FAULT_EVENT] = { OPCODES_OF_REQUESTS, OPCODES_OF_REQUESTS,
			  parse_event },
	[FAULT_FATAL] = { OPCODES_OF_REQUESTS, OPCODES_OF_REQUESTS,
			  parse_fatal },
	[FAULT_VERB] = { OPCODES(CALL), 0, parse_verb },
};

static bool refuse_opcode(const char *name, const struct fault *fault)
{
	char choices[CHOICES_SIZE] = "";

	for (const struct word *word = opcode_words.words; word->name; word++)
		if (word->value & kinds[fault->kind].possible_opcodes)
			choices_add(choices, "", word->name);
	return refuse(false, "`%s` cannot hit the opcode '%s': choose from %s",
		      word_name(&kind_words, fault->kind), name, choices);
}

static bool parse_opcodes(const char *list, struct fault *fault)
{
	char *copy = strdup(list), *left = copy, *name;
	bool good = copy;

	fault->opcodes = 0;
	while (good && (name = strsep(&left, ","))) {
		const struct word *word = word_find(&opcode_words, name);

		good = word &&
		       (word->value & kinds[fault->kind].possible_opcodes ||
			refuse_opcode(name, fault));
		if (good)
			fault->opcodes |= word->value;
	}
	free(copy);
	return good;
}

static bool parse_probability(const char *text, uint64_t *probability)
{
	double share;

	if (!parse_real(text, 0, 1, &share) || share == 0)
		return refuse(false,
			      "--probability must be above 0 and at most 1, "
			      "not '%s'",
			      text);
	*probability = MAX((uint64_t)(share * DROP_CERTAIN + 0.5), 1);
	return true;
}

/* It leaves `value` alone if the option is not given. */
static bool parse_number(const char *option, const char *text, uint64_t least,
			 uint64_t most, uint64_t *value)
{
	return !text || parse_whole(text, least, most, value) ||
	       refuse(false,
		      "%s must be a whole number from %" PRIu64 " to %" PRIu64
		      ", not '%s'",
		      option, least, most, text);
}

static bool parse_selectors(const char *const *option, struct fault *fault)
{
	uint64_t qpn = FAULT_ANY_QP;

	if (fault->kind == FAULT_VERB &&
	    (option[OPTION_QP] || option[OPTION_OPCODE]))
		return refuse(false, "`verb` takes no --qp or --opcode");
	if ((option[OPTION_OPCODE] &&
	     !parse_opcodes(option[OPTION_OPCODE], fault)) ||
	    (option[OPTION_PROBABILITY] &&
	     !parse_probability(option[OPTION_PROBABILITY],
				&fault->probability)) ||
	    !parse_number("--qp", option[OPTION_QP], 0, QPN_MASK, &qpn) ||
	    !parse_number("--after", option[OPTION_AFTER], 0, INT64_MAX,
			  &fault->after) ||
	    !parse_number("--count", option[OPTION_TIMES], 1, INT64_MAX,
			  &fault->count) ||
	    !parse_number("--seed", option[OPTION_SEED], 0, UINT64_MAX,
			  &fault->seed))
		return false;
	fault->qpn = qpn;
	return true;
}

/* A QP can only choose a port-wide event by a request of its own. */
static bool comes_at_once(const struct fault *fault, const char *const *option)
{
	return fault_is_of(fault, KINDS_OF_EVENT) && !option[OPTION_AFTER] &&
	       !option[OPTION_OPCODE] && !option[OPTION_PROBABILITY] &&
	       !(option[OPTION_QP] && event_is_port_wide(fault->value));
}

bool rule_parse(char *const *words, const struct arguments *arguments,
		bool before_start, struct parsed_rule *rule)
{
	const char *const *option = arguments->option;
	const struct word *name = word_find(&kind_words, take(&words));
	struct fault *fault = &rule->fault;
	const struct kind *kind;

	if (!name)
		return false;
	kind = &kinds[name->value];
	rule->port = option[OPTION_PORT];
	*fault = (struct fault){ .kind = name->value,
				 .opcodes = kind->opcodes,
				 .port = FABRIC_NONE,
				 .count = FAULT_NO_LIMIT,
				 .probability = DROP_CERTAIN,
				 .seed = DEFAULT_SEED };
	if (kind->parse && !kind->parse(&words, fault))
		return false;
	if (*words)
		return refuse(false, "'%s' is one word too many", *words);
	if (!before_start && comes_at_once(fault, option))
		fault->opcodes = 0;
	else if (!fault_is_of(fault, KINDS_FOR_PACKETS) &&
		 !option[OPTION_PROBABILITY])
		fault->count = 1;
	return parse_selectors(option, fault);
}

static bool resolve_port(struct target *target, const char *name,
			 struct fault *fault)
{
	struct fabric *fabric;
	const struct node *node;
	uint32_t host;

	if (target_attach_current(target, &fabric, &host))
		return false;
	fault->port = port_name_resolve(fabric, host, name);
	if (fault->port == FABRIC_NONE)
		return false;
	node = fabric_port_node(fabric, fault->port);
	return fault_is_of(fault, KINDS_FOR_PACKETS) ||
	       node->type == NODE_ADAPTER ||
	       refuse(false, "`%s` needs an adapter's port, and %s is not one",
		      word_name(&kind_words, fault->kind), name);
}

bool rule_add(struct target *target, const struct parsed_rule *rule, int pidfd)
{
	struct request request = { .type = REQUEST_ADD_FAULT,
				   .fault = rule->fault };
	struct message_fds give = MESSAGE_NO_FDS;
	struct reply reply;
	int err;

	if (rule->port && !resolve_port(target, rule->port, &request.fault))
		return false;
	give.fd[0] = pidfd;
	err = daemon_call(target->socket, &request, &give, &reply, NULL);
	if (err == -ENOSPC)
		return refuse(false,
			      "a fabric has %d fault rules at the most: remove "
			      "them with `softhca fault clear`",
			      FAULTS_MAX);
	return !target_report(target, err);
}

static void print_opcodes(uint32_t opcodes)
{
	const char *before = " opcode ";

	for (const struct word *word = opcode_words.words; word->name; word++) {
		if ((opcodes & word->value) != word->value)
			continue;
		printf("%s%s", before, word->name);
		before = ",";
		opcodes &= ~word->value;
	}
}

void rule_print(const struct fabric *fabric, const struct fault_rule *rule)
{
	struct fault fault = rule->fault;
	char port[PORT_NAME_SIZE];

	if (!fault_is_valid(&fault))
		return;
	printf("%s%s%s", word_name(&kind_words, fault.kind),
	       *fault.text ? " " : "", fault.text);
	if (fabric_port(fabric, fault.port))
		printf(" port %s", port_name(fabric, fault.port, port));
	if (fault.qpn != FAULT_ANY_QP)
		printf(" qp %#x", fault.qpn);
	if (fault.opcodes != kinds[fault.kind].opcodes)
		print_opcodes(fault.opcodes);
	if (fault.after)
		printf(" after %" PRIu64, fault.after);
	if (fault.count != FAULT_NO_LIMIT)
		printf(" count %" PRIu64, fault.count);
	printf(" probability %g seed %" PRIu64 " hits %" PRIu64 "\n",
	       (double)fault.probability / DROP_CERTAIN, fault.seed,
	       load_relaxed(&rule->hits));
}
