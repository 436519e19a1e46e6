#include "base/log.h"
#include "cli/command.h"
#include "cli/faults/rule.h"

static int add(const struct arguments *arguments)
{
	struct target target;
	struct parsed_rule rule;

	if (!rule_parse(arguments->operands + 1, arguments, false, &rule))
		return EXIT_USAGE;
	if (target_connect(&target, arguments) || !rule_add(&target, &rule, -1))
		return EXIT_FAILURE;
	return EXIT_SUCCESS;
}

static int list(const struct arguments *arguments)
{
	struct fabric *fabric;
	struct target target;

	if (target_connect(&target, arguments) ||
	    target_attach(&target, NULL, &fabric))
		return EXIT_FAILURE;
	for_each_bit(i, load_acquire(&fabric->faults.used))
		rule_print(fabric, &fabric->faults.rules[i]);
	return EXIT_SUCCESS;
}

static int clear(const struct arguments *arguments)
{
	struct request request = { .type = REQUEST_CLEAR_FAULTS };
	struct target target;

	if (target_connect(&target, arguments) ||
	    target_call(&target, &request))
		return EXIT_FAILURE;
	return EXIT_SUCCESS;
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
	if (action->describes_fault)
		return action->run(arguments);
	if (arguments->operands[1])
		return refuse(EXIT_USAGE, "'%s' is one word too many",
			      arguments->operands[1]);
	for_each_bit(id, RULE_OPTIONS)
		if (arguments->option[id])
			return refuse(EXIT_USAGE,
				      "options other than --fabric go with "
				      "`fault add`");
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
	.usage = "add FAULT [OPTION]... | list | clear\n"
		 "FAULT: drop | corrupt | duplicate | reorder [N] | delay TIME "
		 "| rate RATE |\n"
		 "       completion STATUS | event EVENT | fatal | verb VERB "
		 "[ERRNO]",
	.summary = "Make packets, requests, verbs or devices fail",
	.options = TAKES(FABRIC) | RULE_OPTIONS,
	.operands = OPERANDS_WORDS,
	.run = fault,
};
