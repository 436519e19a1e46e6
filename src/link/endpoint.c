#include "link/endpoint.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "base/debuggers.h"
#include "base/log.h"
#include "base/random.h"
#include "base/shared_memory.h"
#include "link/census.h"
#include "link/direct.h"
#include "link/path.h"
#include "link/peer.h"
#include "link/switch.h"
#include "link/transit.h"

struct endpoint endpoint;

static int create_home(struct message_fds *fds)
{
	int fd = shared_memory_create("softhca-home", sizeof(struct home_file));

	if (fd < 0)
		return fd;
	fds->fd[FD_HOME] = fd;
	endpoint.home = shared_memory_map(fd, sizeof(struct home_file));
	if (!endpoint.home)
		return -errno;

	endpoint.direct_allowed = !environment_flag(ENV_NO_DIRECT) &&
				  prctl(PR_GET_DUMPABLE) == 1 &&
				  !valgrind_is_running();
	if (endpoint.direct_allowed) {
		fds->fd[FD_MEMORY] = open("/proc/self/mem", O_RDWR | O_CLOEXEC);
		endpoint.home->canary = direct_map_canary();
	}
	return 0;
}

static int open_capture(uint32_t id)
{
	struct request request = { .type = REQUEST_OPEN_CAPTURE, .index = id };
	struct message_fds take;
	struct reply reply;
	int err = endpoint_call(&request, NULL, &reply, &take);

	return err ? err : take.fd[0];
}

static void prepare_for_faults(void)
{
	const char *scale = getenv(ENV_TIME_SCALE);
	uint32_t units = scale ? strtoul(scale, NULL, 10) : 0;
	uint32_t slot = member_slot(endpoint.id);

	endpoint.time_scale = units ? units / TIME_SCALE_UNITS : 1;
	endpoint.loss_state = random_mix(slot);
	endpoint.dice.salt = endpoint.member->host;
	endpoint.capture = (struct capture_writer){ endpoint.fabric, slot + 1,
						    open_capture };
	/* Events from before now are not for this process. */
	for (size_t i = 0; i < FAULTS_MAX; i++) {
		const struct fault_rule *rule =
			&endpoint.fabric->faults.rules[i];

		endpoint.announced[i] = (struct announcements){
			rule->id, load_relaxed(&rule->announcements)
		};
	}
}

static int join(const struct attachment *attachment, struct message_fds *fds)
{
	struct request request = { .type = REQUEST_JOIN,
				   .index = attachment->host_index };
	struct reply reply;
	int err = daemon_connect(attachment->directory);

	if (err >= 0)
		err = hidden_fd_adopt(&endpoint.socket, err);
	if (!err)
		err = create_home(fds);
	if (!err)
		err = endpoint_call(&request, fds, &reply, NULL);
	if (err)
		return err;
	/* Epochs start at random, so a later daemon's ids are not in here. */
	if (!member_is_alive(attachment->fabric, reply.member))
		return -ENODEV;
	endpoint.fabric = attachment->fabric;
	endpoint.id = reply.member;
	endpoint.member = fabric_member(endpoint.fabric, endpoint.id);
	prepare_for_faults();
	endpoint_refresh();
	return 0;
}

int endpoint_join(void)
{
	const struct attachment *attachment = fabric_attachment();
	struct message_fds fds = MESSAGE_NO_FDS;
	int err;

	if (!attachment)
		return -ENODEV;
	err = join(attachment, &fds);
	message_fds_close(&fds);
	if (!err)
		return 0;
	endpoint_leave();
	if (err == -ENOENT || err == -ECONNREFUSED || err == -ENODEV)
		return refuse(-ENODEV, "the fabric in %s has stopped",
			      attachment->directory);
	return refuse(err, "cannot join the fabric in %s: %s",
		      attachment->directory, strerror(-err));
}

void endpoint_leave(void)
{
	transit_expedite();
	transit_destroy();
	capture_release(&endpoint.capture, true);
	list_for_each(struct peer, peer, &endpoint.peers, node)
		peer_destroy(peer);
	path_destroy_all();
	if (endpoint.home) {
		direct_unmap_canary(endpoint.home->canary);
		munmap(endpoint.home, sizeof(struct home_file));
	}
	if (endpoint.steering)
		munmap(endpoint.steering, sizeof(struct steering));
	hidden_fd_close(&endpoint.socket);
	endpoint_forget();
}

void endpoint_forget(void)
{
	memset(&endpoint, 0, sizeof(endpoint));
	direct_forget_thread();
	switch_forget();
}

int endpoint_call(struct request *request, const struct message_fds *give,
		  struct reply *reply, struct message_fds *take)
{
	int err = daemon_call(hidden_fd_number(&endpoint.socket), request, give,
			      reply, take);

	if (err != -EPIPE)
		return err;
	endpoint.daemon_lost = true;
	return -EIO;
}

int endpoint_map_steering(void)
{
	struct request request = { .type = REQUEST_STEERING };
	struct message_fds take;
	struct reply reply;
	int err;

	if (endpoint.steering)
		return 0;
	err = endpoint_call(&request, NULL, &reply, &take);
	if (err)
		return refuse(err, "cannot get the steering tables: %s",
			      strerror(-err));
	endpoint.steering =
		shared_memory_map(take.fd[0], sizeof(struct steering));
	message_fds_close(&take);
	return endpoint.steering ? 0 : -ENOMEM;
}

int endpoint_claim(enum steering_resource resource, uint32_t *index)
{
	struct request request = { .type = REQUEST_CLAIM,
				   .resource = { resource } };
	struct reply reply;
	int err = endpoint_call(&request, NULL, &reply, NULL);

	if (!err)
		*index = reply.index;
	return err;
}

void endpoint_release(enum steering_resource resource, uint32_t index)
{
	struct request request = { .type = REQUEST_RELEASE,
				   .resource = { resource, index } };
	struct reply reply;

	/* It fails only when the daemon, and so the entry, has gone. */
	if (index)
		endpoint_call(&request, NULL, &reply, NULL);
}

void endpoint_check_daemon(void)
{
	char byte;

	/* The daemon never speaks first, so only "nothing yet" is healthy. */
	if (syscall(SYS_recvfrom, hidden_fd_number(&endpoint.socket), &byte, 1,
		    MSG_DONTWAIT | MSG_PEEK, NULL, NULL) >= 0 ||
	    (errno != EAGAIN && errno != EINTR))
		endpoint.daemon_lost = true;
}

void endpoint_refresh(void)
{
	const struct fabric *fabric = endpoint.fabric;

	endpoint.generation = fabric_generation(fabric);
	endpoint.epoch++;
	endpoint.fault_kinds = load_acquire(&fabric->faults.kinds);
	endpoint.intercepts = fabric_intercepts(fabric);
	capture_release(&endpoint.capture, false);
	if (!(endpoint.fault_kinds & KINDS_THAT_HOLD))
		transit_expedite();
}

void endpoint_make_stale(void)
{
	endpoint.generation = fabric_generation(endpoint.fabric) - 1;
}
