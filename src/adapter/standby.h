/*
 * Waking a thread on an idle core costs more than all the rest of an event. So
 * while events follow each other closely, the background thread stays awake
 * between them, and gives its core to anyone who wants it.
 *
 * None of these needs the engine's lock.
 */
#pragma once

#include <stdbool.h>

void standby_note_arm(void);
/* Some CQ is armed, so the answer to this send may be waited for. */
void standby_note_send(void);

/* Whether it has polled for so long since it armed that it will not sleep. */
bool standby_program_spins(void);

/* The rest are for the background thread, which has just `worked` or not. */
bool standby_is_due(bool worked);
/* Returns true if it is to go on after the thread's chores. */
bool standby_run(void);
