/* The options of all subcommands, each of which takes some. */
#pragma once

#include <stdbool.h>

enum option_id {
	OPTION_FABRIC,
	OPTION_PRIVATE,
	OPTION_TOPOLOGY,
	OPTION_ADAPTERS,
	OPTION_SM,
	OPTION_HOST,
	OPTION_NO_DIRECT,
	OPTION_NO_INLINE,
	OPTION_FOREGROUND,
	OPTION_ALL,
	OPTION_JSON,
	OPTION_PROBABILITY,
	OPTION_SEED,
	OPTION_PORT,
	OPTION_EXPLAIN,
	OPTION_TIMED,
	OPTION_LOOP,
	OPTION_GROUP,
	OPTION_CLEAR,
	OPTION_HELP,
	OPTION_VERSION,
	OPTION_COUNT,
};

#define TAKES(name) (1U << OPTION_##name)

struct arguments {
	/* NULL when not given; "" for a given option that has no value. */
	const char *option[OPTION_COUNT];
	/* What is left, ending in NULL. */
	char **operands;
};

/*
 * Parse what follows argv[0], the subcommand's name. With `stop_at_operand`,
 * all from the first operand on is left alone. Returns false after a line that
 * says what is wrong.
 */
bool options_parse(int argc, char **argv, unsigned int taken,
		   bool stop_at_operand, struct arguments *arguments);

void options_print_help(unsigned int taken);

/* For lists in messages: add `prefix` and `word` to the string in `list`. */
#define CHOICES_SIZE 256
void choices_add(char list[CHOICES_SIZE], const char *prefix, const char *word);
