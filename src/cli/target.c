#include "cli/target.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "cli/self.h"
#include "daemon/directory.h"
#include "daemon/topology/hosts.h"

#define DEFAULT_FABRIC "default"
#define TIMEOUT_SECONDS 5
/* A fabric can end between being found and being held. */
#define START_ATTEMPTS 8

static int inherit_directory(struct target *target, const char *directory)
{
	size_t length = strlen(directory);

	while (length > 1 && directory[length - 1] == '/')
		length--;
	if (directory[0] != '/' || length >= sizeof(target->directory))
		return refuse(-EINVAL, "%s must be an absolute path, not '%s'",
			      ENV_FABRIC_DIRECTORY, directory);
	memcpy(target->directory, directory, length);
	return 0;
}

int target_choose(struct target *target, const struct arguments *arguments)
{
	const char *name = arguments->option[OPTION_FABRIC];
	const char *enclosing = getenv(ENV_FABRIC_DIRECTORY);
	int err;

	*target = (struct target){ .socket = -1 };
	if (name || arguments->option[OPTION_PRIVATE])
		err = directory_path(name, target->directory);
	else if (enclosing && *enclosing)
		err = inherit_directory(target, enclosing);
	else
		err = directory_path(DEFAULT_FABRIC, target->directory);
	target->name = basename(target->directory);
	return err;
}

int target_try_connect(struct target *target)
{
	int fd = daemon_connect_within(target->directory, TIMEOUT_SECONDS);

	if (fd < 0)
		return fd == -ENOENT || fd == -ECONNREFUSED ? -ESRCH : fd;
	target->socket = fd;
	return 0;
}

int target_connect(struct target *target, const struct arguments *arguments)
{
	int err = target_choose(target, arguments);
	bool is_default;

	if (!err)
		err = target_try_connect(target);
	if (err != -ESRCH)
		return err;
	is_default = !strcmp(target->name, DEFAULT_FABRIC);
	return refuse(err,
		      "fabric '%s' is not running: start it with "
		      "`softhca up%s%s`",
		      target->name, is_default ? "" : " --fabric ",
		      is_default ? "" : target->name);
}

int target_report(const struct target *target, int err)
{
	if (!err || err == -ETIMEDOUT || err == -EPROTO)
		return err;
	if (err == -EPIPE)
		return refuse(err,
			      "fabric '%s' hung up: it has ended, or its "
			      "daemon is out of descriptors",
			      target->name);
	return refuse(err, "fabric '%s' refused: %s", target->name,
		      strerror(-err));
}

bool target_end(const struct target *target, struct request *request)
{
	struct message_fds none;
	struct reply reply;
	int err = daemon_call(target->socket, request, NULL, &reply, NULL);

	/* The connection closes as the daemon exits, its directory removed. */
	if (!err)
		err = message_receive(target->socket, &reply, sizeof(reply),
				      &none);
	return err == -EPIPE;
}

/* -EPIPE means that the fabric has ended, perhaps to make way. */
static int check_blueprint(struct target *target,
			   const struct blueprint *blueprint)
{
	struct request retire = { .type = REQUEST_OPERATE,
				  .operation.type = OPERATION_RETIRE };
	struct fabric *fabric;
	uint32_t host;
	int err;

	if (!blueprint->topology && !blueprint->sm &&
	    !blueprint->roce.interface_index)
		return 0;
	err = daemon_attach(target->socket, "", &fabric, &host);
	if (err || blueprint_fits(blueprint, fabric))
		return err;
	if (target_end(target, &retire))
		return -EPIPE;
	blueprint_report_misfit(blueprint, fabric, target->name);
	return -EBUSY;
}

int target_start(struct target *target, const struct blueprint *blueprint,
		 enum request_type keep, const struct message_fds *give)
{
	struct request request = { .type = keep };
	struct reply reply;

	for (int i = 0; i < START_ATTEMPTS; i++) {
		int err = target_try_connect(target);

		if (err == -ESRCH) {
			err = self_start_daemon(target->directory, blueprint);
			if (!err)
				err = target_try_connect(target);
		}
		if (err == -ESRCH)
			continue;
		if (err)
			return err;
		err = check_blueprint(target, blueprint);
		if (err && err != -EPIPE)
			return err;
		if (!err)
			err = daemon_call(target->socket, &request, give,
					  &reply, NULL);
		if (err != -EPIPE)
			return target_report(target, err);
		close(target->socket);
	}
	return target_report(target, -EPIPE);
}

bool target_has_ended(const struct target *target, uint64_t patience)
{
	/* The daemon never speaks first, so any event means that it is gone. */
	struct pollfd daemon = { target->socket, POLLIN };
	struct timespec timeout = to_timespec(patience);

	return ppoll(&daemon, 1, &timeout, NULL) > 0;
}

void target_allow_seconds(const struct target *target, int seconds)
{
	struct timeval timeout = { .tv_sec = seconds };

	setsockopt(target->socket, SOL_SOCKET, SO_RCVTIMEO, &timeout,
		   sizeof(timeout));
}

int target_call(struct target *target, struct request *request)
{
	struct reply reply;

	return target_report(target, daemon_call(target->socket, request, NULL,
						 &reply, NULL));
}

int target_attach(struct target *target, const char *pattern,
		  struct fabric **fabric)
{
	char host[HOST_NAME_SIZE];
	int err = host_name_expand(pattern, host);
	uint32_t index;

	if (!err)
		err = daemon_attach(target->socket, host, fabric, &index);
	return err == -EPIPE ? target_report(target, err) : err;
}

int target_attach_current(struct target *target, struct fabric **fabric,
			  uint32_t *host)
{
	char name[HOST_NAME_SIZE];
	int err = host_name_expand(getenv(ENV_HOST), name);

	if (!err)
		err = target_attach(target, NULL, fabric);
	if (err)
		return err;
	*host = *name ? fabric_find_host(*fabric, name) : 0;
	if (*host != FABRIC_NONE)
		return 0;
	if (!(*fabric)->origin.digest) {
		err = target_attach(target, name, NULL);
		*host = fabric_find_host(*fabric, name);
		return err;
	}
	*host = hosts_find_by_number(*fabric, name);
	if (*host == FABRIC_NONE)
		*host = hosts_find_by_adapter(*fabric, name);
	if (*host != FABRIC_NONE)
		return 0;
	return refuse(-ENXIO,
		      "the topology has no host '%s': its first is %s, and "
		      "`softhca status --all` lists them",
		      name, fabric_host(*fabric, 0)->name);
}
