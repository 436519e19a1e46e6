#pragma once

#include <dirent.h>
#include <string.h>

#include "base/util.h"

/* Whether `path` is a real directory whose listing readdir() alters. */
bool directory_is_root(int directory, const char *path);

/* An entry ends with its name: the rest of the structure may not be there. */
static inline size_t dirent_size(const struct dirent *entry)
{
	return offsetof(struct dirent, d_name) + strlen(entry->d_name) + 1;
}
