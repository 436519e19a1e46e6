#include "daemon/daemon.h"

#include <errno.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "daemon/default_fabric.h"
#include "daemon/directory.h"
#include "daemon/server.h"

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

int daemon_start(const char *directory, bool permanent)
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
	server.permanent = permanent;
	server.linger = directory_is_private(directory) ? 0 : ON_DEMAND_LINGER;
	/* The server is given its fabric in `fabric` and `model_fd`. */
	server.model_fd = default_fabric_create(&server.fabric);
	if (server.model_fd < 0)
		err = refuse(server.model_fd, "cannot make the fabric: %s",
			     strerror(-server.model_fd));
	else
		err = server_init(&server, listener, &stop_signals);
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
}
