#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "cli/command.h"
#include "cli/json.h"
#include "cli/link_settings.h"
#include "cli/port_name.h"
#include "cli/target.h"
#include "daemon/operator.h"
#include "fabric/port.h"

/* Rerouting the largest torus on a busy machine takes several. */
#define REROUTE_SECONDS 60
/* How long a stock SM is given to make a link ACTIVE. */
#define SM_WAIT_SECONDS 10
#define SM_POLL_MICROSECONDS 2000

static const char *const action_names[] = {
	[OPERATION_UP] = "up",	       [OPERATION_DOWN] = "down",
	[OPERATION_RESET] = "reset",   [OPERATION_PLUG] = "plug",
	[OPERATION_UNPLUG] = "unplug", [OPERATION_SET] = "set",
};

/* `words` starts with the action. The peer's name is left for later. */
static bool parse_action(char **words, struct operation_request *operation)
{
	char choices[CHOICES_SIZE] = "";

	for (uint32_t i = 0; i < ARRAY_SIZE(action_names); i++) {
		const char *extra = words[1];

		choices_add(choices, "", action_names[i]);
		if (strcmp(words[0], action_names[i]) != 0)
			continue;
		operation->type = i;
		if (i == OPERATION_SET)
			return link_settings_parse(words + 1,
						   &operation->settings);
		if (extra && i == OPERATION_PLUG)
			extra = words[2];
		return !extra ||
		       refuse(false, "'%s' is one word too many", extra);
	}
	return refuse(false, "`link` has no action '%s': choose from %s",
		      words[0], choices);
}

static json_t *describe(const struct fabric *fabric, uint32_t index)
{
	const struct port *port = fabric_port(fabric, index);
	char name[PORT_NAME_SIZE], peer[PORT_NAME_SIZE];

	return json_pack(
		"{ss ss? ss ss si ss ss sf sf si si si so}", "port",
		port_name(fabric, index, name), "peer",
		port->peer == FABRIC_NONE ? NULL
					  : port_name(fabric, port->peer, peer),
		"state", port_state_name(port), "physical_state",
		port_physical_state_name(port), "lanes", port->lanes, "speed",
		port_speed(port)->name, "fec",
		fec_names[port->link.fec_active % FEC_MODE_COUNT], "ber",
		port->link.bit_error_rate, "mad_loss",
		(double)port->deaf_probability / DROP_CERTAIN, "mad_attribute",
		port->deaf_attribute, "lid", port->lid, "lmc", port->lmc,
		"guid", json_sprintf("0x%016" PRIx64, port->guid));
}

static void print_link(const struct fabric *fabric, uint32_t index)
{
	const struct port *port = fabric_port(fabric, index);
	char name[PORT_NAME_SIZE];

	printf("%s  %s %s", port_name(fabric, index, name),
	       port_state_name(port), port_physical_state_name(port));
	if (port->physical_state == PORT_LINK_UP && port->number)
		printf("  width=%ux speed=%s fec=%s", port->lanes,
		       port_speed(port)->name,
		       fec_names[port->link.fec_active % FEC_MODE_COUNT]);
	if (port->link.bit_error_rate > 0)
		printf(" ber=%g", port->link.bit_error_rate);
	if (port->deaf_probability)
		printf(" mad-loss=%g",
		       (double)port->deaf_probability / DROP_CERTAIN);
	if (port->deaf_probability && port->deaf_attribute)
		printf(" mad-attribute=%#x", port->deaf_attribute);
	if (port->lid)
		printf(" lid=%u", port->lid);
	if (port->peer != FABRIC_NONE)
		printf("  to %s", port_name(fabric, port->peer, name));
	putchar('\n');
}

static int show(const struct fabric *fabric, struct port_span span, bool json)
{
	json_t *links = json_array();

	for (uint32_t i = span.first; i < span.first + span.count; i++)
		if (json)
			json_array_append_new(links, describe(fabric, i));
		else
			print_link(fabric, i);
	if (json)
		print_json(span.whole_node ? links : json_array_get(links, 0),
			   JSON_INDENT(2) | JSON_REAL_PRECISION(9));
	json_decref(links);
	return EXIT_SUCCESS;
}

static bool has_stock_sm(const struct fabric *fabric)
{
	const struct port_management *port;

	for (uint32_t i = 0; (port = fabric_port_management(fabric, i)); i++)
		if (port->has_sm)
			return true;
	return false;
}

static bool awaits_sm(const struct port *port)
{
	uint8_t state = port ? load_acquire(&port->state) : PORT_DOWN;

	return state == PORT_INIT || state == PORT_ARMED;
}

/* The built-in SM is done when the daemon replies. A stock one is not. */
static void await_stock_sm(const struct fabric *fabric, struct port_span span)
{
	uint64_t deadline = clock_now() + SM_WAIT_SECONDS * SECOND;

	if (fabric->sm_node != FABRIC_NONE || !has_stock_sm(fabric))
		return;
	for (uint32_t i = span.first; i < span.first + span.count; i++) {
		const struct port *port = fabric_port(fabric, i);
		const struct port *peer = fabric_port(fabric, port->peer);

		while (peer && (awaits_sm(port) || awaits_sm(peer))) {
			if (clock_now() > deadline) {
				log_line("the link is up, but no SM has made "
					 "it ACTIVE in %d seconds",
					 SM_WAIT_SECONDS);
				return;
			}
			usleep(SM_POLL_MICROSECONDS);
		}
	}
}

static int link_main(const struct arguments *arguments)
{
	struct request request = { .type = REQUEST_OPERATE,
				   .operation.peer = FABRIC_NONE };
	struct operation_request *operation = &request.operation;
	char **words = arguments->operands;
	const char *objection;
	struct fabric *fabric;
	struct target target;
	struct port_span span;
	uint32_t host;

	if (!words[0])
		return refuse(EXIT_USAGE, "`link` needs a port, as in "
					  "`softhca link mlx5_0/1 down`");
	if (words[1] && !parse_action(words + 1, operation))
		return EXIT_USAGE;
	if (target_connect(&target, arguments) ||
	    target_attach_current(&target, &fabric, &host) ||
	    !port_span_resolve(fabric, host, words[0], &span))
		return EXIT_FAILURE;
	if (!words[1])
		return show(fabric, span, arguments->option[OPTION_JSON]);
	operation->port = span.first;
	operation->whole_node = span.whole_node;
	if (operation->type == OPERATION_PLUG && words[2]) {
		operation->peer = port_name_resolve(fabric, host, words[2]);
		if (operation->peer == FABRIC_NONE)
			return EXIT_FAILURE;
	}
	objection = operator_objection(fabric, operation);
	if (objection)
		return refuse(EXIT_FAILURE, "%s: %s", words[0], objection);
	target_allow_seconds(&target, REROUTE_SECONDS);
	if (target_call(&target, &request))
		return EXIT_FAILURE;
	await_stock_sm(fabric, span);
	return EXIT_SUCCESS;
}

const struct command link_command = {
	.name = "link",
	.usage = "PORT|NODE [up | down | reset | unplug | plug [PORT] | "
		 "set KEY=VALUE...]\n\n"
		 "keys: speed=SDR..NDR width=1x..12x "
		 "fec=none|firecode|rs|ll-rs|auto ber=RATE\n"
		 "      mad-loss=SHARE mad-attribute=ID lid=N lmc=N guid=GUID",
	.summary = "Show or change a port's link, or all of a node's",
	.options = TAKES(FABRIC) | TAKES(JSON),
	.operands = OPERANDS_WORDS,
	.run = link_main,
};
