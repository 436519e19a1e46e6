/*
 * What needs no haste, for the background thread: doorbells that no wrapper
 * announced, the clock, counters, idle rings, the daemon's health.
 */
#pragma once

#include "base/util.h"

/* Returns whether there was any work. */
bool chores_run(uint64_t now);
/* The urgent part, for a program that writes WQEs itself and then polls. */
bool chores_answer_doorbells(void);
