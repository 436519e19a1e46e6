/* Finding work. The program's threads and the background thread share this. */
#pragma once

#include "adapter/qp.h"

/* Take in changes to the fabric, and let go of peers that have died. */
void progress_refresh(void);

/*
 * Take arrivals and receipts, a bounded amount. Only a `thorough` pass reaps
 * receipts that nobody waits for. Returns whether there was anything.
 */
bool progress_pass(bool thorough);
/* The same without the lock, unless somebody else has that. */
bool progress_try_pass(bool thorough);
/* Take all that is in the rings now, and perhaps a little more. */
void progress_catch_up(void);
/* The part of a pass that concerns our ring to one peer. */
bool progress_take_receipts(struct peer *peer, bool thorough);

/* Timers, and peers that need waking. Call it after a thorough pass. */
void progress_timers(uint64_t now);
