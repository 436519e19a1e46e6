#include "daemon/faults.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/build.h"
#include "fabric/member.h"

/* Ends a rule or capture when a process ends. */
struct lease {
	struct watch watch;
	uint32_t index;
	uint32_t id;
	void (*end)(struct fabric *fabric, const struct lease *lease);
};

static uint32_t last_id;
static fault_set leased_rules;
static int capture_memory[CAPTURES_MAX];
static struct capture_writer writer;

static void lease_ended(struct server *server, struct watch *watch)
{
	struct lease *lease = container_of(watch, struct lease, watch);

	lease->end(server->fabric, lease);
	server_release(server, watch);
	free(lease);
}

static int lease_start(struct server *server, int pidfd, struct lease terms)
{
	struct lease *lease = malloc(sizeof(*lease));
	int err = -ENOMEM;

	if (lease) {
		*lease = terms;
		err = server_watch(server, &lease->watch, pidfd, lease_ended);
	}
	if (err)
		free(lease);
	return err;
}

static void use_rules(struct fabric *fabric, fault_set used)
{
	struct fault_table *table = &fabric->faults;
	uint32_t kinds = 0;

	for_each_bit(i, used)
		kinds |= 1U << table->rules[i].fault.kind % FAULT_KIND_COUNT;
	leased_rules &= used;
	store_release(&table->used, used);
	store_release(&table->kinds, kinds);
	fabric_changed(fabric);
	/* They may have events to raise, or packets to let go. */
	for (uint32_t slot = 0; slot < fabric->member_slots; slot++)
		member_wake(&fabric->members[slot], MEMBER_POLLING);
}

static void end_rule(struct fabric *fabric, const struct lease *lease)
{
	if (fabric->faults.rules[lease->index].id == lease->id)
		use_rules(fabric,
			  fabric->faults.used & ~(1ULL << lease->index));
}

static bool replaces(const struct fault *later, const struct fault *old)
{
	return later->kind == old->kind && later->opcodes == old->opcodes &&
	       later->port == old->port && later->qpn == old->qpn &&
	       later->after == old->after &&
	       (fault_is_of(later, KINDS_FOR_PACKETS) ||
		later->value == old->value);
}

int faults_add(struct server *server, const struct fault *fault, int pidfd)
{
	struct fabric *fabric = server->fabric;
	struct fault_table *table = &fabric->faults;
	fault_set others = table->used;
	uint32_t index, id = ++last_id;
	int err;

	if (!fault_is_valid(fault) ||
	    (fault->port != FABRIC_NONE && !fabric_port(fabric, fault->port)))
		return -EINVAL;
	for_each_bit(i, pidfd < 0 ? others & ~leased_rules : 0)
		if (replaces(fault, &table->rules[i].fault))
			others &= ~(1ULL << i);
	if (!~others)
		return -ENOSPC;
	index = __builtin_ctzll(~others);
	if (pidfd >= 0) {
		err = lease_start(server, pidfd,
				  (struct lease){ .index = index,
						  .id = id,
						  .end = end_rule });
		if (err)
			return err;
	}
	use_rules(fabric, others);
	table->rules[index] = (struct fault_rule){ .id = id, .fault = *fault };
	leased_rules |= (fault_set)(pidfd >= 0) << index;
	use_rules(fabric, others | 1ULL << index);
	return 0;
}

void faults_clear(struct server *server)
{
	use_rules(server->fabric, 0);
}

static void end_capture(struct fabric *fabric, const struct lease *lease)
{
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
	err = lease_start(
		server, pidfd,
		(struct lease){ .index = index, .id = id, .end = end_capture });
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
