/*
 * How `run` and `up` start a daemon: it returns once the fabric listens.
 * With --topology, standard input is the memfd of a struct topology.
 */
#include "daemon/daemon.h"

#include <errno.h>
#include <unistd.h>

#include "base/log.h"
#include "cli/background.h"
#include "cli/blueprint.h"
#include "cli/command.h"

static int serve(const struct arguments *arguments)
{
	const struct blueprint blueprint = {
		.sm = arguments->option[OPTION_SM]
	};
	struct daemon_options options = {
		.builtin_sm = blueprint_has_builtin_sm(&blueprint)
	};
	int err = roce_options_read(arguments, &options.roce);

	if (err)
		return err;
	if (arguments->option[OPTION_TOPOLOGY]) {
		options.topology = topology_map(STDIN_FILENO);
		if (!options.topology)
			return EXIT_FAILURE;
	}
	err = daemon_start(arguments->operands[0], &options);
	if (err)
		return err == -EADDRINUSE ? EXIT_SUCCESS : EXIT_FAILURE;
	background_ready();
	daemon_serve();
	return EXIT_SUCCESS;
}

static int run_daemon(const struct arguments *arguments)
{
	const char *directory = arguments->operands[0];

	if (!directory || directory[0] != '/')
		return refuse(EXIT_USAGE, "a fabric's directory must be an "
					  "absolute path");
	return background_start(serve, arguments);
}

const struct command daemon_command = {
	.name = "daemon",
	.usage = "DIRECTORY",
	.options = TAKES(TOPOLOGY) | TAKES(SM) | ROCE_OPTIONS,
	.operands = OPERANDS_WORDS,
	.run = run_daemon,
};
