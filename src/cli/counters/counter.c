#include <inttypes.h>
#include <stdio.h>

#include "base/log.h"
#include "cli/command.h"
#include "cli/counters/view.h"
#include "cli/number.h"
#include "fabric/counters.h"

#define USAGE "get [--json] PORT [NAME] | set PORT NAME VALUE"

static bool find_counter(const char *name, enum counter *counter)
{
	/* perfquery's name for one lane's share. */
	*counter = COUNTER_RS_CORRECTED_SYMBOLS;
	if (!strcasecmp(name, "FECCorrectableSymbolCtr"))
		return true;
	for (*counter = 0; *counter < COUNTER_COUNT; ++*counter) {
		const struct counter_info *info = &counter_infos[*counter];

		if (!strcasecmp(name, info->name) ||
		    (info->perfquery_name &&
		     !strcasecmp(name, info->perfquery_name)))
			return true;
	}
	return refuse(false,
		      "'%s' is not a counter: use a name from sysfs, perfquery "
		      "or `softhca counter get PORT`",
		      name);
}

/*
 * With low-latency RS, perfquery shows RS blocks under the Fire code's names.
 */
static enum counter as_shown(const struct fabric *fabric, uint32_t port,
			     const char *name, enum counter counter)
{
	if (fabric_port(fabric, port)->link.fec_active != FEC_LOW_LATENCY ||
	    !strcasecmp(name, counter_infos[counter].name))
		return counter;
	if (counter == COUNTER_FIRE_CODE_CORRECTED_BLOCKS)
		return COUNTER_RS_CORRECTED_BLOCKS;
	if (counter == COUNTER_FIRE_CODE_UNCORRECTABLE_BLOCKS)
		return COUNTER_RS_UNCORRECTABLE_BLOCKS;
	return counter;
}

static json_t *read_all(const struct fabric *fabric, uint32_t port)
{
	static const enum counter_group order[] = { COUNTERS_PORT,
						    COUNTERS_MANAGEMENT,
						    COUNTERS_HARDWARE };
	json_t *values = json_object();

	for (size_t i = 0; i < ARRAY_SIZE(order); i++)
		for (enum counter counter = 0; counter < COUNTER_COUNT;
		     counter++)
			if (counter_infos[counter].group == order[i])
				set_integer(
					values, counter_infos[counter].name,
					counter_read(fabric, port, counter));
	return values;
}

static int get(const struct arguments *arguments, const char *port_text,
	       const char *name)
{
	struct fabric *fabric;
	enum counter counter;
	json_t *values;
	uint32_t port;

	if (name && !find_counter(name, &counter))
		return EXIT_USAGE;
	port = view_open_port(arguments, port_text, &fabric);
	if (port == FABRIC_NONE)
		return EXIT_FAILURE;
	if (!name)
		return view_print(read_all(fabric, port), arguments);
	counter = as_shown(fabric, port, name, counter);
	if (!arguments->option[OPTION_JSON]) {
		printf("%" PRIu64 "\n", counter_read(fabric, port, counter));
		return EXIT_SUCCESS;
	}
	values = json_object();
	set_integer(values, name, counter_read(fabric, port, counter));
	return view_print(values, arguments);
}

static int set(const struct arguments *arguments, const char *port_text,
	       const char *name, const char *value_text)
{
	struct fabric *fabric;
	enum counter counter;
	uint64_t value;
	uint32_t port;

	if (arguments->option[OPTION_JSON])
		return refuse(EXIT_USAGE, "--json goes with `counter get`");
	if (!find_counter(name, &counter))
		return EXIT_USAGE;
	if (!parse_whole(value_text, 0, COUNTER_SET_MAX, &value))
		return refuse(EXIT_USAGE,
			      "a counter's value is a whole number from 0 to "
			      "2^63 - 1, not '%s'",
			      value_text);
	port = view_open_port(arguments, port_text, &fabric);
	if (port == FABRIC_NONE)
		return EXIT_FAILURE;
	counter_set(fabric, port, as_shown(fabric, port, name, counter), value);
	return EXIT_SUCCESS;
}

static int run(const struct arguments *arguments)
{
	char **words = arguments->operands;
	size_t count = 0;

	while (words[count])
		count++;
	if ((count == 2 || count == 3) && !strcmp(words[0], "get"))
		return get(arguments, words[1], words[2]);
	if (count == 4 && !strcmp(words[0], "set"))
		return set(arguments, words[1], words[2], words[3]);
	return refuse(EXIT_USAGE, "usage: softhca counter " USAGE);
}

const struct command counter_command = {
	.name = "counter",
	.usage = USAGE,
	.summary = "Read or set a port's counters",
	.options = TAKES(FABRIC) | TAKES(JSON),
	.operands = OPERANDS_WORDS,
	.run = run,
};
