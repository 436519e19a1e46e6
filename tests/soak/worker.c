/* One of the soak's processes. usage: worker BOARD NUMBER SEED */
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <poll.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "session.h"

/* What the libraries keep for good is far less. */
#define HEAP_LEFT_MAX (512 * KIB)

struct board *board;
struct desk *desk;
struct ibv_context *contexts[2];
uint64_t seed;

static struct session sessions[WORKERS];
/* Listing the devices has mapped the fabric, which stays. */
static int descriptors_before, mappings_before;

static int count_shared_mappings(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	char line[512];
	int count = 0;

	while (fgets(line, sizeof(line), maps))
		count += !!strstr(line, "/memfd:softhca");
	fclose(maps);
	return count;
}

static void leave(void)
{
	struct mallinfo2 heap;

	for (int i = 0; i < WORKERS; i++)
		session_close(&sessions[i]);
	for (int i = 0; i < 2; i++)
		require(!ibv_close_device(contexts[i]),
			"cannot close a device");
	heap = mallinfo2();
	require(count_descriptors() == descriptors_before,
		"descriptors are left");
	require(count_entries("/proc/self/task") == 1, "a thread is left");
	require(count_shared_mappings() == mappings_before,
		"shared memory is left");
	require(heap.uordblks + heap.hblkhd < HEAP_LEFT_MAX,
		"%zu bytes of heap are left", heap.uordblks + heap.hblkhd);
	exit(0);
}

/* Leaves at a fatal one. */
static void take_events(struct ibv_context *context)
{
	struct pollfd waiting = { context->async_fd, POLLIN, 0 };
	struct ibv_async_event event;

	while (poll(&waiting, 1, 0) == 1 &&
	       !ibv_get_async_event(context, &event)) {
		ibv_ack_async_event(&event);
		if (event.event_type != IBV_EVENT_DEVICE_FATAL)
			continue;
		require(load_acquire(&board->phase) == PHASE_DAEMON_KILLED,
			"the device has failed");
		leave();
	}
}

void verb_failed(const char *call)
{
	require(load_acquire(&board->phase) == PHASE_DAEMON_KILLED,
		"%s failed: %s", call, strerror(errno));
	for (;; usleep(1000))
		take_events(contexts[0]);
}

int main(int argc, char **argv)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	int fd = argc == 4 ? open(argv[1], O_RDWR) : -1;

	require(fd >= 0 && devices && devices[0] && devices[1],
		"only the soak starts this");
	board = mmap(NULL, sizeof(*board), PROT_READ | PROT_WRITE, MAP_SHARED,
		     fd, 0);
	desk = &board->desks[strtoul(argv[2], NULL, 10)];
	seed = strtoull(argv[3], NULL, 10);
	mappings_before = count_shared_mappings();
	descriptors_before = count_descriptors();
	for (int i = 0; i < 2; i++) {
		struct ibv_context *context = ibv_open_device(devices[i]);

		require(context, "cannot open a device");
		contexts[!strcmp(devices[i]->name, "mlx5_1")] = context;
	}
	ibv_free_device_list(devices);
	/* The peers learn that its last life's sessions are over. */
	for (int i = 0; i < WORKERS; i++) {
		sessions[i].peer = i;
		store_release(&desk->offers[i].doomed, desk->offers[i].session);
	}
	store_release(&desk->is_ready, true);

	while (load_acquire(&board->phase) != PHASE_LEAVE) {
		bool worked = false;

		for (int i = 0; i < WORKERS; i++)
			worked |= &board->desks[i] != desk &&
				  session_step(&sessions[i]);
		take_events(contexts[0]);
		take_events(contexts[1]);
		store_relaxed(&desk->turns, desk->turns + 1);
		/* Then the background thread serves the peers. */
		if (!worked || !choose(16))
			usleep(choose(4000));
	}
	leave();
}
