#include "base/shared_memory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

int shared_memory_create(const char *name, size_t size)
{
	int fd = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
	int err;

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
	if (memory == MAP_FAILED)
		return NULL;
	madvise(memory, size, MADV_DONTFORK);
	return memory;
}

void shared_memory_discard(void *start, void *end)
{
	size_t page = getpagesize();
	char *first = (char *)start + -(uintptr_t)start % page;
	char *last = (char *)end - (uintptr_t)end % page;

	if (first < last)
		madvise(first, last - first, MADV_REMOVE);
}
