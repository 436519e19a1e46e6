#include "daemon/mad/cm_link.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "fabric/client.h"

/* Commands taken from one process before the others get a turn. */
#define BATCH 64
/* A process with this many notices unread gets no more connection requests. */
#define MAX_BACKLOG 4096

struct cm_link {
	struct cm_client client;
	struct watch commands;
	/* Watched for room only while there is a backlog. */
	struct watch notices;
	struct list backlog;
	uint32_t backlog_count;
	bool closed;
};

struct waiting_notice {
	struct list_node node;
	struct cm_notice notice;
};

static struct mad_plane *plane_of(struct cm *cm)
{
	return container_of(cm, struct mad_plane, cm);
}

static void transmit(struct cm *cm, uint32_t port,
		     const struct mad_packet *packet)
{
	plane_transmit(plane_of(cm), port, packet);
}

static void wake_at(struct cm *cm, uint64_t deadline)
{
	plane_wake_at(plane_of(cm), deadline);
}

/* Returns false when the socket is full. Other errors mean that it has gone. */
static bool post(struct cm_link *link, const struct cm_notice *notice)
{
	return message_send(link->notices.fd, notice, sizeof(*notice), NULL) !=
	       -EAGAIN;
}

static void count_backlog(struct cm_link *link, int change)
{
	bool had_backlog = link->backlog_count;

	link->backlog_count += change;
	link->client.congested = link->backlog_count >= MAX_BACKLOG;
	if (!had_backlog || !link->backlog_count)
		server_watch_output(plane_of(link->client.cm)->server,
				    &link->notices, !had_backlog);
}

static void notify(struct cm_client *client, const struct cm_notice *notice)
{
	struct cm_link *link = container_of(client, struct cm_link, client);
	struct waiting_notice *waiting;

	if (!link->backlog_count && post(link, notice))
		return;
	waiting = malloc(sizeof(*waiting));
	if (!waiting)
		return;
	*waiting = (struct waiting_notice){ .notice = *notice };
	list_append(&link->backlog, &waiting->node);
	count_backlog(link, 1);
}

static void post_backlog(struct cm_link *link)
{
	list_for_each(struct waiting_notice, waiting, &link->backlog, node) {
		if (!link->closed && !post(link, &waiting->notice))
			return;
		list_remove(&link->backlog, &waiting->node);
		free(waiting);
		count_backlog(link, -1);
	}
}

static int serve(struct mad_plane *plane, struct cm_link *link)
{
	struct cm_reply reply = { 0 };
	struct cm_command command;
	struct message_fds fds;
	int err = message_receive(link->commands.fd, &command, sizeof(command),
				  &fds);

	if (err)
		return err;
	message_fds_close(&fds);
	cm_perform(&link->client, &command, &reply);
	plane_run(plane);
	return command.wants_reply ? message_send(link->commands.fd, &reply,
						  sizeof(reply), NULL)
				   : 0;
}

static void commands_ready(struct server *server, struct watch *watch)
{
	struct cm_link *link = container_of(watch, struct cm_link, commands);
	int err = 0;

	for (int i = 0; !err && i < BATCH; i++)
		err = serve(server->mad, link);
	if (!err || err == -EAGAIN)
		return;
	link->closed = true;
	post_backlog(link);
	cm_client_close(&link->client);
	server_release(server, watch);
	plane_run(server->mad);
	/*
	 * The other watch may be due in this turn, so its handler frees both.
	 */
	shutdown(link->notices.fd, SHUT_RDWR);
}

static void notices_ready(struct server *server, struct watch *watch)
{
	struct cm_link *link = container_of(watch, struct cm_link, notices);

	if (link->closed) {
		server_release(server, watch);
		free(link);
		return;
	}
	post_backlog(link);
	/* A process that closes this socket, or writes to it, has finished. */
	if (recv(watch->fd, NULL, 0, 0) >= 0)
		shutdown(link->commands.fd, SHUT_RD);
}

int cm_link_open(struct mad_plane *plane, uint32_t port,
		 struct message_fds *fds)
{
	const struct node *node = fabric_port_node(plane->fabric, port);
	struct cm_link *link;
	int err;

	link = calloc(1, sizeof(*link));
	if (!link)
		return -ENOMEM;
	link->client = (struct cm_client){ &plane->cm, node->host };
	socket_peer(fds->fd[FD_CHANNEL], &link->client.pid);
	err = server_watch(plane->server, &link->notices, fds->fd[FD_ARRIVALS],
			   notices_ready);
	if (err) {
		free(link);
		return err;
	}
	fds->fd[FD_ARRIVALS] = -1;
	err = server_keep(plane->server, &link->commands, fds->fd[FD_CHANNEL],
			  commands_ready);
	if (err) {
		server_release(plane->server, &link->notices);
		free(link);
		return err;
	}
	fds->fd[FD_CHANNEL] = -1;
	return 0;
}

void cm_start(struct mad_plane *plane)
{
	static const struct cm_ops ops = { transmit, wake_at, notify };

	plane->cm = (struct cm){ plane->fabric, &ops };
}
