/* The daemon's one thread: it waits for clients, signals and holders' ends. */
#pragma once

#include <signal.h>

#include "daemon/groups.h"
#include "daemon/members.h"
#include "steering/editor.h"

struct server;

/* A descriptor in the event loop. A handler may free no watch but its own. */
struct watch {
	int fd;
	void (*ready)(struct server *server, struct watch *watch);
	struct list_node node;
};

struct client {
	struct watch watch;
	pid_t pid;
	/* NULL until it joins. */
	struct membership *membership;
	bool serves_only;
};

/* Large and mostly unused: keep it in zeroed memory. */
struct server {
	struct fabric *fabric;
	int model_fd;
	int epoll;
	/* Given up for a moment to turn a client away when none is left. */
	int spare_fd;
	struct watch listener;
	struct watch signals;
	struct list clients;
	struct list holds;

	/* How long the fabric outlasts its last hold and member. */
	uint64_t linger;
	bool permanent;
	bool stopping;

	struct members members;
	struct groups groups;
	/* Members that do not keep the fabric alive. */
	uint32_t servants;
	/* Made when first asked for. */
	struct steering_editor steering;
	int steering_fd;
};

/*
 * Make the fabric, to be served on `listener` until one of `stop_signals`,
 * which the caller has blocked. Prints why it failed.
 */
int server_init(struct server *server, int listener,
		const sigset_t *stop_signals);
/* Serve until stopped or idle. Connections stay open until the process ends. */
void server_run(struct server *server);

/* Keep the fabric while a process lives. On success it owns `pidfd`. */
int server_hold(struct server *server, int pidfd);
