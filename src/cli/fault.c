#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/log.h"
#include "cli/command.h"
#include "cli/target.h"

#define DEFAULT_SEED 1

static bool parse_probability(const char *text, uint64_t *probability)
{
	double share;
	char *end;

	if (!text)
		return refuse(false, "`fault add drop` needs --probability");
	share = strtod(text, &end);
	if (*end || !(share > 0 && share <= 1))
		return refuse(false,
			      "--probability must be above 0 and at most 1, "
			      "not '%s'",
			      text);
	*probability = MAX((uint64_t)(share * DROP_CERTAIN + 0.5), 1);
	return true;
}

static bool parse_seed(const char *text, uint64_t *seed)
{
	char *end;

	*seed = DEFAULT_SEED;
	if (!text)
		return true;
	errno = 0;
	*seed = strtoull(text, &end, 10);
	if (!isdigit((unsigned char)*text) || *end || errno)
		return refuse(false,
			      "--seed must be a whole number from 0 to "
			      "2^64 - 1, not '%s'",
			      text);
	return true;
}

static int set_drop(const struct arguments *arguments, struct drop_fault drop)
{
	struct request request = { .type = REQUEST_SET_DROP, .drop = drop };
	struct target target;

	if (target_connect(&target, arguments) ||
	    target_call(&target, &request))
		return EXIT_FAILURE;
	return EXIT_SUCCESS;
}

static int add(const struct arguments *arguments)
{
	const char *kind = arguments->operands[1];
	struct drop_fault drop = { 0 };

	if (!kind)
		return refuse(EXIT_USAGE, "`fault add` needs a kind: drop");
	if (strcmp(kind, "drop") != 0)
		return refuse(EXIT_USAGE,
			      "'%s' is not a kind of fault: choose drop", kind);
	if (!parse_probability(arguments->option[OPTION_PROBABILITY],
			       &drop.probability) ||
	    !parse_seed(arguments->option[OPTION_SEED], &drop.seed))
		return EXIT_USAGE;
	return set_drop(arguments, drop);
}

static int list(const struct arguments *arguments)
{
	struct fabric *fabric;
	struct target target;
	uint64_t probability;

	if (target_connect(&target, arguments) ||
	    target_attach(&target, NULL, &fabric))
		return EXIT_FAILURE;
	probability = load_acquire(&fabric->drop.probability);
	if (probability)
		printf("drop probability %g seed %" PRIu64 " hits %" PRIu64
		       "\n",
		       (double)probability / DROP_CERTAIN,
		       load_relaxed(&fabric->drop.seed),
		       load_relaxed(&fabric->drop.hits));
	return EXIT_SUCCESS;
}

static int clear(const struct arguments *arguments)
{
	return set_drop(arguments, (struct drop_fault){ 0 });
}

static const struct action {
	const char *name;
	/* Whether a fault's kind and options go with it. */
	bool describes_fault;
	int (*run)(const struct arguments *arguments);
} actions[] = {
	{ "add", true, add },
	{ "list", false, list },
	{ "clear", false, clear },
};

static int perform(const struct action *action,
		   const struct arguments *arguments)
{
	const char *extra = arguments->operands[1];

	if (extra && action->describes_fault)
		extra = arguments->operands[2];
	if (extra)
		return refuse(EXIT_USAGE, "'%s' is one word too many", extra);
	if (!action->describes_fault &&
	    (arguments->option[OPTION_PROBABILITY] ||
	     arguments->option[OPTION_SEED]))
		return refuse(EXIT_USAGE,
			      "--probability and --seed go with `fault add`");
	return action->run(arguments);
}

static int fault(const struct arguments *arguments)
{
	const char *name = arguments->operands[0];
	char choices[CHOICES_SIZE] = "";

	for (size_t i = 0; i < ARRAY_SIZE(actions); i++) {
		if (name && !strcmp(name, actions[i].name))
			return perform(&actions[i], arguments);
		choices_add(choices, "", actions[i].name);
	}
	if (!name)
		return refuse(EXIT_USAGE, "`fault` needs one of %s", choices);
	return refuse(EXIT_USAGE, "`fault` has no action '%s': choose from %s",
		      name, choices);
}

const struct command fault_command = {
	.name = "fault",
	.usage = "add drop --probability P [--seed S] | list | clear",
	.summary = "Make a running fabric lose packets",
	.options = TAKES(FABRIC) | TAKES(PROBABILITY) | TAKES(SEED),
	.operands = OPERANDS_WORDS,
	.run = fault,
};
