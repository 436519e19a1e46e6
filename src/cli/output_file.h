/*
 * A file that the user has named for a command's output. It keeps what it holds
 * until the command has something to put there. Errors print why.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct output_file {
	const char *path;
	int fd;
	/* It was not there before. */
	bool is_new;
	/* It is not a FIFO or a device. */
	bool is_regular;
};

bool output_file_open(struct output_file *file, const char *path);
/* Before the first write to `fd`. Returns 0 or an errno, and prints nothing. */
int output_file_empty(const struct output_file *file);
/* Make these bytes all that it holds, and close it. */
bool output_file_replace(const struct output_file *file, const void *bytes,
			 size_t size);
/* After a failure: remove the file if it is new. */
void output_file_abandon(const struct output_file *file);
