/* What programs write to softhca's files, and their ioctls. */
#include "command.h"

#include <errno.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "ends.h"

#define MOST_STEPS 64

static const struct part *const parts[PART_COUNT] = { &verbs_part, &cm_part,
						      &mad_part,
						      &netlink_part };

static __thread bool confined;

/*
 * softhca checks a program's memory by populating it. A wild address would pass
 * that check in the fuzzer's heap, or in terabytes of ASan's shadow.
 */
__attribute__((visibility("default"))) int madvise(void *start, size_t size,
						   int advice)
{
	uintptr_t offset = (uintptr_t)start - ARENA;

	if (confined &&
	    (advice == MADV_POPULATE_READ || advice == MADV_POPULATE_WRITE) &&
	    (offset > ARENA_SIZE || size > ARENA_SIZE - offset)) {
		errno = ENOMEM;
		return -1;
	}
	return (int)syscall(SYS_madvise, start, size, advice);
}

void await_input(int fd)
{
	poll(&(struct pollfd){ fd, POLLIN }, 1, MAX(patience_ms, 1));
}

static void start(void)
{
	require(mmap(to_pointer(ARENA), ARENA_SIZE, PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1,
		     0) != MAP_FAILED);
	/* These keep softhca's threads running, and are for netlink to list. */
	ends_connect(&(struct input){ (uint8_t[]){ ENDS_RC_SRQ }, 1 }, NULL);
	require(is_emulated(cm_part.open(0)));
}

static bool run(struct input *input)
{
	uint8_t choice = take(input, uint8_t);
	const struct part *part = parts[choice % PART_COUNT];
	int fd = part->open(choice / PART_COUNT % 2);
	bool accepted = true;

	require(is_emulated(fd));
	memset(names, 0xff, sizeof(names));
	confined = true;
	for (int i = 0; input->size && i < MOST_STEPS; i++)
		accepted &= part->step(fd, input);
	confined = false;
	/* With the descriptors that its commands have made. */
	require(!close_range(fd, ~0U, 0));
	madvise(to_pointer(ARENA), ARENA_SIZE, MADV_DONTNEED);
	return accepted;
}

static void make_seeds(void)
{
	for (size_t i = 0; i < PART_COUNT; i++)
		parts[i]->make_seeds();
}

const struct target command_target = { "command", start, run, make_seeds };
