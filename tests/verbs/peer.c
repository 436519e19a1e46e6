/* Other processes, and a socket to each for what RDMA must not carry. */
#include "harness.h"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

struct peer peer_start(const char *host, void (*run)(struct peer *parent))
{
	struct peer parent = { .pid = getpid() }, child;
	int sockets[2];

	assert_ok(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, sockets));
	parent.socket = sockets[0];
	child.socket = sockets[1];
	child.pid = fork();
	assert_return_code(child.pid, errno);
	if (child.pid) {
		close(parent.socket);
		return child;
	}
	close(child.socket);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	/* Only the default host reaches a mirror. */
	if (host && !getenv("SOFTHCA_TEST_MIRROR"))
		setenv("SOFTHCA_HOST", host, 1);
	forget_everything();
	run(&parent);
	close_everything();
	/* A leak check would report what the parent owns. */
	_exit(0);
}

static int wait_for(const struct peer *peer, int flags)
{
	int status = -1;

	WAIT_UNTIL(waitpid(peer->pid, &status, WNOHANG | flags) == peer->pid);
	return status;
}

void peer_finish(struct peer *peer)
{
	assert_int_equal(wait_for(peer, 0), 0);
	close(peer->socket);
}

void peer_kill(struct peer *peer)
{
	assert_ok(kill(peer->pid, SIGKILL));
	assert_int_equal(wait_for(peer, 0), SIGKILL);
	close(peer->socket);
}

void peer_stop(const struct peer *peer)
{
	int status;

	assert_ok(kill(peer->pid, SIGSTOP));
	status = wait_for(peer, WUNTRACED);
	assert_true(WIFSTOPPED(status));
}

void peer_continue(const struct peer *peer)
{
	assert_ok(kill(peer->pid, SIGCONT));
}

void tell(const struct peer *peer, const void *data, size_t size)
{
	assert_int_equal(send(peer->socket, data, size, MSG_NOSIGNAL), size);
}

void hear(const struct peer *peer, void *data, size_t size)
{
	/* Longer than the peer's own waits, whose failures say more. */
	assert_true(readable_within(peer->socket, 2 * PATIENCE_MS));
	if (recv(peer->socket, data, size, MSG_TRUNC) != (ssize_t)size)
		fail_msg("process %d has ended or is out of step", peer->pid);
}

void meet(const struct peer *peer)
{
	char token = 0;

	tell(peer, &token, sizeof(token));
	hear(peer, &token, sizeof(token));
}

struct end *connect_to(const struct peer *peer)
{
	struct end *end = end_create();
	struct address remote;

	tell(peer, &end->local, sizeof(end->local));
	hear(peer, &remote, sizeof(remote));
	end_connect(end, &remote);
	meet(peer);
	return end;
}
