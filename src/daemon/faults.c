#include "daemon/faults.h"

#include <errno.h>

#include "daemon/build.h"
#include "daemon/lease.h"
#include "daemon/mad/notices.h"
#include "fabric/member.h"

static uint32_t last_id;
static fault_set leased_rules;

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

static void keep_only(struct server *server, fault_set kept)
{
	use_rules(server->fabric, kept);
	if (!(server->fabric->faults.kinds & KINDS_THAT_HOLD))
		notice_end_of_delays(server);
}

static void end_rule(struct server *server, const struct lease *lease)
{
	const struct fault_table *table = &server->fabric->faults;

	if (table->rules[lease->index].id == lease->id)
		keep_only(server, table->used & ~(1ULL << lease->index));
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
	keep_only(server, 0);
}
