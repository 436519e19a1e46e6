#include <stdio.h>

#include "cli/command.h"
#include "cli/environment.h"
#include "cli/middleware.h"

static void print_export(const char *name)
{
	const char *value = getenv(name);

	if (!value)
		return;
	printf("export %s='", name);
	for (; *value; value++)
		if (*value == '\'')
			fputs("'\\''", stdout);
		else
			putchar(*value);
	puts("'");
}

static int env(const struct arguments *arguments)
{
	struct fabric *fabric;
	struct target target;

	if (target_connect(&target, arguments) ||
	    environment_enter(&target, arguments) ||
	    target_attach(&target, NULL, &fabric))
		return EXIT_FAILURE;
	for (const char *const *name = environment_variables; *name; name++)
		print_export(*name);
	for (const struct middleware_setting *setting = middleware_settings;
	     setting->variable; setting++)
		if (middleware_applies(setting, arguments, fabric))
			print_export(setting->variable);
	return EXIT_SUCCESS;
}

const struct command env_command = {
	.name = "env",
	.usage = "[OPTION]...",
	.summary = "Print the exports that put a shell on a running fabric",
	.options = TAKES(FABRIC) | MIDDLEWARE_OPTIONS | TAKES(HOST) |
		   TAKES(NO_DIRECT) | TAKES(NO_INLINE) | TAKES(QUIET) |
		   TAKES(LOG),
	.run = env,
};
