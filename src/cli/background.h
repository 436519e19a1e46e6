/* Commands that return once a child of theirs is ready to serve. */
#pragma once

#include "cli/command.h"

/*
 * Run `serve` in a child with a session of its own and only the standard
 * descriptors. Both processes return an exit status: the parent 0 once the
 * child is ready, or the child's status if it ends before that.
 */
int background_start(int (*serve)(const struct arguments *arguments),
		     const struct arguments *arguments);

/* Let go of the terminal and the parent. It does nothing in the foreground. */
void background_ready(void);
