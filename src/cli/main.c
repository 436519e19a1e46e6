#include <stdio.h>
#include <string.h>

#include "base/log.h"
#include "base/util.h"
#include "cli/command.h"

static const struct command *const commands[] = {
	&run_command,	  &up_command,
	&down_command,	  &status_command,
	&top_command,	  &graph_command,
	&env_command,	  &link_command,
	&route_command,	  &topology_command,
	&counter_command, &reg_command,
	&sysfs_command,	  &fault_command,
	&capture_command, &flows_command,
	&replay_command,  &tap_command,
	&doctor_command,  &doctor_devices_command,
	&daemon_command,
};

static int print_version(void)
{
	puts("softhca " SOFTHCA_VERSION);
	return EXIT_SUCCESS;
}

static int print_overview(void)
{
	puts("usage: softhca COMMAND [OPTION]...\n\n"
	     "An mlx5-compatible RDMA adapter and its fabric, in user "
	     "space.\n");
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (commands[i]->summary)
			printf("  %-8s %s\n", commands[i]->name,
			       commands[i]->summary);
	puts("\nTry `softhca run -- ibv_devinfo`. "
	     "`softhca COMMAND --help` lists the options.");
	return EXIT_SUCCESS;
}

static int print_help(const struct command *command, uint64_t options)
{
	printf("usage: softhca %s %s\n\n", command->name, command->usage);
	if (command->summary)
		printf("%s.\n\n", command->summary);
	options_print_help(options);
	return EXIT_SUCCESS;
}

static int report_bad_command(const char *name)
{
	char choices[CHOICES_SIZE] = "";

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (commands[i]->summary)
			choices_add(choices, "", commands[i]->name);
	if (!name)
		return refuse(EXIT_USAGE, "give a command: %s, or --help",
			      choices);
	return refuse(EXIT_USAGE, "'%s' is not a command: choose from %s", name,
		      choices);
}

static int execute(const struct command *command, int argc, char **argv)
{
	uint64_t options = command->options | TAKES(HELP) | TAKES(VERSION);
	struct arguments arguments;

	if (!options_parse(argc, argv, options,
			   command->operands == OPERANDS_PROGRAM, &arguments))
		return EXIT_USAGE;
	if (arguments.option[OPTION_HELP])
		return print_help(command, options);
	if (arguments.option[OPTION_VERSION])
		return print_version();
	if (command->operands == OPERANDS_NONE && arguments.operands[0])
		return refuse(EXIT_USAGE, "'%s' is one word too many: %s %s",
			      arguments.operands[0], command->name,
			      command->usage);
	return command->run(&arguments);
}

static int dispatch(int argc, char **argv)
{
	if (argc < 1)
		return report_bad_command(NULL);
	if (!strcmp(argv[0], "--help") || !strcmp(argv[0], "-h") ||
	    !strcmp(argv[0], "help"))
		return print_overview();
	if (!strcmp(argv[0], "--version"))
		return print_version();
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (!strcmp(argv[0], commands[i]->name))
			return execute(commands[i], argc, argv);
	return report_bad_command(argv[0]);
}

int main(int argc, char **argv)
{
	int status;

	log_ignore_environment();
	status = dispatch(argc - 1, argv + 1);
	if (fflush(stdout) || ferror(stdout))
		return refuse(EXIT_FAILURE, "cannot write the output: %m");
	return status;
}
