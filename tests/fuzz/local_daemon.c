#include "local_daemon.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "daemon/faults.h"
#include "daemon/mad/plane.h"

#define SOCKET_TYPE (SOCK_SEQPACKET | SOCK_NONBLOCK)
/* A server that is still busy after this many turns would spin for ever. */
#define MOST_TURNS 1000

struct server server;

static const struct sockaddr_un address = { AF_UNIX, DAEMON_SOCKET_NAME };
static int ended_process;
static int kept[4 * KIB];
static size_t kept_count;

static int keep(int fd)
{
	require(fd >= 0 && kept_count < ARRAY_SIZE(kept));
	return kept[kept_count++] = fd;
}

/* The descriptor keeps the model as it was made. */
static void map_fresh_model(void)
{
	require(mmap(server.fabric, server.fabric->size, PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_FIXED, server.model_fd,
		     0) != MAP_FAILED);
}

void local_start(void)
{
	int listener = socket(AF_UNIX, SOCKET_TYPE, 0);
	pid_t child = fork();
	sigset_t none;

	if (!child)
		_exit(0);
	ended_process = (int)syscall(SYS_pidfd_open, child, 0);
	require(ended_process >= 0 && waitpid(child, NULL, 0) == child);
	unlink(address.sun_path);
	require(!bind(listener, (const struct sockaddr *)&address,
		      sizeof(address)) &&
		!listen(listener, 1));
	sigemptyset(&none);
	require(!server_init(&server, listener, &none));
	map_fresh_model();
}

static bool is_pidfd(int fd)
{
	return syscall(SYS_pidfd_send_signal, fd, 0, NULL, 0) && errno == ESRCH;
}

static void serve(bool processes_end)
{
	bool busy = true;

	for (int turn = 0; busy; turn++) {
		struct epoll_event events[256];
		int count =
			epoll_wait(server.epoll, events, ARRAY_SIZE(events), 0);

		require(turn < MOST_TURNS);
		busy = false;
		for (int i = 0; i < count; i++) {
			struct watch *watch = events[i].data.ptr;

			if (!processes_end && is_pidfd(watch->fd))
				continue;
			busy |= watch != &server.mad->timer;
			watch->ready(&server, watch);
		}
	}
}

void local_serve(void)
{
	serve(false);
}

void local_skip_time(void)
{
	plane_expire(server.mad, UINT64_MAX);
}

void local_reset(void)
{
	while (kept_count)
		close(kept[--kept_count]);
	serve(true);
	require(list_is_empty(&server.clients));
	require(list_is_empty(&server.holds));
	require(!server.members.count && !server.servants);
	require(!server.mad->cm.by_local_id.root && !server.mad->cm.ports.root);
	faults_clear(&server);
	for (int i = 0; i < MOST_TURNS && server.mad->earliest; i++)
		local_skip_time();
	server.permanent = server.stopping = false;
	map_fresh_model();
}

int local_connect(void)
{
	int fd = keep(socket(AF_UNIX, SOCKET_TYPE, 0));

	require(!connect(fd, (const struct sockaddr *)&address,
			 sizeof(address)));
	local_serve();
	return fd;
}

int local_socket_pair(int *far)
{
	int ends[2];

	require(!socketpair(AF_UNIX, SOCKET_TYPE, 0, ends));
	*far = ends[1];
	return keep(ends[0]);
}

int local_pidfd(void)
{
	return ended_process;
}

struct reply local_ask(int connection, const void *request, size_t size,
		       const struct message_fds *fds)
{
	struct message_fds given;
	struct reply reply;

	message_send(connection, request, size, fds);
	local_serve();
	if (message_receive(connection, &reply, sizeof(reply), &given))
		return (struct reply){ .status = -EPIPE };
	message_fds_close(&given);
	return reply;
}
