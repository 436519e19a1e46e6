/* The command target has a part for each kind of device file. */
#pragma once

#include "fuzz.h"

/* An input is one byte for the part, and then that part's steps. */
enum part_number {
	PART_VERBS,
	PART_CM,
	PART_MAD,
	PART_NETLINK,
	PART_COUNT,
};

struct part {
	/* `unit` is 0 for InfiniBand and 1 for Ethernet. */
	int (*open)(unsigned int unit);
	/* Take one step. Returns whether its call succeeded. */
	bool (*step)(int fd, struct input *input);
	void (*make_seeds)(void);
};

extern const struct part verbs_part, cm_part, mad_part, netlink_part;

/* The only memory that a command can name. It starts as zeros. */
#define ARENA 0x10000000UL
#define ARENA_SIZE MIB

static inline void seed_begin(enum part_number part, unsigned int unit)
{
	seed_put(uint8_t, part + PART_COUNT * unit);
}

/* Wait for what a seed expects from the daemon. */
void await_input(int fd);
