/* Anonymous shared memory, passed between processes as a descriptor. */
#pragma once

#include <stddef.h>

/* -EFBIG, with a line, if a memfd of this size would raise SIGXFSZ. */
int shared_memory_check_size(size_t size);

/* A sparse, zeroed, close-on-exec memfd that cannot shrink, or -errno. */
int shared_memory_create(const char *name, size_t size);

/* Map `size` bytes, or return NULL with errno set. Children do not inherit. */
void *shared_memory_map(int fd, size_t size);

/*
 * Free the whole pages between two addresses. Everyone then reads zeros there.
 */
void shared_memory_discard(void *start, void *end);
