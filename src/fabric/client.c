/* Calls that libc makes cancellation points are raw here. */
#include "fabric/client.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/log.h"
#include "base/shared_memory.h"

static int check_private(const char *path, int fd)
{
	struct stat status;

	if (fstat(fd, &status))
		return refuse(-errno, "cannot examine %s: %m", path);
	if (status.st_uid != geteuid())
		return refuse(-EACCES, "%s belongs to user %u, not to user %u",
			      path, status.st_uid, geteuid());
	if ((status.st_mode & ACCESSPERMS) != S_IRWXU)
		return refuse(-EACCES, "%s has mode %04o, and must have 0700",
			      path, status.st_mode & ACCESSPERMS);
	return 0;
}

int private_directory_open(const char *path, int flags)
{
	int fd = (int)syscall(SYS_openat, AT_FDCWD, path,
			      flags | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	int err;

	if (fd < 0 && errno == ENOENT)
		return -ENOENT;
	if (fd < 0 && errno == ENOTDIR)
		return refuse(-ENOTDIR,
			      "%s must be a directory, and not a link to one",
			      path);
	if (fd < 0)
		return refuse(-errno, "cannot open %s: %m%s", path,
			      errno == EACCES ? "; is it another user's?" : "");
	err = check_private(path, fd);
	if (!err)
		return fd;
	syscall(SYS_close, fd);
	return err;
}

int daemon_address(const char *directory, int fd, struct sockaddr_un *address)
{
	const int room = sizeof(address->sun_path);

	*address = (struct sockaddr_un){ .sun_family = AF_UNIX };
	if (snprintf(address->sun_path, room, "%s/" DAEMON_SOCKET_NAME,
		     directory) < room)
		return 0;
	if (access("/proc/self/fd", F_OK))
		return refuse(
			-ENAMETOOLONG,
			"without /proc, %s is too long a path for a socket",
			directory);
	snprintf(address->sun_path, room,
		 "/proc/self/fd/%d/" DAEMON_SOCKET_NAME, fd);
	return 0;
}

int socket_peer(int socket, pid_t *pid)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size))
		return -errno;
	if (peer.uid != geteuid())
		return -EACCES;
	*pid = peer.pid;
	return 0;
}

static int timed_out(void)
{
	return refuse(-ETIMEDOUT,
		      "the fabric's daemon does not answer: is it stopped?");
}

static int connect_socket(int fd, const struct sockaddr_un *address,
			  int seconds)
{
	struct timeval timeout = { .tv_sec = seconds };
	pid_t pid;

	setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout));
	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout));
	while (syscall(SYS_connect, fd, address, sizeof(*address))) {
		if (errno == ENOENT || errno == ECONNREFUSED)
			return -errno;
		if (errno == EAGAIN)
			return timed_out();
		if (errno != EINTR)
			return refuse(-errno, "cannot connect to %s: %m",
				      address->sun_path);
	}
	if (socket_peer(fd, &pid))
		return refuse(-EACCES, "%s is served by another user",
			      address->sun_path);
	return 0;
}

int daemon_connect_within(const char *directory, int seconds)
{
	int directory_fd = private_directory_open(directory, O_PATH);
	struct sockaddr_un address;
	int fd, err;

	if (directory_fd < 0)
		return directory_fd;
	fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	err = fd < 0 ? refuse(-errno, "cannot make a socket: %m")
		     : daemon_address(directory, directory_fd, &address);
	if (!err)
		err = connect_socket(fd, &address, seconds);
	syscall(SYS_close, directory_fd);
	if (err && fd >= 0)
		syscall(SYS_close, fd);
	return err ? err : fd;
}

int daemon_connect(const char *directory)
{
	return daemon_connect_within(directory, 0);
}

static int layout_mismatch(void)
{
	return refuse(-EPROTO,
		      "the fabric was started by another version of softhca "
		      "(this one has layout %d): end it with that version's "
		      "`softhca down`, or use another --fabric",
		      FABRIC_LAYOUT);
}

int daemon_call(int socket, struct request *request,
		const struct message_fds *give, struct reply *reply,
		struct message_fds *take)
{
	struct message_fds received = MESSAGE_NO_FDS;
	int err;

	request->layout = FABRIC_LAYOUT;
	err = message_send(socket, request, sizeof(*request), give);
	if (!err)
		err = message_receive(socket, reply, sizeof(*reply), &received);
	if (err == -EAGAIN)
		err = timed_out();
	if (!err)
		err = reply->status;
	if (err || !take)
		message_fds_close(&received);
	if (take)
		*take = received;
	return err == -EPROTO ? layout_mismatch() : err;
}

static int map_model(int fd, struct fabric **out)
{
	struct fabric *fabric;
	struct stat status;
	size_t size;

	if (fstat(fd, &status) || (size_t)status.st_size < sizeof(*fabric))
		return layout_mismatch();
	size = status.st_size;
	fabric = shared_memory_map(fd, size);
	if (!fabric)
		return refuse(-errno, "cannot map the fabric's %zu bytes: %m",
			      size);
	if (fabric->magic != FABRIC_MAGIC || fabric->layout != FABRIC_LAYOUT ||
	    fabric->size != size) {
		munmap(fabric, size);
		return layout_mismatch();
	}
	madvise(fabric, size, MADV_DOFORK);
	*out = fabric;
	return 0;
}

int daemon_attach(int socket, const char *host, struct fabric **fabric,
		  uint32_t *host_index)
{
	struct request request = { .type = REQUEST_ATTACH };
	struct message_fds fds;
	struct reply reply;
	int err;

	memcpy(request.host, host, strnlen(host, sizeof(request.host)));
	err = daemon_call(socket, &request, NULL, &reply, &fds);
	if (err == -EPIPE || err == -EPROTO || err == -ETIMEDOUT)
		return err;
	if (err == -ENXIO)
		return refuse(err,
			      "the topology has no host '%s': "
			      "`softhca status --all` lists those it has",
			      host);
	if (err)
		return refuse(err, "cannot attach host '%s': %s", host,
			      err == -ENOSPC ? "every switch port is taken"
					     : strerror(-err));
	if (fabric)
		err = map_model(fds.fd[0], fabric);
	message_fds_close(&fds);
	if (!err)
		*host_index = reply.index;
	return err;
}

/* Written once, under attach_once. A failure leaves `host` NULL. */
static struct attachment attachment;
static pthread_once_t attach_once = PTHREAD_ONCE_INIT;

static int attach_to(const char *directory, const char *host)
{
	int socket = daemon_connect(directory);
	int err;

	if (socket < 0)
		return socket;
	err = daemon_attach(socket, host, &attachment.fabric,
			    &attachment.host_index);
	syscall(SYS_close, socket);
	return err;
}

static void attach(void)
{
	/* A copy, because the program may change its environment. */
	static char directory[PATH_MAX];
	const char *value = getenv(ENV_FABRIC_DIRECTORY);
	char host[HOST_NAME_SIZE];
	int err;

	if (!value || !*value) {
		log_line(ENV_FABRIC_DIRECTORY
			 " is not set: start the program with `softhca run`");
		return;
	}
	snprintf(directory, sizeof(directory), "%s", value);
	if (host_name_expand(getenv(ENV_HOST), host))
		return;
	err = attach_to(directory, host);
	if (err == -ENOENT || err == -ECONNREFUSED || err == -EPIPE)
		log_line("no fabric is running in %s", directory);
	if (err)
		return;
	attachment.directory = directory;
	attachment.host = fabric_host(attachment.fabric, attachment.host_index);
	if (attachment.host)
		log_set_host(attachment.host->name);
}

const struct attachment *fabric_attachment(void)
{
	int saved_errno = errno;

	pthread_once(&attach_once, attach);
	errno = saved_errno;
	return attachment.host ? &attachment : NULL;
}
