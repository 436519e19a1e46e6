#include <stdio.h>

#include "base/log.h"
#include "cli/command.h"
#include "cli/counters/view.h"
#include "cli/number.h"
#include "mgmt/performance/ppcnt.h"

#define USAGE "PPCNT PORT --group N [--json] [--clear]"
#define NAME_SIZE 64

static const struct ppcnt_group *find_group(const char *text)
{
	char choices[CHOICES_SIZE] = "", choice[NAME_SIZE];
	const struct ppcnt_group *group;
	uint64_t id;

	if (text && parse_whole(text, 0, UINT8_MAX, &id) && ppcnt_group(id))
		return ppcnt_group(id);
	for (group = ppcnt_groups; group->name; group++) {
		snprintf(choice, sizeof(choice), "%#x (%s)", group->id,
			 group->name);
		choices_add(choices, "", choice);
	}
	if (!text)
		return refuse(NULL, "PPCNT needs --group: choose from %s",
			      choices);
	return refuse(NULL, "PPCNT has no group '%s': choose from %s", text,
		      choices);
}

static json_t *decode(const struct counter_field *layout,
		      const uint8_t *counter_set)
{
	json_t *values = json_object();
	char name[NAME_SIZE];

	for (const struct counter_field *field = layout; field->range.bits;
	     field++) {
		for (unsigned int lane = 0; lane < field_repeats(field);
		     lane++) {
			snprintf(name, sizeof(name), "%s_lane%u", field->name,
				 lane);
			set_integer(values, field->lanes ? name : field->name,
				    bit_range_get(counter_set,
						  field_range(field, lane)));
		}
	}
	return values;
}

static int run(const struct arguments *arguments)
{
	uint8_t counter_set[PPCNT_SIZE - PPCNT_HEADER_SIZE] = { 0 };
	char **words = arguments->operands;
	const struct ppcnt_group *group;
	struct fabric *fabric;
	uint32_t port;

	if (!words[0] || !words[1] || words[2])
		return refuse(EXIT_USAGE, "usage: softhca reg " USAGE);
	if (strcasecmp(words[0], "PPCNT") != 0)
		return refuse(EXIT_USAGE,
			      "'%s' is not a register here: choose PPCNT",
			      words[0]);
	group = find_group(arguments->option[OPTION_GROUP]);
	if (!group)
		return EXIT_USAGE;
	port = view_open_port(arguments, words[1], &fabric);
	if (port == FABRIC_NONE)
		return EXIT_FAILURE;
	ppcnt_read(group, &(struct node_ports){ fabric, port, 1 },
		   arguments->option[OPTION_CLEAR], counter_set);
	return view_print(decode(group->layout, counter_set), arguments);
}

const struct command reg_command = {
	.name = "reg",
	.usage = USAGE,
	.summary = "Read a port's PPCNT register",
	.options = TAKES(FABRIC) | TAKES(GROUP) | TAKES(JSON) | TAKES(CLEAR),
	.operands = OPERANDS_WORDS,
	.run = run,
};
