#include "daemon/daemon.h"

#include <errno.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "daemon/default_fabric.h"
#include "daemon/directory.h"
#include "daemon/mad/devices.h"
#include "daemon/roce/attachment.h"
#include "daemon/server.h"
#include "daemon/topology/assemble.h"

/* Long enough that one command after another finds the same fabric. */
#define ON_DEMAND_LINGER (2 * SECOND)

static struct server server;
static const char *own_directory;

/* Each member costs three descriptors, and each introduction one. */
static void raise_descriptor_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit))
		return;
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
}

static void block_stop_signals(sigset_t *signals)
{
	struct sigaction hangup;

	sigemptyset(signals);
	sigaddset(signals, SIGTERM);
	sigaddset(signals, SIGINT);
	/* A blocked signal arrives even when nohup has had it ignored. */
	if (!sigaction(SIGHUP, NULL, &hangup) && hangup.sa_handler != SIG_IGN)
		sigaddset(signals, SIGHUP);
	sigprocmask(SIG_SETMASK, signals, NULL);
}

static int make_fabric(const struct daemon_options *options)
{
	int fd;

	if (options->topology) {
		fd = topology_assemble(options->topology, options->builtin_sm,
				       &server.fabric);
		topology_unmap(options->topology);
	} else if (options->builtin_sm) {
		fd = default_fabric_create(&server.fabric);
	} else {
		fd = default_fabric_create_unmanaged(&server.fabric);
	}
	if (fd < 0)
		return refuse(fd, "cannot make the fabric: %s",
			      fd == -ENOSPC ? "it needs more than 49151 LIDs"
					    : strerror(-fd));
	server.model_fd = fd;
	return 0;
}

int daemon_start(const char *directory, const struct daemon_options *options)
{
	sigset_t stop_signals;
	int listener, err;

	block_stop_signals(&stop_signals);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	raise_descriptor_limit();
	umask(S_IRWXG | S_IRWXO);
	if (chdir("/"))
		return refuse(-errno, "cannot change to /: %m");
	listener = directory_claim(directory);
	if (listener < 0)
		return listener;
	own_directory = directory;
	server.permanent = options->permanent;
	server.linger = directory_is_private(directory) ? 0 : ON_DEMAND_LINGER;
	err = make_fabric(options);
	if (!err)
		err = server_init(&server, listener, &stop_signals);
	if (!err && options->roce.interface_index)
		err = roce_attach(&server, &options->roce, directory);
	if (err)
		directory_remove(directory);
	return err;
}

void daemon_serve(void)
{
	server_run(&server);
	/* Newcomers are now refused, and wait for the directory's lock. */
	close(server.listener.fd);
	directory_remove(own_directory);
	channels_wake_readers(&server);
}
