/* The file of JSON lines, which many processes share. */
#pragma once

#include <stdint.h>

struct log_record {
	/* NULL when the process is on no host yet. */
	const char *host;
	const char *kind;
	const char *message;
	/* Not 0: it stands for so many lines like `message`. */
	uint64_t left_out;
};

/* Append one line in one write, keeping no descriptor. 0 or -errno. */
int log_file_append(const char *path, const struct log_record *record);
