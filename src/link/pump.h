/*
 * What keeps a command's rings moving, as the adapter's progress does for a
 * program. Like link/, it takes no lock.
 */
#pragma once

#include "link/frames.h"

struct pump {
	struct frame_source source;
	/* Called for each frame that arrives. May be NULL. */
	void (*take)(const uint8_t *frame, uint32_t length);
	uint64_t next_chores;
};

/* Become a member of the attached fabric. Errors print why. */
bool pump_start(struct pump *pump);

/*
 * Take arrivals and receipts, and retire dead peers. Returns whether anything
 * moved. Sets `endpoint.daemon_lost` soon after the fabric has ended.
 */
bool pump_pass(struct pump *pump);

/*
 * A sleep is announced, then comes a pass, and only if that found nothing the
 * sleep itself, which a peer's work ends early. Neither needs the caller's
 * lock.
 */
void pump_announce_sleep(void);
void pump_sleep(uint64_t duration);
/* All three. Returns false once the fabric has ended. */
bool pump_wait(struct pump *pump, uint64_t duration);

/* Whether receivers have taken every frame sent so far. */
bool pump_is_drained(const struct pump *pump);
