#include "kernel/ucma/link.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/guest_thread.h"
#include "base/log.h"
#include "kernel/umad/connect.h"

/* Set in the handles of leases, and in that of no id. */
#define LEASE_HANDLE 0x80000000U

/* Covers `channels`, and the link's end. Taken before `lock`. */
static pthread_mutex_t lifecycle = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int holder_cancellation;
static uint32_t channels, forks;

static struct {
	struct hidden_fd commands;
	struct hidden_fd notices;
	pthread_t thread;
	bool running;
	bool failed;
	uint32_t last_handle;
	uint32_t leases;
} daemon_link;

void ucma_lock(void)
{
	int cancellation;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
	pthread_mutex_lock(&lock);
	holder_cancellation = cancellation;
}

void ucma_unlock(void)
{
	int cancellation = holder_cancellation;

	pthread_mutex_unlock(&lock);
	pthread_setcancelstate(cancellation, NULL);
}

static bool await_notice(struct cm_notice *notice)
{
	struct message_fds none;
	int err;

	guest_thread_rest();
	err = message_receive(hidden_fd_number(&daemon_link.notices), notice,
			      sizeof(*notice), &none);
	guest_thread_work();
	return !err;
}

static void take_notices(void)
{
	struct cm_notice notice;

	while (await_notice(&notice)) {
		ucma_lock();
		notice_take(&notice);
		ucma_unlock();
	}
	ucma_lock();
	daemon_link.failed = true;
	ids_lose_devices();
	ucma_unlock();
}

static void close_sockets(void)
{
	hidden_fd_close(&daemon_link.commands);
	hidden_fd_close(&daemon_link.notices);
}

static int start(void)
{
	int ends[2], commands, err;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return -errno;
	err = hidden_fd_adopt(&daemon_link.notices, ends[0]);
	commands = err ? err
		       : mad_file_connect(0, MAD_FILE_CM, O_CLOEXEC, ends[1]);
	syscall(SYS_close, ends[1]);
	err = commands < 0 ? commands
			   : hidden_fd_adopt(&daemon_link.commands, commands);
	if (!err)
		err = guest_thread_start(&daemon_link.thread, take_notices);
	if (err)
		close_sockets();
	daemon_link.running = !err;
	return err;
}

/* No channel is left, so only the thread can be using the link. */
static void stop(void)
{
	shutdown(hidden_fd_number(&daemon_link.notices), SHUT_RDWR);
	guest_thread_join(daemon_link.thread);
	close_sockets();
	lease_forget();
	daemon_link.running = daemon_link.failed = false;
}

/* Another thread may have been anywhere, so nothing is read or freed. */
static void forget_in_child(void)
{
	hidden_fd_close_all();
	pthread_mutex_init(&lifecycle, NULL);
	pthread_mutex_init(&lock, NULL);
	memset(&daemon_link, 0, sizeof(daemon_link));
	channels = 0;
	forks++;
	ids_forget_in_child();
	lease_forget();
}

static void watch_forks(void)
{
	pthread_atfork(NULL, NULL, forget_in_child);
}

uint32_t link_get(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, watch_forks);
	pthread_mutex_lock(&lifecycle);
	channels++;
	pthread_mutex_unlock(&lifecycle);
	return forks;
}

void link_put(void)
{
	int cancellation;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
	pthread_mutex_lock(&lifecycle);
	if (!--channels && daemon_link.running)
		stop();
	pthread_mutex_unlock(&lifecycle);
	pthread_setcancelstate(cancellation, NULL);
}

bool link_is_inherited(uint32_t fork_count)
{
	return fork_count != forks;
}

uint32_t link_new_handle(void)
{
	uint32_t *last = &daemon_link.last_handle;

	do
		*last = *last % (CM_FIRST_PASSIVE_HANDLE - 1) + 1;
	while (id_find(*last));
	return *last;
}

static int exchange_messages(struct cm_command *command, struct cm_reply *reply)
{
	struct message_fds none;
	int err = daemon_link.running ? 0 : start();

	if (err)
		return refuse(err, "rdma_cm cannot reach the fabric: %s",
			      strerror(-err));
	command->wants_reply = reply != NULL;
	if (daemon_link.failed ||
	    message_send(hidden_fd_number(&daemon_link.commands), command,
			 sizeof(*command), NULL) ||
	    (reply && message_receive(hidden_fd_number(&daemon_link.commands),
				      reply, sizeof(*reply), &none)))
		return -ENXIO;
	return reply ? reply->status : 0;
}

int link_command(struct id *id, struct cm_command *command,
		 struct cm_reply *reply)
{
	command->handle = id_handle(id);
	id->known_to_daemon = true;
	return exchange_messages(command, reply);
}

int link_send(struct id *id, struct cm_command *command)
{
	command->message.path.port = id->path.port;
	return link_command(id, command, NULL);
}

void link_dismiss(uint32_t handle, enum cm_command_type how)
{
	exchange_messages(&(struct cm_command){ how, handle }, NULL);
}

int link_lease(void)
{
	struct cm_command command = { CM_LEASE,
				      LEASE_HANDLE | daemon_link.leases++ };
	struct cm_reply reply = { 0 };
	int err = exchange_messages(&command, &reply);

	return err ? err : reply.number;
}
