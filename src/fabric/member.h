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
	/*
	 * Asleep, and so is a thread of the program that waits for an event and
	 * will do the work. That one sleeps on `member.reader`, while it is 1.
	 */
	MEMBER_READING,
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

/* Returns false if no reader sleeps. */
static inline bool member_wake_reader(struct member *member)
{
	if (!exchange(&member->reader, 0))
		return false;
	futex_wake(&member->reader);
	return true;
}

/*
 * Wake the thread if its sleep is at least as deep as `depth`. What a polling
 * program would see by itself goes to a sleeping reader, if there is one.
 */
static inline void member_wake(struct member *member, enum member_sleep depth)
{
	if (likely(load_relaxed(&member->sleep) < depth))
		return;
	if (depth == MEMBER_ASLEEP &&
	    compare_and_swap(&member->sleep, MEMBER_READING, MEMBER_POLLING) &&
	    member_wake_reader(member))
		return;
	if (exchange(&member->sleep, MEMBER_AWAKE) != MEMBER_AWAKE)
		futex_wake(&member->sleep);
}
