#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/log.h"
#include "cli/command.h"
#include "cli/target.h"
#include "daemon/daemon.h"

static void announce(const struct target *target)
{
	printf("fabric '%s' is up in %s\n", target->name, target->directory);
	fflush(stdout);
}

static int serve_here(const struct target *target)
{
	int err;

	closefrom(STDERR_FILENO + 1);
	err = daemon_start(target->directory, true);
	if (err == -EADDRINUSE)
		log_line("fabric '%s' is already running: end it with "
			 "`softhca down`, or leave out --foreground",
			 target->name);
	if (err)
		return EXIT_FAILURE;
	announce(target);
	daemon_serve();
	return EXIT_SUCCESS;
}

static int up(const struct arguments *arguments)
{
	struct target target;

	if (target_choose(&target, arguments))
		return EXIT_FAILURE;
	if (arguments->option[OPTION_FOREGROUND])
		return serve_here(&target);
	if (target_start(&target, REQUEST_PERSIST, NULL))
		return EXIT_FAILURE;
	announce(&target);
	return EXIT_SUCCESS;
}

const struct command up_command = {
	.name = "up",
	.usage = "[OPTION]...",
	.summary = "Start a fabric that stays until `down`",
	.options = TAKES(FABRIC) | TAKES(FOREGROUND),
	.run = up,
};
