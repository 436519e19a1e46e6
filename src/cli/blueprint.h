/* The fabric that BLUEPRINT_OPTIONS ask for. Errors print why. */
#pragma once

#include "cli/roce_options.h"
#include "daemon/daemon.h"

#define BLUEPRINT_OPTIONS                                                      \
	(TAKES(TOPOLOGY) | TAKES(ADAPTERS) | TAKES(SM) | ROCE_OPTIONS)

struct blueprint {
	/*
	 * NULL without --topology. Otherwise `fd` is its close-on-exec memfd.
	 */
	struct topology *topology;
	int fd;
	/* The value of --sm, or NULL. */
	const char *sm;
	struct roce_settings roce;
};

/* Read or generate the topology. Returns 0, or the command's exit status. */
int blueprint_load(struct blueprint *blueprint,
		   const struct arguments *arguments);
bool blueprint_has_builtin_sm(const struct blueprint *blueprint);

/* Whether `fabric` is as asked for. An option that is not given fits any. */
bool blueprint_fits(const struct blueprint *blueprint,
		    const struct fabric *fabric);
/* Say how the running fabric `name` differs. */
void blueprint_report_misfit(const struct blueprint *blueprint,
			     const struct fabric *fabric, const char *name);
