#include <stdio.h>

#include "base/log.h"
#include "cli/command.h"
#include "cli/port_name.h"
#include "cli/route_ends.h"
#include "cli/target.h"

static void print_end(const struct fabric *fabric, uint32_t index)
{
	const struct node *node = fabric_port_node(fabric, index);
	char name[PORT_NAME_SIZE], description[NODE_DESCRIPTION_SIZE];

	fputs(port_name(fabric, index, name), stdout);
	if (node && node->type == NODE_SWITCH)
		printf(" \"%s\"", node_description(node, description));
}

static void print_route(const struct fabric *fabric, const struct route *route)
{
	for (uint32_t i = 0; i < route->cable_count; i++) {
		print_end(fabric, route->egress[i]);
		fputs(" -> ", stdout);
		print_end(fabric, fabric_port(fabric, route->egress[i])->peer);
		putchar('\n');
	}
	fflush(stdout);
}

static int route_main(const struct arguments *arguments)
{
	char **words = arguments->operands;
	struct named_route named;
	struct fabric *fabric;
	struct target target;
	uint32_t host;

	if (!words[0] || !words[1] || words[2])
		return refuse(EXIT_USAGE, "`route` needs two ports or LIDs");
	if (target_connect(&target, arguments) ||
	    target_attach_current(&target, &fabric, &host) ||
	    !route_between(fabric, host, words[0], words[1], &named))
		return EXIT_FAILURE;
	print_route(fabric, &named.route);
	return route_arrives(fabric, &named) ? EXIT_SUCCESS : EXIT_FAILURE;
}

const struct command route_command = {
	.name = "route",
	.usage = "PORT|LID PORT|LID",
	.summary = "Show the cables that data takes between two adapters",
	.options = TAKES(FABRIC),
	.operands = OPERANDS_WORDS,
	.run = route_main,
};
