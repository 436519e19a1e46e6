/* What `run --check` and the processes of its job agree on. */
#pragma once

#include <stddef.h>

/*
 * A flag. When it is an absolute path, processes count their findings in that
 * file, one byte each. One that may still add some holds a shared flock on it.
 */
#define ENV_CHECK "SOFTHCA_CHECK"
/* The names of kinds that are not reported, separated by commas. */
#define ENV_IGNORE "SOFTHCA_CHECK_IGNORE"

enum finding_kind {
	FINDING_BUFFER,
	FINDING_MEMORY,
	FINDING_CQ,
	FINDING_LEAK,
	FINDING_MEMLOCK,
	FINDING_HARDWARE,
	FINDING_PRIVILEGE,
	FINDING_KIND_COUNT,
};

extern const char *const finding_names[FINDING_KIND_COUNT];

/*
 * Bit n is set if `list`, which may be NULL, names kind n. Bit
 * FINDING_KIND_COUNT stands for words that name none.
 */
unsigned int findings_parse_kinds(const char *list);

/* Returns a descriptor, or -1 if there is no such file. */
int findings_file_open(void);
void findings_file_add(int fd);
