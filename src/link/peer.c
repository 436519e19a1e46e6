#include "link/peer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "base/log.h"
#include "base/shared_memory.h"
#include "link/direct.h"

/* Two looks at a heartbeat prove nothing about now if further apart. */
#define HEARTBEAT_FRESH MILLISECOND

static struct peer *find(uint32_t id)
{
	struct peer *peer = endpoint.peer_in_slot[member_slot(id)];

	return peer && peer->id == id ? peer : NULL;
}

/* Takes from `fds` what it keeps. */
static struct peer *find_or_create(uint32_t id, pid_t pid,
				   struct message_fds *fds)
{
	struct peer *peer = find(id);

	if (peer)
		return peer;
	peer = calloc(1, sizeof(*peer));
	if (!peer)
		return NULL;
	peer->home = shared_memory_map(fds->fd[FD_HOME], sizeof(struct home));
	if (!peer->home) {
		free(peer);
		return NULL;
	}
	peer->id = id;
	peer->member = fabric_member(endpoint.fabric, id);
	if (endpoint.direct_allowed) {
		direct_meet(peer, pid, fds->fd[FD_MEMORY]);
		fds->fd[FD_MEMORY] = -1;
	}
	list_append(&endpoint.peers, &peer->node);
	if (peer_is_alive(peer))
		endpoint.peer_in_slot[member_slot(id)] = peer;
	else
		endpoint_make_stale(); /* So that it is drained and retired. */
	return peer;
}

static APART int introduce(uint32_t id, int ring_fd, struct peer **out)
{
	struct request request = { .type = REQUEST_CONNECT, .member = id };
	struct message_fds give = MESSAGE_NO_FDS, take;
	struct ring *ring = shared_memory_map(ring_fd, sizeof(*ring));
	struct reply reply;
	int err;

	if (!ring)
		return -ENOMEM;
	give.fd[FD_RING] = ring_fd;
	err = endpoint_call(&request, &give, &reply, &take);
	if (!err) {
		*out = find_or_create(id, reply.pid, &take);
		message_fds_close(&take);
	}
	if (err || !*out) {
		munmap(ring, sizeof(*ring));
		return err ? err : -ENOMEM;
	}
	(*out)->out.ring = ring;
	return 0;
}

struct peer *peer_connect(uint32_t id)
{
	struct peer *peer = find(id);
	int fd, err;

	if (likely(peer && peer->out.ring))
		return peer;
	if (!member_is_alive(endpoint.fabric, id))
		return NULL;
	err = fd = shared_memory_create("softhca-ring", sizeof(struct ring));
	if (fd >= 0) {
		err = introduce(id, fd, &peer);
		syscall(SYS_close, fd);
	}
	if (err && err != -ESRCH && err != -EIO)
		explain("cannot open a ring to process %d: %s",
			fabric_member(endpoint.fabric, id)->pid,
			strerror(-err));
	return err ? NULL : peer;
}

void peer_destroy(struct peer *peer)
{
	if (find(peer->id) == peer)
		endpoint.peer_in_slot[member_slot(peer->id)] = NULL;
	list_remove(&endpoint.peers, &peer->node);
	list_remove(&endpoint.watched, &peer->watched_node);
	list_remove(&endpoint.owing, &peer->owing_node);
	if (peer->out.ring)
		munmap(peer->out.ring, sizeof(struct ring));
	if (peer->in.ring)
		munmap(peer->in.ring, sizeof(struct ring));
	munmap(peer->home, sizeof(struct home));
	direct_part(peer);
	free(peer);
}

static void watch(struct peer *peer)
{
	if (!peer || !peer->in.ring)
		return;
	store_relaxed(&peer->in.ring->watched, true);
	peer->in.idle_at = UINT64_MAX;
	list_append(&endpoint.watched, &peer->watched_node);
}

static int accept_introduction(void)
{
	struct request request = { .type = REQUEST_ACCEPT };
	struct ring *ring = NULL;
	struct message_fds take;
	struct reply reply;
	struct peer *peer;
	int err = endpoint_call(&request, NULL, &reply, &take);

	if (err)
		return err;
	peer = find_or_create(reply.member, reply.pid, &take);
	if (peer)
		ring = shared_memory_map(take.fd[FD_RING], sizeof(*ring));
	message_fds_close(&take);
	if (!ring)
		return -ENOMEM;
	/* A second ring means that the peer could not use its first. */
	if (peer->in.ring)
		munmap(peer->in.ring, sizeof(*ring));
	peer->in = (struct inbound){ .ring = ring };
	store_relaxed(&ring->takes_loans, peer->pid != 0);
	watch(peer);
	return 0;
}

/* The daemon hands an introduction over only once, so it must fit. */
static bool has_room_for_descriptors(void)
{
	struct message_fds spare;
	bool room = true;

	for (int i = 0; i < MESSAGE_MAX_FDS; i++) {
		spare.fd[i] = (int)syscall(SYS_fcntl,
					   hidden_fd_number(&endpoint.socket),
					   F_DUPFD_CLOEXEC, 0);
		room &= spare.fd[i] >= 0;
	}
	message_fds_close(&spare);
	return room || refuse(false, "another process waits to connect, and "
				     "this one has no free descriptors");
}

APART void peer_notice_arrivals(void)
{
	struct home *home = endpoint.home;
	uint32_t waiting = load_acquire(&endpoint.member->introductions);

	for (; endpoint.introductions != waiting && has_room_for_descriptors();
	     endpoint.introductions++) {
		int err = accept_introduction();

		if (err && err != -EAGAIN && err != -EIO)
			explain("cannot take a ring from another process: %s",
				strerror(-err));
	}
	for (uint64_t words = exchange(&home->any_ready, 0); words;
	     words &= words - 1) {
		unsigned int word = __builtin_ctzll(words);

		for (uint64_t bits = exchange(&home->ready[word], 0); bits;
		     bits &= bits - 1)
			watch(endpoint.peer_in_slot[word * 64 +
						    __builtin_ctzll(bits)]);
	}
}

/*
 * A producer reads `watched` with no fence after its record. So a ring stays in
 * the list for one more round after the flag is cleared, by which time any such
 * record has shown.
 */
void peer_unwatch_idle(void)
{
	list_for_each(struct peer, peer, &endpoint.watched, watched_node) {
		struct inbound *in = &peer->in;
		bool idle = in->idle_at == in->tail &&
			    !ring_has_record(in->ring, in->tail);

		in->idle_at = in->tail;
		if (load_relaxed(&in->ring->watched) == idle)
			store_relaxed(&in->ring->watched, !idle);
		else if (idle)
			list_remove(&endpoint.watched, &peer->watched_node);
	}
}

void peer_mark_ready(struct peer *peer)
{
	uint32_t slot = member_slot(endpoint.id);

	__sync_fetch_and_or(&peer->home->ready[slot / 64], 1ULL << slot % 64);
	__sync_fetch_and_or(&peer->home->any_ready, 1ULL << slot / 64);
}

bool peer_is_polling(const struct peer *peer, uint64_t patience)
{
	uint32_t heartbeat = load_relaxed(&peer->member->heartbeat);
	uint64_t deadline = clock_now() + patience;

	while (load_relaxed(&peer->member->heartbeat) == heartbeat)
		if (clock_now() > deadline)
			return false;
	return true;
}

bool peer_is_serving(struct peer *peer, uint64_t now)
{
	uint32_t heartbeat = load_relaxed(&peer->member->heartbeat);
	bool moved = heartbeat != peer->last_heartbeat;
	bool fresh = now - peer->last_look < HEARTBEAT_FRESH;

	peer->last_heartbeat = heartbeat;
	peer->last_look = now;
	if (!moved)
		member_wake(peer->member, MEMBER_POLLING);
	return moved && fresh;
}
