/* The daemon's one thread: it waits for clients, signals and holders' ends. */
#pragma once

#include <signal.h>

#include "daemon/groups.h"
#include "daemon/members.h"
#include "steering/editor.h"

struct server;
struct watch;

typedef void watch_handler(struct server *server, struct watch *watch);

/* A descriptor in the event loop. A handler may free no watch but its own. */
struct watch {
	int fd;
	watch_handler *ready;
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
	/* Watches that keep the fabric alive. */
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
	struct mad_plane *mad;
	/* Only with --roce. */
	int roce_socket;
};

/*
 * Get ready to serve `fabric` and `model_fd`, which the caller has set, on
 * `listener` until one of `stop_signals`, which it has blocked. Prints why it
 * failed.
 */
int server_init(struct server *server, int listener,
		const sigset_t *stop_signals);
/* Serve until stopped or idle. Connections stay open until the process ends. */
void server_run(struct server *server);
bool server_is_in_use(const struct server *server);

/* Keep the fabric while a process lives. On success it owns `pidfd`. */
int server_hold(struct server *server, int pidfd);

/* Call `ready` whenever `fd` can be read. Returns 0 or -errno. */
int server_watch(struct server *server, struct watch *watch, int fd,
		 watch_handler *ready);
/* The same, and keep the fabric until server_release(), which closes `fd`. */
int server_keep(struct server *server, struct watch *watch, int fd,
		watch_handler *ready);
void server_release(struct server *server, struct watch *watch);
/* Whether to call it also when `fd` can be written. */
void server_watch_output(struct server *server, struct watch *watch, bool on);

/* Whether a socket's other end has been closed, whatever is left to read. */
bool watch_is_hung_up(const struct watch *watch);
