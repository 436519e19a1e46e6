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

static int serve_here(const struct target *target,
		      const struct blueprint *blueprint)
{
	const struct daemon_options options = {
		.topology = blueprint->topology,
		.builtin_sm = blueprint_has_builtin_sm(blueprint),
		.permanent = true,
		.roce = blueprint->roce,
	};
	int err;

	closefrom(STDERR_FILENO + 1);
	err = daemon_start(target->directory, &options);
	if (err == -EADDRINUSE)
		log_line(
			"fabric '%s' is already running: end it with "
			"`softhca down --fabric %s`, or leave out --foreground",
			target->name, target->name);
	if (err)
		return EXIT_FAILURE;
	announce(target);
	daemon_serve();
	return EXIT_SUCCESS;
}

static int up(const struct arguments *arguments)
{
	struct blueprint blueprint;
	struct target target;
	int status = blueprint_load(&blueprint, arguments);

	if (status)
		return status;
	if (target_choose(&target, arguments))
		return EXIT_FAILURE;
	if (arguments->option[OPTION_FOREGROUND])
		return serve_here(&target, &blueprint);
	if (target_start(&target, &blueprint, REQUEST_PERSIST, NULL))
		return EXIT_FAILURE;
	announce(&target);
	return EXIT_SUCCESS;
}

const struct command up_command = {
	.name = "up",
	.usage = "[OPTION]...",
	.summary = "Start a fabric that stays until `down`",
	.options = TAKES(FABRIC) | BLUEPRINT_OPTIONS | TAKES(FOREGROUND),
	.run = up,
};
