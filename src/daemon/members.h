/* The daemon's record of members, and the introductions that wait for them. */
#pragma once

#include <sys/types.h>

#include "base/list.h"
#include "base/message.h"
#include "fabric/model.h"

struct membership {
	uint32_t id;
	pid_t pid;
	uint32_t host;
	/* FD_HOME and FD_MEMORY. */
	struct message_fds fds;
	/* Addressed to this member, oldest first. */
	struct list introductions;
	/* One while it lives, and one for each introduction that it sent. */
	uint32_t references;
};

struct introduction {
	struct list_node node;
	struct membership *sender;
	int ring;
};

struct members {
	struct fabric *fabric;
	uint32_t count;
	/* Random, so that a later daemon's ids are not an earlier one's. */
	uint32_t first_epoch;
	struct member_slot {
		struct membership *owner;
		uint32_t uses;
	} slots[FABRIC_MAX_MEMBERS];
};

/* `members` must be zeroed. */
void members_init(struct members *members, struct fabric *fabric);

/* On success it owns `fds`. Returns 0, -EUSERS or -ENOMEM. */
int members_add(struct members *members, pid_t pid, uint32_t host,
		const struct message_fds *fds, struct membership **out);
/* Mark it dead in the model, and free its slot, QP numbers and queue. */
void members_remove(struct members *members, struct membership *membership);
/* The living member called `id`, or NULL. */
struct membership *members_find(const struct members *members, uint32_t id);

/* Queue `ring` and wake the receiver. On success it owns `ring`. */
int members_introduce(struct members *members, struct membership *sender,
		      struct membership *receiver, int ring);
/* Unqueue the oldest, for the caller to free; or NULL. */
struct introduction *introduction_take(struct membership *receiver);
void introduction_free(struct introduction *introduction);
