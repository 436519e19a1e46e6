#include <errno.h>
#include <unistd.h>

#include "base/log.h"
#include "cli/checked_run.h"
#include "cli/command.h"
#include "cli/environment.h"
#include "cli/faults/run_options.h"
#include "cli/middleware.h"
#include "cli/program.h"
#include "cli/self.h"

/* As in the shell. */
#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127

/* The hold outlasts exec, and costs the program no descriptor. */
static int start_and_hold(struct target *target,
			  const struct blueprint *blueprint)
{
	struct message_fds give = MESSAGE_NO_FDS;
	int err;

	give.fd[0] = self_open_pidfd();
	if (give.fd[0] < 0)
		return give.fd[0];
	err = target_start(target, blueprint, REQUEST_HOLD, &give);
	message_fds_close(&give);
	return err;
}

static int run(const struct arguments *arguments)
{
	char **program = arguments->operands;
	struct blueprint blueprint;
	struct target target;
	int status;

	if (!program[0])
		return refuse(EXIT_USAGE, "`run` needs a command, as in "
					  "`softhca run -- ibv_devinfo`");
	if (arguments->option[OPTION_FABRIC] &&
	    arguments->option[OPTION_PRIVATE])
		return refuse(EXIT_USAGE,
			      "give --fabric or --private, but not both");
	if (arguments->option[OPTION_IGNORE] &&
	    !arguments->option[OPTION_CHECK])
		return refuse(EXIT_USAGE, "--ignore goes with --check");
	if (!run_faults_parse(arguments))
		return EXIT_USAGE;
	status = blueprint_load(&blueprint, arguments);
	if (status)
		return status;
	if (target_choose(&target, arguments) ||
	    start_and_hold(&target, &blueprint) ||
	    environment_enter(&target, arguments) ||
	    !run_faults_start(&target, arguments))
		return EXIT_FAILURE;
	close(target.socket);
	program_warn_if_unreachable(program[0]);
	if (arguments->option[OPTION_CHECK] &&
	    checked_run_start(target.directory,
			      arguments->option[OPTION_IGNORE]))
		return EXIT_FAILURE;
	execvp(program[0], program);
	return refuse(errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN,
		      "cannot run '%s': %m", program[0]);
}

const struct command run_command = {
	.name = "run",
	.usage = "[OPTION]... [--] COMMAND [ARGUMENT]...",
	.summary = "Run a program on a fabric, which starts if need be",
	.options = TAKES(FABRIC) | TAKES(PRIVATE) | BLUEPRINT_OPTIONS |
		   MIDDLEWARE_OPTIONS | FAULT_RUN_OPTIONS | TAKES(HOST) |
		   TAKES(NO_DIRECT) | TAKES(NO_INLINE) | TAKES(QUIET) |
		   TAKES(LOG) | TAKES(CHECK) | TAKES(IGNORE),
	.operands = OPERANDS_PROGRAM,
	.run = run,
};
