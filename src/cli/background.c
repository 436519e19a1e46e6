#include "cli/background.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/log.h"

static int null = -1, ready[2];

/* Close all but the standard three, which are opened if they are closed. */
static int open_null_alone(void)
{
	int fd;

	closefrom(STDERR_FILENO + 1);
	do
		fd = open("/dev/null", O_RDWR);
	while (fd >= 0 && fd <= STDERR_FILENO);
	return fd;
}

static int await_start(pid_t child)
{
	int status;
	char byte;

	if (read(ready[0], &byte, 1) == 1)
		return EXIT_SUCCESS;
	if (waitpid(child, &status, 0) < 0 || !WIFEXITED(status))
		return refuse(EXIT_FAILURE, "the daemon died as it started");
	return WEXITSTATUS(status);
}

int background_start(int (*serve)(const struct arguments *arguments),
		     const struct arguments *arguments)
{
	pid_t child;

	null = open_null_alone();
	child = null < 0 || pipe(ready) ? -1 : fork();
	if (child < 0)
		return refuse(EXIT_FAILURE, "cannot start the daemon: %m");
	close(ready[child ? 1 : 0]);
	if (child)
		return await_start(child);
	setsid();
	return serve(arguments);
}

void background_ready(void)
{
	if (null < 0)
		return;
	(void)!chdir("/");
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		dup2(null, fd);
	close(null);
	/* If the starter has gone, others may still want the service. */
	(void)!write(ready[1], "", 1);
	close(ready[1]);
}
