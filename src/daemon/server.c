#include "daemon/server.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "daemon/mad/plane.h"
#include "daemon/requests.h"
#include "fabric/client.h"

/* How long a new fabric waits for whoever started it. */
#define FIRST_USE_WAIT (2 * SECOND)

int server_watch(struct server *server, struct watch *watch, int fd,
		 watch_handler *ready)
{
	struct epoll_event event = { .events = EPOLLIN, .data.ptr = watch };

	*watch = (struct watch){ .fd = fd, .ready = ready };
	return epoll_ctl(server->epoll, EPOLL_CTL_ADD, fd, &event) ? -errno : 0;
}

static void watch_close(struct server *server, struct watch *watch)
{
	/* Closing alone is not enough while its sender has a copy. */
	epoll_ctl(server->epoll, EPOLL_CTL_DEL, watch->fd, NULL);
	close(watch->fd);
}

void server_watch_output(struct server *server, struct watch *watch, bool on)
{
	struct epoll_event event = { .events = EPOLLIN | (on ? EPOLLOUT : 0),
				     .data.ptr = watch };

	epoll_ctl(server->epoll, EPOLL_CTL_MOD, watch->fd, &event);
}

bool watch_is_hung_up(const struct watch *watch)
{
	struct pollfd status = { .fd = watch->fd };

	return poll(&status, 1, 0) > 0;
}

int server_keep(struct server *server, struct watch *watch, int fd,
		watch_handler *ready)
{
	int err = server_watch(server, watch, fd, ready);

	if (!err)
		list_append(&server->holds, &watch->node);
	return err;
}

void server_release(struct server *server, struct watch *watch)
{
	list_remove(&server->holds, &watch->node);
	watch_close(server, watch);
}

static void holder_ended(struct server *server, struct watch *hold)
{
	server_release(server, hold);
	free(hold);
}

int server_hold(struct server *server, int pidfd)
{
	struct watch *hold = malloc(sizeof(*hold));
	int err =
		hold ? server_keep(server, hold, pidfd, holder_ended) : -ENOMEM;

	if (err)
		free(hold);
	return err;
}

static void client_ready(struct server *server, struct watch *watch)
{
	struct client *client = container_of(watch, struct client, watch);

	if (!request_serve(server, client))
		return;
	if (client->membership) {
		groups_forget_member(&server->groups, client->membership->id);
		steering_forget_member(&server->steering,
				       client->membership->id);
		server->servants -= client->serves_only;
		members_remove(&server->members, client->membership);
	}
	list_remove(&server->clients, &watch->node);
	watch_close(server, watch);
	free(client);
}

/* A connection left in the backlog would wake the loop without end. */
static void turn_away(struct server *server)
{
	close(server->spare_fd);
	close(accept(server->listener.fd, NULL, NULL));
	server->spare_fd = dup(server->model_fd);
}

static void listener_ready(struct server *server, struct watch *listener)
{
	int fd = accept4(listener->fd, NULL, NULL, SOCK_NONBLOCK);
	struct client *client;

	if (fd < 0) {
		if (errno == EMFILE || errno == ENFILE)
			turn_away(server);
		return;
	}
	client = calloc(1, sizeof(*client));
	if (!client || socket_peer(fd, &client->pid) ||
	    server_watch(server, &client->watch, fd, client_ready)) {
		free(client);
		close(fd);
		return;
	}
	list_append(&server->clients, &client->watch.node);
}

static void signal_arrived(struct server *server, struct watch *signals)
{
	server->stopping = true;
}

int server_init(struct server *server, int listener,
		const sigset_t *stop_signals)
{
	int signals = signalfd(-1, stop_signals, 0);
	int err;

	members_init(&server->members, server->fabric);
	server->groups.fabric = server->fabric;
	server->spare_fd = dup(server->model_fd);
	server->epoll = epoll_create1(0);
	if (signals < 0 || server->epoll < 0 ||
	    server_watch(server, &server->listener, listener, listener_ready) ||
	    server_watch(server, &server->signals, signals, signal_arrived))
		return refuse(-errno, "cannot wait for clients: %m");
	err = plane_start(server);
	if (err)
		return refuse(err, "cannot start management: %s",
			      strerror(-err));
	return 0;
}

bool server_is_in_use(const struct server *server)
{
	return server->permanent || server->members.count > server->servants ||
	       !list_is_empty(&server->holds);
}

static void handle_events(struct server *server, int timeout_ms)
{
	struct epoll_event events[64];
	int count = epoll_wait(server->epoll, events, ARRAY_SIZE(events),
			       timeout_ms);

	for (int i = 0; i < count && !server->stopping; i++) {
		struct watch *watch = events[i].data.ptr;

		watch->ready(server, watch);
	}
}

void server_run(struct server *server)
{
	uint64_t idle_end = clock_now() + FIRST_USE_WAIT;

	while (!server->stopping) {
		uint64_t now = clock_now();

		if (server_is_in_use(server)) {
			handle_events(server, -1);
			idle_end = clock_now() + server->linger;
		} else if (now < idle_end) {
			handle_events(server, (int)howmany(idle_end - now,
							   MILLISECOND));
		} else {
			return;
		}
	}
}
