/* Reading a member's census from any process. Nothing here waits for it. */
#pragma once

#include "link/census.h"

struct census_view {
	uint32_t member;
	int32_t pid;
	uint32_t host;
	/* Any bytes, ending in NUL. */
	char command[CENSUS_COMMAND_SIZE];
	struct home_file *file;
};

/* A copy of one record, made while it did not change. */
struct census_entry {
	/* For a context, its index. */
	uint32_t handle;
	struct census_object object;
};

/* A QP or WQ as it stands. */
struct qp_report {
	/* With what its peer has placed directly. */
	struct census_qp record;
	uint32_t receive_psn;
};

/*
 * Call `visit` for each living member on `host`, or on any for FABRIC_NONE.
 * `socket` leads to the daemon. Returns 0 or -errno.
 */
int census_survey(int socket, struct fabric *fabric, uint32_t host,
		  void (*visit)(const struct census_view *view, void *argument),
		  void *argument);

/* Contexts first, then objects by handle. `cursor` starts at 0. */
bool census_next(const struct census_view *view, uint32_t *cursor,
		 struct census_entry *entry);

/* Returns false for a hash QP, and for one that has just gone. */
bool census_report_qp(const struct census_view *view,
		      const struct census_object *qp, struct qp_report *report);
