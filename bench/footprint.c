/*
 * The provider and softhca share one heap, so the resident set cannot tell
 * them apart. This file stands in for the allocator's entry points that the
 * provider uses, and tells its blocks by the caller's address. Everything else
 * is charged to softhca: the rest of the heap, whether touched or not, and all
 * resident pages outside it.
 */
#include "footprint.h"

#include <dlfcn.h>
#include <err.h>
#include <errno.h>
#include <malloc.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/util.h"

#define EXPORTED __attribute__((visibility("default"), noinline))
#define CALLER __builtin_return_address(0)

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_memalign(size_t alignment, size_t size);
void __libc_free(void *block);

static _Thread_local bool counting;
static int64_t rdma_core_bytes;
static int64_t bytes_at_start;

/* The heap that `block` takes, header included, if `caller` is rdma-core. */
static int64_t rdma_core_share(void *block, const void *caller)
{
	Dl_info object;

	if (!block || !dladdr(caller, &object))
		return 0;
	if (!strstr(object.dli_fname, "/libmlx5") &&
	    !strstr(object.dli_fname, "/libibverbs.so"))
		return 0;
	return (int64_t)(malloc_usable_size(block) + sizeof(size_t));
}

static void *allocated(void *block, const void *caller)
{
	if (counting)
		rdma_core_bytes += rdma_core_share(block, caller);
	return block;
}

EXPORTED void *malloc(size_t size)
{
	return allocated(__libc_malloc(size), CALLER);
}

EXPORTED void *calloc(size_t count, size_t size)
{
	return allocated(__libc_calloc(count, size), CALLER);
}

EXPORTED int posix_memalign(void **block, size_t alignment, size_t size)
{
	*block = allocated(__libc_memalign(alignment, size), CALLER);
	return *block ? 0 : ENOMEM;
}

EXPORTED void free(void *block)
{
	if (counting)
		rdma_core_bytes -= rdma_core_share(block, CALLER);
	__libc_free(block);
}

uint64_t cpu_time(pid_t pid)
{
	clockid_t clock;

	errno = clock_getcpuclockid(pid, &clock);
	if (errno)
		err(1, "the clock of process %d", pid);
	return clock_read(clock);
}

static int64_t sum_resident(pid_t pid, bool with_heap)
{
	bool in_heap = false;
	int64_t bytes = 0;
	char line[512];
	FILE *maps;

	snprintf(line, sizeof(line), "/proc/%d/smaps", pid);
	maps = fopen(line, "r");
	if (!maps)
		err(1, "%s", line);
	while (fgets(line, sizeof(line), maps)) {
		if (strstr(line, "[heap]"))
			in_heap = true;
		if (strncmp(line, "Rss:", 4))
			continue;
		if (with_heap || !in_heap)
			bytes += strtoll(line + 4, NULL, 10) * KIB;
		in_heap = false;
	}
	fclose(maps);
	return bytes;
}

int64_t resident_bytes(pid_t pid)
{
	return sum_resident(pid, true);
}

static int64_t read_size(const char *path, const char *label)
{
	FILE *file = fopen(path, "r");
	char line[512];

	while (file && fgets(line, sizeof(line), file)) {
		if (!strncmp(line, label, strlen(label))) {
			fclose(file);
			return strtoll(line + strlen(label), NULL, 10) * KIB;
		}
	}
	errx(1, "%s has no %s", path, label);
}

int64_t own_share_bytes(void)
{
	return read_size("/proc/self/smaps_rollup", "Pss:") +
	       read_size("/proc/self/status", "VmPTE:");
}

static int64_t bytes_in_use(void)
{
	int64_t outside_heap = sum_resident(getpid(), false);

	return outside_heap + (int64_t)mallinfo2().uordblks;
}

/* Keep every block in the one heap, so that none is counted twice. */
void growth_prepare(void)
{
	mallopt(M_ARENA_MAX, 1);
	mallopt(M_MMAP_MAX, 0);
}

void growth_start(void)
{
	bytes_at_start = bytes_in_use();
	rdma_core_bytes = 0;
	counting = true;
}

int64_t growth_stop(void)
{
	counting = false;
	return bytes_in_use() - bytes_at_start - rdma_core_bytes;
}
