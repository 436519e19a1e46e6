/* The options that configure MPI and UCX, through their own variables. */
#pragma once

#include "cli/options.h"
#include "fabric/model.h"

#define MIDDLEWARE_OPTIONS (TAKES(MPI) | TAKES(UCX_MLX5))
/* In place of an option. */
#define MIDDLEWARE_ALWAYS OPTION_COUNT
#define MIDDLEWARE_MPI_OVER_ROCE (OPTION_COUNT + 1)

struct middleware_setting {
	enum option_id option;
	const char *variable;
	const char *value;
};

/* It ends with a NULL variable. */
extern const struct middleware_setting middleware_settings[];

/* These two read `fabric` only for --mpi. */
bool middleware_applies(const struct middleware_setting *setting,
			const struct arguments *arguments,
			const struct fabric *fabric);

/*
 * Set what the given options ask for. A variable of the middleware that is
 * set already keeps its value. Returns 0, or -1 with errno set.
 */
int middleware_enter(const struct arguments *arguments,
		     const struct fabric *fabric);
