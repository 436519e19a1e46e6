#include "daemon/captures.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/build.h"
#include "daemon/lease.h"

static uint32_t last_id;
static int capture_memory[CAPTURES_MAX];
static struct capture_writer writer;

static void end_capture(struct server *server, const struct lease *lease)
{
	struct fabric *fabric = server->fabric;
	struct capture_table *table = &fabric->captures;

	store_release(&table->used, table->used & ~(1U << lease->index));
	store_release(&table->entries[lease->index].id, 0);
	fabric_changed(fabric);
	capture_release(&writer, false);
	close(capture_memory[lease->index]);
}

int captures_find(uint32_t id)
{
	for (size_t i = 0; id && writer.fabric && i < CAPTURES_MAX; i++)
		if (writer.fabric->captures.entries[i].id == id)
			return capture_memory[i];
	return -ENOENT;
}

static int open_own(uint32_t id)
{
	int fd = captures_find(id);

	return fd < 0 ? fd : fcntl(fd, F_DUPFD_CLOEXEC, 0);
}

struct capture_writer *captures_writer(void)
{
	return &writer;
}

int captures_start(struct server *server, uint32_t port, int memory, int pidfd)
{
	struct fabric *fabric = server->fabric;
	struct capture_table *table = &fabric->captures;
	uint32_t index = __builtin_ctz(~(table->used & CAPTURES_ALL));
	uint32_t id = ++last_id;
	struct stat status;
	int err;

	if ((port != FABRIC_NONE && !fabric_port(fabric, port)) ||
	    fstat(memory, &status) ||
	    (uint64_t)status.st_size < capture_lane_offset(CAPTURE_LANES))
		return -EINVAL;
	if (index == CAPTURES_MAX)
		return -ENOSPC;
	err = lease_start(server, pidfd,
			  (struct lease){ .index = index, .end = end_capture });
	if (err)
		return err;
	writer.fabric = fabric;
	writer.open = open_own;
	capture_memory[index] = memory;
	table->entries[index].port = port;
	store_release(&table->entries[index].id, id);
	store_release(&table->used, table->used | 1U << index);
	fabric_changed(fabric);
	return 0;
}
