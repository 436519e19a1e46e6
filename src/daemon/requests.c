#include "daemon/requests.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/shared_memory.h"
#include "daemon/captures.h"
#include "daemon/faults.h"
#include "daemon/mad/devices.h"
#include "daemon/operator.h"
#include "fabric/client.h"
#include "mgmt/cm/listing.h"

struct call {
	struct server *server;
	struct client *client;
	struct request request;
	/* Closed afterwards. A handler that keeps one sets it to -1. */
	struct message_fds brought;
	struct reply reply;
	/* Borrowed until the reply is sent. */
	struct message_fds given;
	/* Freed once the reply is sent. */
	struct introduction *delivered;
};

static int attach(struct call *call)
{
	struct fabric *fabric = call->server->fabric;
	const char *name = call->request.host;
	uint32_t index = 0;
	int err = 0;

	if (!memchr(name, 0, HOST_NAME_SIZE) || (*name && !name_is_valid(name)))
		return -EINVAL;
	if (*name)
		index = fabric_find_host(fabric, name);
	if (index == FABRIC_NONE)
		err = operator_admit_host(call->server, name, &index);
	if (err)
		return err;
	call->reply.index = index;
	call->given.fd[0] = call->server->model_fd;
	return 0;
}

/* Signal 0 is not sent; it only tells a pidfd from anything else. */
static bool is_pidfd(int fd)
{
	return !syscall(SYS_pidfd_send_signal, fd, 0, NULL, 0) ||
	       errno != EBADF;
}

static int hold(struct call *call)
{
	int pidfd = call->brought.fd[0];
	int err;

	if (!is_pidfd(pidfd))
		return -EBADF;
	err = server_hold(call->server, pidfd);
	if (!err)
		call->brought.fd[0] = -1;
	return err;
}

static int persist(struct call *call)
{
	call->server->permanent = true;
	return 0;
}

static int stop(struct call *call)
{
	call->server->stopping = true;
	return 0;
}

/* Memory that could shrink would kill whoever maps it with SIGBUS. */
static bool is_shared_memory(int fd)
{
	int seals = fcntl(fd, F_GET_SEALS);

	return seals >= 0 && seals & F_SEAL_SHRINK;
}

static int serve_only(struct call *call)
{
	call->server->servants += !call->client->serves_only;
	call->client->serves_only = true;
	return 0;
}

static int add_fault(struct call *call)
{
	int pidfd = call->brought.fd[0];
	int err;

	if (pidfd >= 0 && !is_pidfd(pidfd))
		return -EBADF;
	err = faults_add(call->server, &call->request.fault, pidfd);
	if (!err)
		call->brought.fd[0] = -1;
	return err;
}

static int clear_faults(struct call *call)
{
	faults_clear(call->server);
	return 0;
}

static int start_capture(struct call *call)
{
	int *fds = call->brought.fd;
	int err;

	if (!is_pidfd(fds[0]) || !is_shared_memory(fds[1]))
		return -EBADF;
	err = captures_start(call->server, call->request.index, fds[1], fds[0]);
	if (!err)
		fds[0] = fds[1] = -1;
	return err;
}

static int open_capture(struct call *call)
{
	int fd = captures_find(call->request.index);

	call->given.fd[0] = MAX(fd, -1);
	return MIN(fd, 0);
}

static int join(struct call *call)
{
	struct client *client = call->client;
	int err;

	if (client->membership)
		return -EALREADY;
	if (!fabric_host(call->server->fabric, call->request.index))
		return -EINVAL;
	if (!is_shared_memory(call->brought.fd[FD_HOME]) ||
	    call->brought.fd[FD_RING] >= 0)
		return -EBADF;
	err = members_add(&call->server->members, client->pid,
			  call->request.index, &call->brought,
			  &client->membership);
	if (err)
		return err;
	call->brought = MESSAGE_NO_FDS;
	call->reply.member = client->membership->id;
	call->reply.pid = client->pid;
	/* The gateway must not count as a user even for a moment. */
	return client->pid == getpid() ? serve_only(call) : 0;
}

static void describe(struct call *call, const struct membership *membership)
{
	call->reply.member = membership->id;
	call->reply.pid = membership->pid;
	call->reply.index = membership->host;
	call->given = membership->fds;
}

static int connect_member(struct call *call)
{
	struct members *members = &call->server->members;
	struct membership *peer = members_find(members, call->request.member);
	int err;

	if (!is_shared_memory(call->brought.fd[FD_RING]))
		return -EBADF;
	if (!peer)
		return -ESRCH;
	err = members_introduce(members, call->client->membership, peer,
				call->brought.fd[FD_RING]);
	if (err)
		return err;
	call->brought.fd[FD_RING] = -1;
	describe(call, peer);
	return 0;
}

static int give_census(struct call *call)
{
	const struct membership *membership =
		members_find(&call->server->members, call->request.member);

	if (!membership)
		return -ESRCH;
	call->given.fd[FD_HOME] = membership->fds.fd[FD_HOME];
	return 0;
}

static int list_cm_ids(struct call *call)
{
	return cm_records_write(&call->server->mad->cm, call->brought.fd[0]);
}

static int accept_member(struct call *call)
{
	call->delivered = introduction_take(call->client->membership);
	if (!call->delivered)
		return -EAGAIN;
	describe(call, call->delivered->sender);
	call->given.fd[FD_RING] = call->delivered->ring;
	return 0;
}

static int join_group(struct call *call)
{
	const struct membership *asker = call->client->membership;
	const struct fabric *fabric = call->server->fabric;
	struct group_entry *group = &call->request.group;
	const struct node *node = fabric_port_node(fabric, group->port);

	if (!node || node->host != asker->host ||
	    !gid_is_multicast(&group->gid))
		return -EINVAL;
	group->member = asker->id;
	return groups_join(&call->server->groups, group);
}

static int leave_group(struct call *call)
{
	call->request.group.member = call->client->membership->id;
	return groups_leave(&call->server->groups, &call->request.group);
}

static int give_steering(struct call *call)
{
	struct server *server = call->server;
	struct steering **steering = &server->steering.steering;

	if (!*steering) {
		int fd = shared_memory_create("softhca-steering",
					      sizeof(**steering));

		if (fd < 0)
			return fd;
		*steering = shared_memory_map(fd, sizeof(**steering));
		if (!*steering) {
			close(fd);
			return -ENOMEM;
		}
		server->steering_fd = fd;
	}
	call->given.fd[0] = server->steering_fd;
	return 0;
}

static int edit_steering(struct call *call)
{
	struct steering_editor *editor = &call->server->steering;
	const struct request *request = &call->request;
	uint32_t member = call->client->membership->id;
	int index;

	if (!editor->steering)
		return -EINVAL;
	if (request->type == REQUEST_RELEASE)
		return steering_release(editor, member, request->resource.kind,
					request->resource.index);
	index = request->type == REQUEST_ADD_RULE
			? steering_add_rule(editor, member, &request->rule)
			: steering_claim(editor, member,
					 request->resource.kind);
	call->reply.index = index;
	return MIN(index, 0);
}

static int operate(struct call *call)
{
	return operator_perform(call->server, &call->request.operation);
}

static int open_mad_file(struct call *call)
{
	return mad_file_open(call->server->mad, call->request.mad_file.kind,
			     call->request.mad_file.port, &call->brought);
}

static int give_roce_socket(struct call *call)
{
	if (!roce_is_on(&call->server->fabric->roce))
		return -ENODEV;
	call->given.fd[0] = call->server->roce_socket;
	return 0;
}

static const struct handler {
	int (*handle)(struct call *call);
	bool members_only;
} handlers[REQUEST_TYPE_COUNT] = {
	[REQUEST_ATTACH] = { attach, false },
	[REQUEST_HOLD] = { hold, false },
	[REQUEST_PERSIST] = { persist, false },
	[REQUEST_STOP] = { stop, false },
	[REQUEST_ADD_FAULT] = { add_fault, false },
	[REQUEST_CLEAR_FAULTS] = { clear_faults, false },
	[REQUEST_START_CAPTURE] = { start_capture, false },
	[REQUEST_OPEN_CAPTURE] = { open_capture, false },
	[REQUEST_OPERATE] = { operate, false },
	[REQUEST_STEERING] = { give_steering, false },
	[REQUEST_OPEN_MAD] = { open_mad_file, false },
	[REQUEST_CENSUS] = { give_census, false },
	[REQUEST_CM_IDS] = { list_cm_ids, false },
	[REQUEST_JOIN] = { join, false },
	[REQUEST_CONNECT] = { connect_member, true },
	[REQUEST_ACCEPT] = { accept_member, true },
	[REQUEST_JOIN_GROUP] = { join_group, true },
	[REQUEST_LEAVE_GROUP] = { leave_group, true },
	[REQUEST_ADD_RULE] = { edit_steering, true },
	[REQUEST_CLAIM] = { edit_steering, true },
	[REQUEST_RELEASE] = { edit_steering, true },
	[REQUEST_SERVE_ONLY] = { serve_only, true },
	[REQUEST_ROCE_SOCKET] = { give_roce_socket, true },
};

static int dispatch(struct call *call)
{
	const struct handler *handler;

	if (call->request.layout != FABRIC_LAYOUT)
		return -EPROTO;
	if (call->request.type >= ARRAY_SIZE(handlers))
		return -EOPNOTSUPP;
	handler = &handlers[call->request.type];
	if (handler->members_only && !call->client->membership)
		return -EPERM;
	return handler->handle(call);
}

int request_serve(struct server *server, struct client *client)
{
	struct call call = { .server = server,
			     .client = client,
			     .given = MESSAGE_NO_FDS };
	int err = message_receive(client->watch.fd, &call.request,
				  sizeof(call.request), &call.brought);

	if (err == -EAGAIN)
		return 0;
	/*
	 * After these two a message was taken, and its sender awaits a reply.
	 */
	if (err && err != -EPROTO && err != -EMFILE)
		return err;
	call.reply.status = err ? err : dispatch(&call);
	message_fds_close(&call.brought);
	err = message_send(client->watch.fd, &call.reply, sizeof(call.reply),
			   &call.given);
	if (call.delivered)
		introduction_free(call.delivered);
	return err;
}
