#include <signal.h>

#include "base/log.h"
#include "cli/capture/recorder.h"
#include "cli/command.h"
#include "cli/number.h"
#include "cli/port_name.h"

static struct recorder recorder;

static void stop(int number)
{
	recorder_stop(&recorder);
}

/* A second signal ends a capture whose output is blocked. */
static void stop_on_signals(void)
{
	struct sigaction action = { .sa_handler = stop,
				    .sa_flags = SA_RESETHAND };

	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	sigaction(SIGHUP, &action, NULL);
	signal(SIGPIPE, SIG_IGN);
}

static bool choose_port(struct target *target, const char *name)
{
	struct fabric *fabric;
	uint32_t host;

	recorder.port = FABRIC_NONE;
	if (!name)
		return true;
	if (!target_attach_current(target, &fabric, &host))
		recorder.port = port_name_resolve(fabric, host, name);
	return recorder.port != FABRIC_NONE;
}

static int capture(const struct arguments *arguments)
{
	const char *limit = arguments->option[OPTION_TIMES];
	const char *port = arguments->option[OPTION_PORT];
	struct target target;

	recorder.path = arguments->option[OPTION_WRITE];
	recorder.packet_limit = UINT64_MAX;
	if (!recorder.path)
		return refuse(EXIT_USAGE, "`capture` needs -w FILE, or -w - "
					  "for standard output");
	if (limit && !parse_whole(limit, 1, UINT64_MAX, &recorder.packet_limit))
		return refuse(
			EXIT_USAGE,
			"--count must be a whole number above 0, not '%s'",
			limit);
	if (target_connect(&target, arguments) || !choose_port(&target, port) ||
	    !recorder_start(&recorder, &target))
		return EXIT_FAILURE;
	stop_on_signals();
	log_line("capturing on %s of fabric '%s'", port ?: "all ports",
		 target.name);
	if (!recorder_run(&recorder))
		return EXIT_FAILURE;
	recorder_report(&recorder);
	return EXIT_SUCCESS;
}

const struct command capture_command = {
	.name = "capture",
	.usage = "-w FILE [OPTION]...",
	.summary = "Write a fabric's packets to a file for Wireshark",
	.options = TAKES(FABRIC) | TAKES(WRITE) | TAKES(PORT) | TAKES(TIMES),
	.operands = OPERANDS_NONE,
	.run = capture,
};
