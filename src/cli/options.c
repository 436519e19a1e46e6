#include "cli/options.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/findings.h"
#include "base/log.h"
#include "fabric/client.h"

/* getopt_long() gives this plus the option's id, clear of any character. */
#define FIRST_CODE 256
/* The longest name and value of an option, together. */
#define HELP_WIDTH 16

static bool check_fabric(const char *name)
{
	return name_is_valid(name) ||
	       refuse(false, "'%s' is not a fabric name: " NAME_RULE, name);
}

static bool check_host(const char *pattern)
{
	char name[HOST_NAME_SIZE];

	return !host_name_expand(pattern, name);
}

static bool check_sm(const char *name)
{
	return !strcmp(name, "builtin") || !strcmp(name, "none") ||
	       refuse(false, "--sm must be builtin or none, not '%s'", name);
}

static bool check_kinds(const char *list)
{
	char choices[CHOICES_SIZE] = "";

	if (!(findings_parse_kinds(list) & 1U << FINDING_KIND_COUNT))
		return true;
	for (int kind = 0; kind < FINDING_KIND_COUNT; kind++)
		choices_add(choices, "", finding_names[kind]);
	return refuse(false, "--ignore cannot take '%s': choose from %s", list,
		      choices);
}

static const struct option_info {
	const char *name;
	/* What the help calls its value; NULL when it has none. */
	const char *value;
	const char *help;
	bool (*check)(const char *value);
} option_infos[OPTION_COUNT] = {
	[OPTION_FABRIC] = { "fabric", "NAME",
			    "the fabric (default: the current one, or "
			    "'default')",
			    check_fabric },
	[OPTION_PRIVATE] = { "private", NULL,
			     "use a new fabric that ends with the command" },
	[OPTION_TOPOLOGY] = { "topology", "FILE",
			      "a file, fat-tree:HOSTS or torus:XxYxZ" },
	[OPTION_ADAPTERS] = { "adapters", "N",
			      "adapters on each generated host (default: 1)" },
	[OPTION_SM] = { "sm", "WHICH",
			"the subnet manager: builtin (default) or none",
			check_sm },
	[OPTION_HOST] = { "host", "HOST",
			  "the simulated host; %r is the MPI or Slurm rank",
			  check_host },
	[OPTION_MPI] = { "mpi", NULL,
			 "give each MPI rank a host, and use the fabric" },
	[OPTION_UCX_MLX5] = { "ucx-mlx5", NULL,
			      "let UCX ring doorbells itself (slower)" },
	[OPTION_NO_DIRECT] = { "no-direct", NULL,
			       "give peers no direct access to memory" },
	[OPTION_NO_INLINE] = { "no-inline", NULL,
			       "drive the adapter from its own thread only" },
	[OPTION_FOREGROUND] = { "foreground", NULL,
				"serve in this process, not in a daemon" },
	[OPTION_ALL] = { "all", NULL, "show idle hosts and ports too" },
	[OPTION_JSON] = { "json", NULL, "print JSON" },
	[OPTION_PROBABILITY] = { "probability", "P",
				 "the share that is hit: above 0, up to 1" },
	[OPTION_SEED] = { "seed", "S",
			  "the seed that chooses them (default: 1)" },
	[OPTION_PORT] = { "port", "PORT", "the port, such as mlx5_1/1" },
	[OPTION_EXPLAIN] = { "explain", "FILE",
			     "say what becomes of each frame of a capture" },
	[OPTION_TIMED] = { "timed", NULL, "keep the capture's own timing" },
	[OPTION_LOOP] = { "loop", "N", "play it N times; 0 is for ever" },
	[OPTION_GROUP] = { "group", "N", "the register's counter group" },
	[OPTION_CLEAR] = { "clear", NULL, "clear the counters once read" },
	[OPTION_QUIET] = { "quiet", NULL, "do not explain failures" },
	[OPTION_LOG] = { "log", "FILE", "append explanations as JSON lines" },
	[OPTION_CHECK] = { "check", NULL, "find bugs that hardware hides" },
	[OPTION_IGNORE] = { "ignore", "KINDS",
			    "what --check is not to report, as in leak,memlock",
			    check_kinds },
	[OPTION_FAULT] = { "fault", "FAULT",
			   "as for `fault add`; may be repeated" },
	[OPTION_TIME_SCALE] = { "time-scale", "FACTOR",
				"multiply the retry timers by this" },
	[OPTION_CAPTURE] = { "capture", "FILE",
			     "write the fabric's packets to FILE" },
	[OPTION_WRITE] = { "write", "FILE",
			   "or -w: where to write; - is standard output" },
	[OPTION_QP] = { "qp", "N", "only this QP" },
	[OPTION_OPCODE] = { "opcode", "OP", "only this operation" },
	[OPTION_AFTER] = { "after", "N", "let the first N pass" },
	[OPTION_TIMES] = { "count", "N", "stop after N" },
	[OPTION_INTERVAL] = { "interval", "SECONDS",
			      "measure rates over this time" },
	[OPTION_FORMAT] = { "format", "FORMAT", "svg or dot" },
	[OPTION_ROUTE] = { "route", "FROM,TO", "highlight this route" },
	[OPTION_ROCE] = { "roce", "ADDRESS",
			  "speak RoCEv2 on this address or interface" },
	[OPTION_ALLOW] = { "allow", "CIDR",
			   "hear this subnet; may be repeated" },
	[OPTION_HELP] = { "help", NULL, "print this help" },
	[OPTION_VERSION] = { "version", NULL, "print the version" },
};

void choices_add(char list[CHOICES_SIZE], const char *prefix, const char *word)
{
	size_t length = strlen(list);

	snprintf(list + length, CHOICES_SIZE - length, "%s%s%s",
		 length ? ", " : "", prefix, word);
}

/* The id for what getopt_long() gives, or a negative number. */
static int id_of(int code, uint64_t taken)
{
	if (code == 'w' && (taken & TAKES(WRITE)))
		return OPTION_WRITE;
	if (code == 'h' && (taken & TAKES(HELP)))
		return OPTION_HELP;
	return code - FIRST_CODE;
}

static void report_bad_option(char **argv, const struct option *known,
			      uint64_t taken)
{
	char choices[CHOICES_SIZE] = "";
	char letter[] = { '-', (char)optopt, '\0' };
	int id = id_of(optopt, taken);

	if (id >= 0) {
		const struct option_info *info = &option_infos[id];

		log_line("--%s %s", info->name,
			 info->value ? "needs a value" : "takes no value");
		return;
	}
	for (; known->name; known++)
		choices_add(choices, "--", known->name);
	log_line("`%s` has no option '%s': choose from %s", argv[0],
		 optopt ? letter : argv[optind - 1], choices);
}

bool options_parse(int argc, char **argv, uint64_t taken, bool stop_at_operand,
		   struct arguments *arguments)
{
	struct option known[OPTION_COUNT + 1] = { 0 };
	char letters[sizeof("+hw:")];
	int count = 0, code;

	for (int id = 0; id < OPTION_COUNT; id++)
		if (taken & 1ULL << id)
			known[count++] = (struct option){
				.name = option_infos[id].name,
				.has_arg = option_infos[id].value != NULL,
				.val = FIRST_CODE + id,
			};
	*arguments = (struct arguments){ 0 };
	opterr = 0;
	snprintf(letters, sizeof(letters), "%s%s%s", stop_at_operand ? "+" : "",
		 taken & TAKES(HELP) ? "h" : "",
		 taken & TAKES(WRITE) ? "w:" : "");
	while ((code = getopt_long(argc, argv, letters, known, NULL)) != -1) {
		int id = id_of(code, taken);

		if (id < 0) {
			report_bad_option(argv, known, taken);
			return false;
		}
		if (option_infos[id].check && !option_infos[id].check(optarg))
			return false;
		arguments->option[id] = option_infos[id].value ? optarg : "";
		if (arguments->given_count == OPTIONS_MAX)
			return refuse(false, "give %d options at the most",
				      OPTIONS_MAX);
		arguments->given[arguments->given_count++] =
			(struct given_option){ id, arguments->option[id] };
	}
	arguments->operands = argv + optind;
	return true;
}

void options_print_help(uint64_t taken)
{
	for (int id = 0; id < OPTION_COUNT; id++) {
		const struct option_info *info = &option_infos[id];

		if (taken & 1ULL << id)
			printf("  --%s %-*s %s\n", info->name,
			       HELP_WIDTH - (int)strlen(info->name),
			       info->value ? info->value : "", info->help);
	}
}
