/* A subcommand is one file, one of these, and one row in main.c. */
#pragma once

#include <stdlib.h>

#include "cli/options.h"

#define EXIT_USAGE 2

enum operands {
	OPERANDS_NONE,
	/* Words, which options may follow. */
	OPERANDS_WORDS,
	/* A program and its own arguments. */
	OPERANDS_PROGRAM,
};

struct command {
	const char *name;
	/* What follows the name in the usage line. */
	const char *usage;
	/* NULL keeps the command out of lists. */
	const char *summary;
	/* TAKES() bits. */
	uint64_t options;
	enum operands operands;
	/* Returns the exit status. */
	int (*run)(const struct arguments *arguments);
};

extern const struct command capture_command;
extern const struct command counter_command;
extern const struct command daemon_command;
extern const struct command doctor_command;
extern const struct command doctor_devices_command;
extern const struct command down_command;
extern const struct command env_command;
extern const struct command fault_command;
extern const struct command flows_command;
extern const struct command graph_command;
extern const struct command link_command;
extern const struct command reg_command;
extern const struct command replay_command;
extern const struct command route_command;
extern const struct command run_command;
extern const struct command status_command;
extern const struct command sysfs_command;
extern const struct command tap_command;
extern const struct command top_command;
extern const struct command topology_command;
extern const struct command up_command;
