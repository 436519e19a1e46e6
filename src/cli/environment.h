/* The variables that put a program on a fabric. */
#pragma once

#include "cli/target.h"

/* Their names, ending in NULL. */
extern const char *const environment_variables[];

/*
 * Set them in this process, for a connected `target`, and plug the host in.
 * What no option overrides is inherited. Errors print why.
 */
int environment_enter(struct target *target, const struct arguments *arguments);
