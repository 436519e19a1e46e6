#include <stdio.h>

#include "base/log.h"
#include "cli/command.h"
#include "cli/ethernet/ethernet_port.h"
#include "cli/ethernet/explain.h"

static bool list(const struct tables *tables, bool as_json)
{
	json_t *description = tables_describe(tables);

	if (!description)
		return refuse(false, "memory has run out");
	if (as_json)
		print_json(description,
			   JSON_INDENT(2) | JSON_REAL_PRECISION(6));
	else
		print_tables(description);
	json_decref(description);
	return true;
}

static int run_flows(const struct arguments *arguments)
{
	const char *capture = arguments->option[OPTION_EXPLAIN];
	bool as_json = arguments->option[OPTION_JSON];
	const struct attachment *attachment;
	struct tables tables;
	struct target target;
	uint32_t port;

	if (arguments->option[OPTION_PORT] && !capture)
		return refuse(EXIT_USAGE, "--port goes with --explain");
	attachment = ethernet_attach(&target, arguments);
	if (!attachment)
		return EXIT_FAILURE;
	tables = (struct tables){ attachment->fabric, tables_map(&target) };
	if (!tables.steering)
		return EXIT_FAILURE;
	if (!capture)
		return list(&tables, as_json) ? EXIT_SUCCESS : EXIT_FAILURE;
	port = ethernet_port(attachment, arguments);
	if (port == FABRIC_NONE ||
	    !explain_capture(&tables, port, capture, as_json))
		return EXIT_FAILURE;
	return EXIT_SUCCESS;
}

const struct command flows_command = {
	.name = "flows",
	.usage = "[--json] [--explain FILE [--port PORT]]",
	.summary = "Show steering rules, RSS tables and dropped frames",
	.options = TAKES(FABRIC) | TAKES(JSON) | TAKES(EXPLAIN) | TAKES(PORT),
	.run = run_flows,
};
