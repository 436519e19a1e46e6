/*
 * Linux pins a region's pages; softhca follows its addresses. So it has to
 * learn when the program gives those up, and refuse them from then on.
 *
 * A lock of their own covers the pins. It is taken inside the allocator's calls
 * and inside the engine's lock, so nothing is allocated or locked under it.
 */
#pragma once

#include "base/intervals.h"
#include "base/list.h"

#define PIN_HOLES 4

struct pin {
	struct interval range;
	/* Pins are numbered as they are made, from 1. Else this is 0. */
	uint64_t serial;
	/* Until it is in the tree. */
	struct list_node unsorted_node;
	/* Until its key has been told that pages have changed. */
	struct list_node changed_node;
	/* What has been unmapped. The last grows to cover any further ones. */
	uint32_t hole_count;
	struct hole {
		uint64_t start;
		uint64_t end;
	} holes[PIN_HOLES];
};

/* The newest pin's serial, or 0 if this process has made none. */
extern uint64_t pins_made;

/* These four need the engine's lock. */
void pin_add(struct pin *pin, uint64_t start, uint64_t length);
void pin_remove(struct pin *pin);
bool pin_has_hole(const struct pin *pin, uint64_t start, uint64_t length);
/* Tell the keys, if that could not be done at once. */
void pins_settle(void);

/*
 * The range is being unmapped, or only protected. Pins newer than `made` are
 * of what has been mapped there since. Any thread may call these, at any time.
 */
void pins_note_unmap(uint64_t start, uint64_t length, uint64_t made);
void pins_note_protect(uint64_t start, uint64_t length);

/* In a forked child. */
void pins_forget(void);
