/* Members: who is alive, and how one is woken. */
#pragma once

#include "base/futex.h"
#include "fabric/model.h"

/* `member.sleep`, a futex: what the member's background thread is doing. */
enum member_sleep {
	MEMBER_AWAKE,
	/* Asleep, but the program polls, so new work is seen without it. */
	MEMBER_POLLING,
	MEMBER_ASLEEP,
};

static inline uint32_t member_slot(uint32_t id)
{
	return id % FABRIC_MAX_MEMBERS;
}

static inline struct member *fabric_member(struct fabric *fabric, uint32_t id)
{
	return &fabric->members[member_slot(id)];
}

static inline bool member_is_alive(struct fabric *fabric, uint32_t id)
{
	return id != MEMBER_NONE &&
	       load_acquire(&fabric_member(fabric, id)->id) == id;
}

/* Wake the thread if its sleep is at least as deep as `depth`. */
static inline void member_wake(struct member *member, enum member_sleep depth)
{
	if (unlikely(load_relaxed(&member->sleep) >= depth) &&
	    exchange(&member->sleep, MEMBER_AWAKE) != MEMBER_AWAKE)
		futex_wake(&member->sleep);
}
