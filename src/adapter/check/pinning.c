/* Linux pins registered pages, and counts them against RLIMIT_MEMLOCK. */
#include <inttypes.h>
#include <linux/capability.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "adapter/check/watch.h"

/* Since Linux 5.16. */
#define DEFAULT_LIMIT (8 * MIB)

bool check_has_capability(int capability)
{
	struct __user_cap_header_struct header = {
		_LINUX_CAPABILITY_VERSION_3
	};
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };

	return !syscall(SYS_capget, &header, sets) &&
	       (sets[CAP_TO_INDEX(capability)].effective &
		CAP_TO_MASK(capability));
}

/* Regions that overlap each count in full. Device memory is zero-based. */
static uint64_t pinned_bytes(const struct memory_key *region)
{
	uint64_t page = getpagesize();

	if (region->kind != KEY_REGION ||
	    (region->access & (IBV_ACCESS_ON_DEMAND | IBV_ACCESS_ZERO_BASED)))
		return 0;
	return ALIGN_UP(region->address % page + region->length, page);
}

/* Root is exempt, unless it has lowered the limit to try it out. */
static bool applies(rlim_t limit)
{
	return limit < DEFAULT_LIMIT || !check_has_capability(CAP_IPC_LOCK);
}

void check_key_added(const struct memory_key *region)
{
	uint64_t before = engine.pinned;
	struct rlimit limit;

	engine.pinned += pinned_bytes(region);
	if (!getrlimit(RLIMIT_MEMLOCK, &limit) && before <= limit.rlim_cur &&
	    engine.pinned > limit.rlim_cur && applies(limit.rlim_cur))
		check_report(FINDING_MEMLOCK,
			     "registering %" PRIu64 " bytes makes %" PRIu64
			     " KiB, and `ulimit -l` is %ju KiB, so Linux gives "
			     "ENOMEM",
			     region->length, engine.pinned / KIB,
			     (uintmax_t)limit.rlim_cur / KIB);
}

void check_key_release(const struct memory_key *region)
{
	engine.pinned -= pinned_bytes(region);
	if (region->kind == KEY_REGION)
		regions_verify_unused(region);
}
