#include "adapter/null_key.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "adapter/limits.h"
#include "base/shared_memory.h"

#define SINK_SIZE (4 * MIB)

/* Made at first use and kept. Untouched, it is all the kernel's zero page. */
static uint8_t *map_zeros(void)
{
	void *zeros = mmap(NULL, MAX_MESSAGE_SIZE, PROT_READ,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	return zeros == MAP_FAILED ? NULL : zeros;
}

/* The same few pages over and over, so that discarding takes no memory. */
static uint8_t *map_sink(void)
{
	int fd = shared_memory_create("softhca-sink", SINK_SIZE);
	uint8_t *sink = fd < 0 ? NULL : map_zeros();

	for (size_t at = 0; sink && at < MAX_MESSAGE_SIZE; at += SINK_SIZE) {
		if (mmap(sink + at, SINK_SIZE, PROT_READ | PROT_WRITE,
			 MAP_SHARED | MAP_FIXED, fd, 0) == MAP_FAILED) {
			munmap(sink, MAX_MESSAGE_SIZE);
			sink = NULL;
		}
	}
	if (fd >= 0)
		syscall(SYS_close, fd);
	return sink;
}

APART bool null_key_resolve(uint32_t length, bool writes, struct piece *piece)
{
	static uint8_t *zeros, *sink;
	uint8_t **memory = writes ? &sink : &zeros;

	if (!*memory)
		*memory = writes ? map_sink() : map_zeros();
	if (!*memory || length > MAX_MESSAGE_SIZE)
		return false;
	*piece = (struct piece){ *memory, length, 0 };
	return true;
}
