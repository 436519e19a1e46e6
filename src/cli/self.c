#include "cli/self.h"

#include <errno.h>
#include <libgen.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/log.h"
#include "base/util.h"
#include "cli/paths.h"

int self_executable_path(char path[PATH_MAX])
{
	if (realpath("/proc/self/exe", path) ||
	    realpath(to_pointer(getauxval(AT_EXECFN)), path))
		return 0;
	return refuse(-errno, "cannot find the softhca command's file: %m");
}

int self_library_path(char path[PATH_MAX])
{
	static const char *const places[] = { ".", LIBRARY_FROM_COMMAND };
	char executable[PATH_MAX], candidate[2 * PATH_MAX];
	int err = self_executable_path(executable);
	const char *directory;

	if (err)
		return err;
	directory = dirname(executable);
	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		snprintf(candidate, sizeof(candidate), "%s/%s/" LIBRARY_NAME,
			 directory, places[i]);
		if (realpath(candidate, path))
			return 0;
	}
	return refuse(-ENOENT, LIBRARY_NAME " is neither in %s nor at %s",
		      directory, candidate);
}

int self_open_pidfd(void)
{
	int fd = (int)syscall(SYS_pidfd_open, getpid(), 0);

	return fd < 0 ? refuse(-errno, "pidfd_open, which needs Linux 5.3: %m")
		      : fd;
}

/* What is preloaded into the user's programs is not meant for the daemon. */
static char **environment_without_preload(void)
{
	size_t count = 0;
	char **copy;

	while (environ[count])
		count++;
	copy = calloc(count + 1, sizeof(*copy));
	for (size_t from = 0, to = 0; copy && from < count; from++)
		if (strncmp(environ[from],
			    "LD_PRELOAD=", strlen("LD_PRELOAD=")) != 0)
			copy[to++] = environ[from];
	return copy;
}

/* A new image, so that `pkill -f PROGRAM` does not take the daemon too. */
static int spawn_and_wait(const char *executable, const char *directory,
			  const struct blueprint *blueprint)
{
	char *argv[ROCE_WORDS + 6] = {
		"softhca",
		"daemon",
		blueprint_has_builtin_sm(blueprint) ? "--sm=builtin"
						    : "--sm=none",
	};
	struct roce_words roce;
	size_t count = 3;
	char **environment = environment_without_preload();
	posix_spawn_file_actions_t actions;
	int err = environment ? 0 : ENOMEM, status;
	pid_t child;

	for (size_t i = 0, n = roce_options_write(&blueprint->roce, &roce);
	     i < n; i++)
		argv[count++] = roce.word[i];
	argv[count++] = blueprint->topology ? "--topology=-" : "--";
	argv[count] = (char *)directory;
	posix_spawn_file_actions_init(&actions);
	if (!err && blueprint->topology)
		err = posix_spawn_file_actions_adddup2(&actions, blueprint->fd,
						       STDIN_FILENO);
	if (!err)
		err = posix_spawn(&child, executable, &actions, NULL, argv,
				  environment);
	posix_spawn_file_actions_destroy(&actions);
	free(environment);
	if (err)
		return refuse(-err, "cannot start the daemon: %s",
			      strerror(err));
	if (waitpid(child, &status, 0) < 0 || !WIFEXITED(status))
		return refuse(-ECHILD, "the daemon was killed as it started");
	return WEXITSTATUS(status) ? -ECHILD : 0;
}

int self_start_daemon(const char *directory, const struct blueprint *blueprint)
{
	struct sigaction by_default = { .sa_handler = SIG_DFL }, callers;
	char executable[PATH_MAX];
	int err = self_executable_path(executable);
	int subreaper = 0;

	if (err)
		return err;
	/* A subreaper would adopt the daemon. */
	prctl(PR_GET_CHILD_SUBREAPER, &subreaper);
	prctl(PR_SET_CHILD_SUBREAPER, 0);
	/* Ignoring SIGCHLD would lose the status. */
	sigaction(SIGCHLD, &by_default, &callers);
	err = spawn_and_wait(executable, directory, blueprint);
	/* This also discards the SIGCHLD, in case it is blocked. */
	sigaction(SIGCHLD, &callers, NULL);
	prctl(PR_SET_CHILD_SUBREAPER, subreaper);
	return err;
}
