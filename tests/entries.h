/* Counting what a directory holds, to find descriptors or files that leak. */
#pragma once

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>

/* Without those that start with a dot. Aborts if `path` cannot be listed. */
static inline int count_entries(const char *path)
{
	DIR *directory = opendir(path);
	int count = 0;

	if (!directory) {
		perror(path);
		abort();
	}
	for (struct dirent *entry; (entry = readdir(directory));)
		count += entry->d_name[0] != '.';
	closedir(directory);
	return count;
}

static inline int count_descriptors(void)
{
	return count_entries("/proc/self/fd");
}
