#include "cli/checked_run.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/findings.h"
#include "base/log.h"
#include "cli/supervisor.h"
#include "fabric/client.h"

#define EXIT_FINDINGS 3
/* For processes that the command started and did not wait for. */
#define STRAGGLER_PATIENCE (2 * SECOND)
#define STRAGGLER_NAP (5 * MILLISECOND)

static off_t count_findings(int tally)
{
	uint64_t deadline = clock_now() + STRAGGLER_PATIENCE;
	struct timespec nap = to_timespec(STRAGGLER_NAP);

	while (flock(tally, LOCK_EX | LOCK_NB) && clock_now() < deadline)
		nanosleep(&nap, NULL);
	return lseek(tally, 0, SEEK_END);
}

/* An enclosing `run --check` counts them too. */
static void announce(off_t findings)
{
	int outer = findings_file_open();

	log_line("check: %jd finding%s", (intmax_t)findings,
		 findings == 1 ? "" : "s");
	while (outer >= 0 && findings--)
		findings_file_add(outer);
}

static int turn_checks_on(const char *path, const char *ignored)
{
	/* Checking works through the calls that --no-inline leaves alone. */
	if (setenv(ENV_CHECK, path, true) || unsetenv(ENV_NO_INLINE) ||
	    (ignored && setenv(ENV_IGNORE, ignored, true)))
		return refuse(-ENOMEM, "cannot set the environment: %m");
	return 0;
}

int checked_run_start(const char *directory, const char *ignored)
{
	char path[PATH_MAX + sizeof("/check-XXXXXX")];
	int tally, status;
	off_t findings;
	pid_t child;

	snprintf(path, sizeof(path), "%s/check-XXXXXX", directory);
	tally = mkostemp(path, O_CLOEXEC);
	if (tally < 0)
		return refuse(-errno, "cannot create %s: %m", path);
	child = supervisor_fork();
	if (child <= 0)
		return child ? child : turn_checks_on(path, ignored);
	supervisor_close_others(&tally, 1);
	status = supervisor_wait(child);
	findings = count_findings(tally);
	unlink(path);
	if (findings > 0)
		announce(findings);
	status = supervisor_status(status);
	_exit(!status && findings > 0 ? EXIT_FINDINGS : status);
}
