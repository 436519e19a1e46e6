/*
 * The two files by which a host changes what its port says: issm and node_desc.
 */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "daemon/build.h"
#include "daemon/mad/devices.h"
#include "daemon/mad/traps.h"

struct port_file {
	struct watch watch;
	/* FABRIC_NONE once an issm file has let go of it. */
	uint32_t port;
};

static struct port_file *to_port_file(struct watch *watch)
{
	return container_of(watch, struct port_file, watch);
}

static int port_file_open(struct mad_plane *plane, uint32_t port,
			  struct message_fds *fds, watch_handler *ready)
{
	struct port_file *file = malloc(sizeof(*file));
	int err;

	if (!file)
		return -ENOMEM;
	file->port = port;
	err = server_keep(plane->server, &file->watch, fds->fd[FD_CHANNEL],
			  ready);
	if (err)
		free(file);
	else
		fds->fd[FD_CHANNEL] = -1;
	return err;
}

static void port_file_close(struct server *server, struct watch *watch)
{
	server_release(server, watch);
	free(to_port_file(watch));
}

static void announce(struct mad_plane *plane, uint32_t port,
		     enum local_change change)
{
	fabric_changed(plane->fabric);
	trap_local_change(plane, port, change);
	plane_run(plane);
}

static void set_has_sm(struct mad_plane *plane, uint32_t port, bool has_sm)
{
	fabric_port_management(plane->fabric, port)->has_sm = has_sm;
	announce(plane, port, TRAP_CAPABILITIES_CHANGED);
}

/* Its holder cannot write to it, so this is the last close. */
static void issm_ready(struct server *server, struct watch *watch)
{
	if (to_port_file(watch)->port != FABRIC_NONE)
		set_has_sm(server->mad, to_port_file(watch)->port, false);
	port_file_close(server, watch);
}

/* A holder may have gone without the event loop having said so yet. */
static bool is_held(struct mad_plane *plane, uint32_t port)
{
	list_for_each(struct watch, watch, &plane->server->holds, node) {
		if (watch->ready != issm_ready ||
		    to_port_file(watch)->port != port)
			continue;
		if (!watch_is_hung_up(watch))
			return true;
		to_port_file(watch)->port = FABRIC_NONE;
		set_has_sm(plane, port, false);
	}
	return port == fabric_sm_port(plane->fabric);
}

int issm_open(struct mad_plane *plane, uint32_t port, struct message_fds *fds)
{
	int err = is_held(plane, port)
			  ? -EAGAIN
			  : port_file_open(plane, port, fds, issm_ready);

	if (!err)
		set_has_sm(plane, port, true);
	return err;
}

/* As on Linux, each write replaces all of it, and a newline is kept. */
static void description_ready(struct server *server, struct watch *watch)
{
	uint32_t port = to_port_file(watch)->port;
	struct node *node = fabric_port_node(server->fabric, port);
	char text[sizeof(node->description)];
	ssize_t length;

	while ((length = read(watch->fd, text, sizeof(text))) > 0) {
		memset(text + length, 0, sizeof(text) - length);
		memcpy(node->description, text, sizeof(text));
		announce(server->mad, port, TRAP_DESCRIPTION_CHANGED);
	}
	if (watch_is_hung_up(watch) && !length)
		port_file_close(server, watch);
}

int description_open(struct mad_plane *plane, uint32_t port,
		     struct message_fds *fds)
{
	return port_file_open(plane, port, fds, description_ready);
}
