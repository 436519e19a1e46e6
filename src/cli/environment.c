#include "cli/environment.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/log.h"
#include "cli/middleware.h"
#include "cli/self.h"

#define ENV_PRELOAD "LD_PRELOAD"
/* The loader splits at these, and has no way to quote them. */
#define PRELOAD_SEPARATORS ": "

const char *const environment_variables[] = {
	ENV_PRELOAD,   ENV_FABRIC_DIRECTORY,
	ENV_HOST,      ENV_NO_DIRECT,
	ENV_NO_INLINE, ENV_QUIET,
	ENV_LOG,       NULL,
};

/* These refuse to start unless they are loaded first. */
static bool is_sanitizer(const char *path)
{
	static const char *const prefixes[] = {
		"libasan.", "libhwasan.", "liblsan.",
		"libtsan.", "libubsan.",  "libclang_rt.",
	};

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (starts_with(basename(path), prefixes[i]))
			return true;
	return false;
}

/* Write `old`, which is cut up, with `library` in place of any copy of it. */
static void write_preload_list(FILE *list, char *old, const char *library)
{
	char *entry = strtok(old, PRELOAD_SEPARATORS);

	for (; entry && is_sanitizer(entry);
	     entry = strtok(NULL, PRELOAD_SEPARATORS))
		fprintf(list, "%s:", entry);
	fputs(library, list);
	for (; entry; entry = strtok(NULL, PRELOAD_SEPARATORS))
		if (strcmp(basename(entry), LIBRARY_NAME) != 0)
			fprintf(list, ":%s", entry);
}

static int preload(const char *library)
{
	const char *inherited = getenv(ENV_PRELOAD);
	char *old = strdup(inherited ? inherited : "");
	char *new = NULL;
	size_t size;
	FILE *list = old ? open_memstream(&new, &size) : NULL;
	int err = -ENOMEM;

	if (list) {
		write_preload_list(list, old, library);
		if (!fclose(list) && !setenv(ENV_PRELOAD, new, true))
			err = 0;
	}
	free(old);
	free(new);
	return err;
}

/* The library knows a host only by its own name. */
static int enter_host(struct target *target)
{
	const char *pattern = getenv(ENV_HOST);
	struct fabric *fabric;
	uint32_t host;
	int err = target_attach_current(target, &fabric, &host);

	if (!err && pattern && *pattern && !strstr(pattern, "%r") &&
	    setenv(ENV_HOST, fabric_host(fabric, host)->name, true))
		return refuse(-ENOMEM, "cannot set the environment: %m");
	return err;
}

/* Processes change their directory, and others may be writing already. */
static int enter_log(const char *file)
{
	char *directory = file[0] == '/' ? NULL : get_current_dir_name();
	char path[PATH_MAX];
	int length = snprintf(path, sizeof(path), "%s%s%s",
			      directory ? directory : "", directory ? "/" : "",
			      file);
	int fd = -1;

	free(directory);
	errno = ENAMETOOLONG;
	if (length < PATH_MAX)
		fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_NONBLOCK,
			  0666);
	if (fd < 0 || close(fd) || setenv(ENV_LOG, path, true))
		return refuse(-errno, "--log: cannot write to '%s': %m", file);
	return 0;
}

int environment_enter(struct target *target, const struct arguments *arguments)
{
	const char *const *option = arguments->option;
	char library[PATH_MAX];
	struct fabric *fabric = NULL;
	int err = self_library_path(library);

	if (!err && option[OPTION_MPI])
		err = target_attach(target, NULL, &fabric);
	if (err)
		return err;
	if (strpbrk(library, PRELOAD_SEPARATORS))
		return refuse(-EINVAL,
			      ENV_PRELOAD " cannot name '%s': move softhca to "
					  "a path with no space or colon",
			      library);
	if (preload(library) || middleware_enter(arguments, fabric) ||
	    setenv(ENV_FABRIC_DIRECTORY, target->directory, true) ||
	    (option[OPTION_HOST] &&
	     setenv(ENV_HOST, option[OPTION_HOST], true)) ||
	    (option[OPTION_QUIET] && setenv(ENV_QUIET, "1", true)) ||
	    (option[OPTION_NO_DIRECT] && setenv(ENV_NO_DIRECT, "1", true)) ||
	    (option[OPTION_NO_INLINE] && setenv(ENV_NO_INLINE, "1", true)))
		return refuse(-ENOMEM, "cannot set the environment: %m");
	err = option[OPTION_LOG] ? enter_log(option[OPTION_LOG]) : 0;
	return err ? err : enter_host(target);
}
