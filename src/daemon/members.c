#include "daemon/members.h"

#include <errno.h>
#include <stdlib.h>

#include "base/random.h"
#include "daemon/build.h"
#include "fabric/member.h"

#define LAST_EPOCH (UINT32_MAX / FABRIC_MAX_MEMBERS)

void members_init(struct members *members, struct fabric *fabric)
{
	members->fabric = fabric;
	members->first_epoch = random_mix(clock_now()) % LAST_EPOCH;
}

static void publish(struct fabric *fabric, const struct membership *membership)
{
	struct member *member = fabric_member(fabric, membership->id);
	uint32_t slot = member_slot(membership->id);

	member->pid = membership->pid;
	member->host = membership->host;
	store_relaxed(&member->introductions, 0);
	store_relaxed(&member->sleep, MEMBER_AWAKE);
	store_release(&member->id, membership->id);
	store_release(&fabric->member_slots,
		      MAX(fabric->member_slots, slot + 1));
}

int members_add(struct members *members, pid_t pid, uint32_t host,
		const struct message_fds *fds, struct membership **out)
{
	struct member_slot *slot = members->slots;
	struct membership *membership;
	uint32_t epoch;

	if (members->count == FABRIC_MAX_MEMBERS)
		return -EUSERS;
	membership = malloc(sizeof(*membership));
	if (!membership)
		return -ENOMEM;
	while (slot->owner)
		slot++;
	slot->owner = membership;
	epoch = (members->first_epoch + slot->uses++) % LAST_EPOCH + 1;
	members->count++;
	*membership = (struct membership){
		.id = slot - members->slots + epoch * FABRIC_MAX_MEMBERS,
		.pid = pid,
		.host = host,
		.fds = *fds,
		.references = 1,
	};
	publish(members->fabric, membership);
	*out = membership;
	return 0;
}

static void membership_put(struct membership *membership)
{
	if (--membership->references)
		return;
	message_fds_close(&membership->fds);
	free(membership);
}

static void free_qpn_blocks(struct fabric *fabric, uint32_t id)
{
	for (uint32_t i = 0; i < FABRIC_QPN_BLOCKS; i++) {
		uint64_t *word = &fabric->qpn_blocks[i].word;
		union qpn_block block = { .word = load_relaxed(word) };

		if (block.member == id)
			compare_and_swap(word, block.word, 0);
	}
}

void members_remove(struct members *members, struct membership *membership)
{
	struct fabric *fabric = members->fabric;

	store_release(&fabric_member(fabric, membership->id)->id, MEMBER_NONE);
	free_qpn_blocks(fabric, membership->id);
	fabric_changed(fabric);
	members->slots[member_slot(membership->id)].owner = NULL;
	members->count--;
	list_for_each(struct introduction, introduction,
		      &membership->introductions, node)
		introduction_free(introduction);
	membership_put(membership);
}

struct membership *members_find(const struct members *members, uint32_t id)
{
	struct membership *owner = members->slots[member_slot(id)].owner;

	return owner && owner->id == id ? owner : NULL;
}

int members_introduce(struct members *members, struct membership *sender,
		      struct membership *receiver, int ring)
{
	struct member *member = fabric_member(members->fabric, receiver->id);
	struct introduction *introduction = malloc(sizeof(*introduction));

	if (!introduction)
		return -ENOMEM;
	*introduction = (struct introduction){ .sender = sender, .ring = ring };
	sender->references++;
	list_append(&receiver->introductions, &introduction->node);
	add_relaxed(&member->introductions, 1);
	/* Either it sees the count before it sleeps, or we see it asleep. */
	full_fence();
	member_wake(member, MEMBER_POLLING);
	return 0;
}

struct introduction *introduction_take(struct membership *receiver)
{
	struct introduction *oldest =
		list_first(&receiver->introductions, struct introduction, node);

	if (oldest)
		list_remove(&receiver->introductions, &oldest->node);
	return oldest;
}

void introduction_free(struct introduction *introduction)
{
	close(introduction->ring);
	membership_put(introduction->sender);
	free(introduction);
}
