#include "base/shared_memory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/log.h"
#include "base/util.h"

/* In the shell's unit. 0 if there is no limit. */
static size_t address_space_limit(void)
{
	struct rlimit limit = { RLIM_INFINITY };

	getrlimit(RLIMIT_AS, &limit);
	return limit.rlim_cur == RLIM_INFINITY ? 0 : limit.rlim_cur / KIB;
}

int shared_memory_check_size(size_t size)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_FSIZE, &limit) || size <= limit.rlim_cur)
		return 0;
	explain("%zu KiB of shared memory count as a file: raise `ulimit -f`",
		howmany(size, KIB));
	errno = EFBIG;
	return -errno;
}

int shared_memory_create(const char *name, size_t size)
{
	int err = shared_memory_check_size(size);
	int fd;

	if (err)
		return err;
	fd = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (fd < 0)
		return -errno;
	if (!ftruncate(fd, (off_t)size) &&
	    !fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK))
		return fd;
	err = -errno;
	syscall(SYS_close, fd);
	return err;
}

void *shared_memory_map(int fd, size_t size)
{
	struct stat status;
	void *memory;

	if (fstat(fd, &status))
		return NULL;
	if ((size_t)status.st_size < size) {
		errno = EPROTO;
		return NULL;
	}
	memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (memory != MAP_FAILED) {
		madvise(memory, size, MADV_DONTFORK);
		return memory;
	}
	if (errno == ENOMEM && address_space_limit())
		explain("no room to map %zu KiB more: "
			"raise `ulimit -v` from %zu",
			howmany(size, KIB), address_space_limit());
	return NULL;
}

void shared_memory_discard(void *start, void *end)
{
	size_t page = getpagesize();
	char *first = (char *)start + -(uintptr_t)start % page;
	char *last = (char *)end - (uintptr_t)end % page;

	if (first < last)
		madvise(first, last - first, MADV_REMOVE);
}
