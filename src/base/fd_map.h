/*
 * A pointer for each descriptor number. A zeroed map is empty.
 *
 * Reading takes no lock and makes no call, so a signal handler may do it.
 * Writers exclude one another with a lock of their own.
 */
#pragma once

#include <errno.h>
#include <stdlib.h>

#include "base/util.h"

#define FD_MAP_PAGE 1024U
/* Linux's default for fs.nr_open. */
#define FD_MAP_SIZE (1024U * FD_MAP_PAGE)

struct fd_map {
	/* Above every number that has ever been set. */
	unsigned int end;
	/* Made on demand and never freed. */
	void **pages[FD_MAP_SIZE / FD_MAP_PAGE];
};

static inline void *fd_map_get(const struct fd_map *map, unsigned int fd)
{
	void **page;

	if (fd >= load_relaxed(&map->end))
		return NULL;
	page = load_acquire(&map->pages[fd / FD_MAP_PAGE]);
	return page ? load_acquire(&page[fd % FD_MAP_PAGE]) : NULL;
}

/* The lowest number in use that is `from` or more, or -1. */
static inline int fd_map_next(const struct fd_map *map, unsigned int from)
{
	for (unsigned int fd = from; fd < load_relaxed(&map->end); fd++)
		if (fd_map_get(map, fd))
			return (int)fd;
	return -1;
}

/* Returns 0 or -errno. It cannot fail for a number that is in use. */
static inline int fd_map_set(struct fd_map *map, unsigned int fd, void *value)
{
	void **page;

	if (fd >= FD_MAP_SIZE)
		return -EMFILE;
	page = map->pages[fd / FD_MAP_PAGE];
	if (!page) {
		page = calloc(FD_MAP_PAGE, sizeof(*page));
		if (!page)
			return -ENOMEM;
		store_release(&map->pages[fd / FD_MAP_PAGE], page);
	}
	store_release(&page[fd % FD_MAP_PAGE], value);
	store_relaxed(&map->end, MAX(map->end, fd + 1));
	return 0;
}
