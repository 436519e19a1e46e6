#include "fabric/route.h"

#include <stdio.h>

#include "base/log.h"
#include "cli/command.h"
#include "cli/counters/view.h"
#include "cli/port_name.h"
#include "cli/target.h"
#include "mgmt/subnet.h"

/* A PORT, or a LID, which is then put in `lid`. */
static uint32_t resolve_end(const struct fabric *fabric, uint32_t host,
			    const char *text, uint16_t *lid)
{
	const struct port *port;
	uint64_t number;

	if (!view_parse_number(text, UINT16_MAX, &number))
		return port_name_resolve(fabric, host, text);
	*lid = number;
	for (uint32_t i = 0; (port = fabric_port(fabric, i)); i++)
		if (port->lid && number >= port->lid &&
		    number < port_lid_end(port))
			return i;
	return refuse(FABRIC_NONE, "no port has the LID %s", text);
}

static bool is_adapter_port(const struct fabric *fabric, uint32_t port,
			    const char *text)
{
	if (port == FABRIC_NONE)
		return false;
	return fabric_node(fabric, fabric_port(fabric, port)->node)->type !=
		       NODE_SWITCH ||
	       refuse(false,
		      "%s is on a switch, and data goes between adapters: "
		      "use ibtracert",
		      text);
}

static void print_end(const struct fabric *fabric, uint32_t index)
{
	const struct port *port = fabric_port(fabric, index);
	const struct node *node = port ? fabric_node(fabric, port->node) : NULL;
	char name[PORT_NAME_SIZE], description[NODE_DESCRIPTION_SIZE];

	fputs(port_name(fabric, index, name), stdout);
	if (node && node->type == NODE_SWITCH)
		printf(" \"%s\"", node_description(node, description));
}

static int print_route(const struct fabric *fabric, uint32_t from, uint32_t to,
		       uint16_t lid)
{
	struct address address =
		route_address_of(fabric, fabric_port(fabric, to));
	struct route route;

	if (lid)
		address.lid = lid;
	route_walk(fabric, from, &address, &route);
	for (uint32_t i = 0; i < route.cable_count; i++) {
		print_end(fabric, route.egress[i]);
		fputs(" -> ", stdout);
		print_end(fabric, fabric_port(fabric, route.egress[i])->peer);
		putchar('\n');
	}
	fflush(stdout);
	if (route.dest == to)
		return EXIT_SUCCESS;
	return refuse(EXIT_FAILURE,
		      "there is no route: packets are lost after %u cables",
		      route.cable_count);
}

static int route_main(const struct arguments *arguments)
{
	char **words = arguments->operands;
	uint16_t from_lid = 0, to_lid = 0;
	uint32_t host, from, to;
	struct fabric *fabric;
	struct target target;

	if (!words[0] || !words[1] || words[2])
		return refuse(EXIT_USAGE, "`route` needs two ports or LIDs");
	if (target_connect(&target, arguments) ||
	    target_attach_current(&target, &fabric, &host))
		return EXIT_FAILURE;
	from = resolve_end(fabric, host, words[0], &from_lid);
	if (!is_adapter_port(fabric, from, words[0]))
		return EXIT_FAILURE;
	to = resolve_end(fabric, host, words[1], &to_lid);
	if (!is_adapter_port(fabric, to, words[1]))
		return EXIT_FAILURE;
	return print_route(fabric, from, to, to_lid);
}

const struct command route_command = {
	.name = "route",
	.usage = "PORT|LID PORT|LID",
	.summary = "Show the cables that data takes between two adapters",
	.options = TAKES(FABRIC),
	.operands = OPERANDS_WORDS,
	.run = route_main,
};
