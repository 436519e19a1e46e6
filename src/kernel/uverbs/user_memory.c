/* Checking a queue's memory, which Linux does by pinning it. */
#include "kernel/uverbs/call.h"

int user_queue_check(uint64_t ring, uint64_t size, uint64_t doorbell)
{
	if (doorbell % sizeof(uint64_t) || ring % 16)
		return refuse(
			-EINVAL,
			"a queue's ring or doorbell record is not aligned");
	if (user_memory_check(ring, size, true) ||
	    user_memory_check(doorbell, sizeof(uint64_t), true))
		return refuse(
			-EFAULT,
			"a queue's ring or doorbell record is not writable");
	return 0;
}
