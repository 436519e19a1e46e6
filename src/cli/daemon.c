/*
 * How `run` and `up` start a daemon: it returns once the fabric listens.
 * With --topology, standard input is the memfd of a struct topology.
 */
#include "daemon/daemon.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/log.h"
#include "cli/blueprint.h"
#include "cli/command.h"

/* Close all but the standard three, which are opened if they are closed. */
static int open_null_alone(void)
{
	int fd;

	closefrom(STDERR_FILENO + 1);
	do
		fd = open("/dev/null", O_RDWR);
	while (fd >= 0 && fd <= STDERR_FILENO);
	return fd;
}

static int serve(const struct arguments *arguments, int null, int ready)
{
	const struct blueprint blueprint = {
		.sm = arguments->option[OPTION_SM]
	};
	struct daemon_options options = {
		.builtin_sm = blueprint_has_builtin_sm(&blueprint)
	};
	int err;

	setsid();
	if (arguments->option[OPTION_TOPOLOGY]) {
		options.topology = topology_map(STDIN_FILENO);
		if (!options.topology)
			return EXIT_FAILURE;
	}
	err = daemon_start(arguments->operands[0], &options);
	if (err)
		return err == -EADDRINUSE ? EXIT_SUCCESS : EXIT_FAILURE;
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		dup2(null, fd);
	close(null);
	/* If the starter has gone, others may still want the fabric. */
	(void)!write(ready, "", 1);
	close(ready);
	daemon_serve();
	return EXIT_SUCCESS;
}

static int await_start(pid_t child, int ready)
{
	int status;
	char byte;

	if (read(ready, &byte, 1) == 1)
		return EXIT_SUCCESS;
	if (waitpid(child, &status, 0) < 0 || !WIFEXITED(status))
		return refuse(EXIT_FAILURE, "the daemon died as it started");
	return WEXITSTATUS(status);
}

static int run_daemon(const struct arguments *arguments)
{
	const char *directory = arguments->operands[0];
	int null, ready[2];
	pid_t child;

	if (!directory || directory[0] != '/')
		return refuse(EXIT_USAGE, "a fabric's directory must be an "
					  "absolute path");
	null = open_null_alone();
	child = null < 0 || pipe(ready) ? -1 : fork();
	if (child < 0)
		return refuse(EXIT_FAILURE, "cannot start the daemon: %m");
	if (child) {
		close(ready[1]);
		return await_start(child, ready[0]);
	}
	close(ready[0]);
	return serve(arguments, null, ready[1]);
}

const struct command daemon_command = {
	.name = "daemon",
	.usage = "DIRECTORY",
	.options = TAKES(TOPOLOGY) | TAKES(SM),
	.operands = OPERANDS_WORDS,
	.run = run_daemon,
};
