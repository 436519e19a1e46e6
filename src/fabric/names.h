/* The names of hosts and fabrics. */
#pragma once

#include "fabric/model.h"

/* Letters, digits, '.', '_' and '-', not starting with '.' or '-'. */
bool name_is_valid(const char *name);
/* What name_is_valid() wants, for messages. */
#define NAME_RULE                                                              \
	"use 1 to 63 letters, digits, '.', '_' and '-', and do not start "     \
	"with '.' or '-'"

/*
 * Replace each "%r" in `pattern` by this process's MPI or Slurm rank. NULL and
 * "" give "". Returns 0, or -EINVAL after a line that says why.
 */
int host_name_expand(const char *pattern, char name[HOST_NAME_SIZE]);
