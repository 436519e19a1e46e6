/* An open rdma_cm device, which is an event channel, and its commands. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "kernel/ucma.h"
#include "kernel/ucma/link.h"

#define ABSENT UINT16_MAX
#define TEARDOWN_TIME (5 * MILLISECOND)
#define TEARDOWN_STEPS 50

struct command {
	int (*perform)(struct call *call);
	/*
	 * Where the request has its id and its response's address, or ABSENT.
	 */
	uint16_t id_at;
	uint16_t response_at;
	uint16_t least_in;
	uint16_t least_out;
	/* The call's name, if the id must have a device. */
	const char *needs_device;
};

#define AT(request, member) offsetof(struct rdma_ucm_##request, member)
#define SIZE(name) sizeof(struct rdma_ucm_##name)
#define ORDER(request) AT(request, id), ABSENT, SIZE(request), 0
#define QUESTION(request, least_out)                                           \
	AT(request, id), AT(request, response), SIZE(request), least_out
#define ANONYMOUS(request, least_out)                                          \
	ABSENT, AT(request, response), SIZE(request), least_out
#define CMD(name) [RDMA_USER_CM_CMD_##name]

/* Older programs leave out what has been added to a request or a response. */
static const struct command commands[] = {
	CMD(CREATE_ID) = { ucma_create_id,
			   ANONYMOUS(create_id, SIZE(create_id_resp)) },
	CMD(DESTROY_ID) = { ucma_destroy_id,
			    QUESTION(destroy_id, SIZE(destroy_id_resp)) },
	CMD(BIND_IP) = { ucma_bind_ip, ORDER(bind_ip) },
	CMD(RESOLVE_IP) = { ucma_resolve_ip, ORDER(resolve_ip) },
	CMD(RESOLVE_ROUTE) = { ucma_resolve_route, ORDER(resolve_route),
			       "rdma_resolve_route" },
	CMD(QUERY_ROUTE) = { ucma_query_route,
			     QUESTION(query,
				      AT(query_route_resp, ibdev_index)) },
	CMD(CONNECT) = { ucma_connect, AT(connect, id), ABSENT,
			 AT(connect, ece), 0, "rdma_connect" },
	CMD(LISTEN) = { ucma_listen, ORDER(listen) },
	CMD(ACCEPT) = { ucma_accept, AT(accept, id), ABSENT, AT(accept, ece), 0,
			"rdma_accept" },
	CMD(REJECT) = { ucma_reject, ORDER(reject), "rdma_reject" },
	CMD(DISCONNECT) = { ucma_disconnect, ORDER(disconnect) },
	CMD(INIT_QP_ATTR) = { ucma_init_qp_attr,
			      QUESTION(init_qp_attr,
				       sizeof(struct ib_uverbs_qp_attr)),
			      "rdma_init_qp_attr" },
	CMD(GET_EVENT) = { ucma_get_event,
			   ANONYMOUS(get_event, AT(event_resp, reserved)) },
	CMD(SET_OPTION) = { ucma_set_option, ORDER(set_option) },
	CMD(NOTIFY) = { ucma_notify, ORDER(notify), "rdma_notify" },
	CMD(JOIN_IP_MCAST) = { ucma_join_ip_mcast,
			       QUESTION(join_ip_mcast, SIZE(create_id_resp)),
			       "rdma_join_multicast" },
	CMD(LEAVE_MCAST) = { ucma_leave_mcast,
			     ANONYMOUS(destroy_id, SIZE(destroy_id_resp)) },
	CMD(MIGRATE_ID) = { ucma_migrate_id,
			    ANONYMOUS(migrate_id, SIZE(migrate_resp)) },
	CMD(QUERY) = { ucma_query, QUESTION(query, SIZE(query_path_resp)) },
	CMD(BIND) = { ucma_bind, ORDER(bind) },
	CMD(RESOLVE_ADDR) = { ucma_resolve_addr, ORDER(resolve_addr) },
	CMD(JOIN_MCAST) = { ucma_join_mcast,
			    QUESTION(join_mcast, SIZE(create_id_resp)),
			    "rdma_join_multicast" },
};

union any_request {
	struct rdma_ucm_accept largest;
	uint8_t bytes[SIZE(accept)];
};

static int perform(const struct command *command, struct call *call)
{
	uint32_t handle;

	if (command->id_at != ABSENT) {
		memcpy(&handle, (const char *)call->in + command->id_at,
		       sizeof(handle));
		call->id = id_find(handle);
		if (!call->id || call->id->member)
			return -ENOENT;
		if (call->id->channel != call->channel)
			return -EINVAL;
		if (command->needs_device && !id_has_device(call->id))
			return refuse(-EINVAL,
				      "%s needs an id that is bound to a "
				      "device's address, or has resolved one",
				      command->needs_device);
	}
	return command->perform(call);
}

/* Like Linux's wait, sem_wait() goes on after a handler with SA_RESTART. */
static int await_event(struct call *call)
{
	struct channel *channel = call->channel;
	bool may_wait = !(fcntl(hidden_fd_number(&channel->ready), F_GETFL) &
			  O_NONBLOCK);

	for (;;) {
		int err;

		ucma_lock();
		err = ucma_get_event(call);
		channel->absent_waiter = pthread_self();
		channel->has_absent_waiter = may_wait && !err;
		ucma_unlock();
		if (err != -EAGAIN || !may_wait)
			return err;
		if (sem_wait(&channel->arrivals))
			return -errno;
	}
}

static bool is_left_to_absent_waiter(const struct channel *channel)
{
	return list_is_empty(&channel->ids) && channel->has_absent_waiter &&
	       !pthread_equal(channel->absent_waiter, pthread_self());
}

/*
 * Taking a real connection down takes milliseconds. Programs such as rping
 * count on their event thread to be waiting again by the time they close its
 * channel.
 */
static int perform_in_time(const struct command *command, struct call *call)
{
	struct timespec pause = to_timespec(TEARDOWN_TIME / TEARDOWN_STEPS);
	int err;

	ucma_lock();
	err = perform(command, call);
	for (int i = 0;
	     command->perform == ucma_destroy_id && i < TEARDOWN_STEPS &&
	     is_left_to_absent_waiter(call->channel);
	     i++) {
		ucma_unlock();
		syscall(SYS_nanosleep, &pause, NULL);
		ucma_lock();
	}
	ucma_unlock();
	return err;
}

static ssize_t ucma_write(struct file *file, const void *data, size_t size)
{
	union any_request request = { .bytes = { 0 } };
	struct call call = { container_of(file, struct channel, file),
			     .in = &request };
	const struct command *command;
	struct rdma_ucm_cmd_hdr header;
	uint64_t response;
	int err;

	if (link_is_inherited(call.channel->fork_count))
		return refuse(-EACCES, "a forked child cannot use its parent's "
				       "rdma_cm channel");
	if (size < sizeof(header))
		return -EINVAL;
	memcpy(&header, data, sizeof(header));
	if (header.cmd >= ARRAY_SIZE(commands) ||
	    sizeof(header) + header.in > size)
		return -EINVAL;
	command = &commands[header.cmd];
	if (!command->perform)
		return -ENOSYS;
	if (header.out < command->least_out)
		return -ENOSPC;
	if (header.in < command->least_in)
		return -EINVAL;
	memcpy(&request, (const char *)data + sizeof(header),
	       MIN(header.in, sizeof(request)));
	if (command->response_at != ABSENT) {
		memcpy(&response, request.bytes + command->response_at,
		       sizeof(response));
		call.out = to_pointer(response);
		call.out_size = header.out;
		if (!call.out)
			return -EFAULT;
	}
	err = command->perform == ucma_get_event
		      ? await_event(&call)
		      : perform_in_time(command, &call);
	return err ? err : (ssize_t)size;
}

static ssize_t ucma_read(struct file *file, void *data, size_t size)
{
	return -EINVAL;
}

static void ucma_release(struct file *file)
{
	struct channel *channel = container_of(file, struct channel, file);
	struct id *id;

	if (link_is_inherited(channel->fork_count))
		return;
	ucma_lock();
	while ((id = list_first(&channel->ids, struct id, channel_node)))
		id_destroy(id);
	ucma_unlock();
	hidden_fd_close(&channel->ready);
	sem_destroy(&channel->arrivals);
	free(channel);
	link_put();
}

static const struct file_ops ucma_ops = {
	.read = ucma_read,
	.write = ucma_write,
	.release = ucma_release,
};

static bool opened;

bool ucma_has_been_opened(void)
{
	return load_relaxed(&opened);
}

int ucma_open(unsigned int index, int flags, const struct file_table *table)
{
	struct channel *channel = calloc(1, sizeof(*channel));
	int fd, copy, err;

	if (!channel)
		return -ENOMEM;
	channel->file =
		(struct file){ &ucma_ops, 1, makedev(UCMA_MAJOR, UCMA_MINOR) };
	store_relaxed(&opened, true);
	channel->fork_count = link_get();
	sem_init(&channel->arrivals, 0, 0);
	fd = eventfd(0, flags & (O_CLOEXEC | O_NONBLOCK));
	copy = fd < 0 ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, 0);
	err = copy < 0 ? -errno : hidden_fd_adopt(&channel->ready, copy);
	if (!err)
		err = table->install(fd, &channel->file);
	file_put(&channel->file);
	if (err && fd >= 0)
		close(fd);
	return err ? err : fd;
}
