/* The options of all subcommands, each of which takes some. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum option_id {
	OPTION_FABRIC,
	OPTION_PRIVATE,
	OPTION_TOPOLOGY,
	OPTION_ADAPTERS,
	OPTION_SM,
	OPTION_HOST,
	OPTION_MPI,
	OPTION_UCX_MLX5,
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
	OPTION_QUIET,
	OPTION_LOG,
	OPTION_CHECK,
	OPTION_IGNORE,
	OPTION_FAULT,
	OPTION_TIME_SCALE,
	OPTION_CAPTURE,
	OPTION_WRITE,
	OPTION_QP,
	OPTION_OPCODE,
	OPTION_AFTER,
	OPTION_TIMES,
	OPTION_INTERVAL,
	OPTION_FORMAT,
	OPTION_ROUTE,
	OPTION_ROCE,
	OPTION_ALLOW,
	OPTION_HELP,
	OPTION_VERSION,
	OPTION_COUNT,
};

#define TAKES(name) (1ULL << OPTION_##name)
#define OPTIONS_MAX 128

struct arguments {
	/* NULL when not given; "" for a given option that has no value. */
	const char *option[OPTION_COUNT];
	/* Every option in the order given, for those that may be repeated. */
	struct given_option {
		enum option_id id;
		const char *value;
	} given[OPTIONS_MAX];
	unsigned int given_count;
	/* What is left, ending in NULL. */
	char **operands;
};

/*
 * Parse what follows argv[0], the subcommand's name. With `stop_at_operand`,
 * all from the first operand on is left alone. Returns false after a line that
 * says what is wrong.
 */
bool options_parse(int argc, char **argv, uint64_t taken, bool stop_at_operand,
		   struct arguments *arguments);

void options_print_help(uint64_t taken);

/* For lists in messages: add `prefix` and `word` to the string in `list`. */
#define CHOICES_SIZE 512
void choices_add(char list[CHOICES_SIZE], const char *prefix, const char *word);
