#include <errno.h>
#include <unistd.h>

#include "base/log.h"
#include "cli/command.h"
#include "cli/target.h"
#include "daemon/directory.h"

/* Remove what a killed daemon has left, unless a new one is there by now. */
static int clear_remains(const struct target *target)
{
	int listener;

	if (access(target->directory, F_OK))
		return 0;
	listener = directory_claim(target->directory);
	if (listener < 0)
		return listener == -EADDRINUSE ? 0 : listener;
	close(listener);
	directory_remove(target->directory);
	return 0;
}

static int stop(const struct target *target)
{
	struct request request = { .type = REQUEST_STOP };

	if (target_end(target, &request))
		return 0;
	return refuse(-EBUSY, "fabric '%s' has not ended", target->name);
}

static int down(const struct arguments *arguments)
{
	struct target target;
	int err = target_choose(&target, arguments);

	if (!err)
		err = target_try_connect(&target);
	if (!err) {
		err = stop(&target);
	} else if (err == -ESRCH) {
		log_line("fabric '%s' is not running", target.name);
		err = clear_remains(&target);
	}
	return err ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct command down_command = {
	.name = "down",
	.usage = "[OPTION]...",
	.summary = "End a fabric",
	.options = TAKES(FABRIC),
	.run = down,
};
