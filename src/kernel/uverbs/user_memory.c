/* Checking the program's memory, which Linux does by pinning it. */
#include <sys/mman.h>

#include "kernel/uverbs/call.h"

#ifndef MADV_POPULATE_READ
#define MADV_POPULATE_READ 22
#define MADV_POPULATE_WRITE 23
#endif

int user_memory_check(uint64_t address, uint64_t length, bool writable)
{
	uint64_t offset = address % getpagesize();
	void *start = to_pointer(address - offset);
	int advice = writable ? MADV_POPULATE_WRITE : MADV_POPULATE_READ;

	if (!length)
		return 0;
	if (address + length < address)
		return -EINVAL;
	if (!madvise(start, offset + length, advice))
		return 0;
	/* Before Linux 5.14, all that can be learnt is whether it is mapped. */
	if (errno == EINVAL && madvise(start, 0, advice) &&
	    !msync(start, offset + length, MS_ASYNC))
		return 0;
	return -EFAULT;
}

int user_queue_check(uint64_t ring, uint64_t size, uint64_t doorbell)
{
	if (doorbell % sizeof(uint64_t) || ring % 16)
		return -EINVAL;
	if (user_memory_check(ring, size, true) ||
	    user_memory_check(doorbell, sizeof(uint64_t), true))
		return -EFAULT;
	return 0;
}
