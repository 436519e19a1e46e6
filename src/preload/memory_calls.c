/*
 * The calls by which a program gives memory up, or protects it. Until it has
 * registered some, each only passes the call on.
 */
#include <malloc.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "adapter/pins.h"
#include "preload/interpose.h"

/* In the size that precedes a block of glibc's: it is a mapping of its own. */
#define CHUNK_IS_MAPPED 2

extern void *program_break __asm__("__curbrk");
extern void libc_free(void *memory) __asm__("__libc_free");

/* An allocator may make these calls while the loader cannot look for libc's. */
#define NEXT_OR_SYSCALL(name, ...)                                             \
	(likely(load_acquire(&next_##name.is_bound))                           \
		 ? (long)NEXT(name)(__VA_ARGS__)                               \
		 : syscall(SYS_##name, __VA_ARGS__))

static uint64_t pins_now(void)
{
	return load_relaxed(&pins_made);
}

static void note_unmap(uintptr_t start, size_t length, uint64_t made)
{
	int saved_errno = errno;

	pins_note_unmap(start, length, made);
	errno = saved_errno;
}

/* Whether the kernel will act on such a range, and a region could mind. */
static bool may_matter(const void *start, size_t length)
{
	return unlikely(pins_now()) && length &&
	       (uintptr_t)start % getpagesize() == 0;
}

WRAP(int, munmap, void *start, size_t length)
{
	if (may_matter(start, length))
		note_unmap((uintptr_t)start, length, UINT64_MAX);
	return (int)NEXT_OR_SYSCALL(munmap, start, length);
}

WRAP(void *, mmap, void *start, size_t length, int protection, int flags,
     int fd, off_t offset)
{
	if ((flags & MAP_FIXED) && may_matter(start, length))
		note_unmap((uintptr_t)start, length, UINT64_MAX);
	return to_pointer(NEXT_OR_SYSCALL(mmap, start, length, protection,
					  flags, fd, offset));
}
ALIAS(mmap64, mmap);

WRAP(int, mprotect, void *start, size_t length, int protection)
{
	if (!(protection & PROT_WRITE) && may_matter(start, length))
		pins_note_protect((uintptr_t)start, length);
	return (int)NEXT_OR_SYSCALL(mprotect, start, length, protection);
}

/* A mapping of `length` bytes has moved, or is now only `kept` bytes long. */
static void note_resize(uintptr_t start, size_t length, bool moved, size_t kept,
			uint64_t made)
{
	uintptr_t lost = moved ? start : ALIGN_UP(start + kept, getpagesize());

	if (lost < start + length)
		note_unmap(lost, start + length - lost, made);
}

WRAP(void *, mremap, void *start, size_t length, size_t new_length, int flags,
     ...)
{
	uint64_t made = pins_now();
	void *place = NULL;
	va_list args;

	if (flags & MREMAP_FIXED) {
		va_start(args, flags);
		place = va_arg(args, void *);
		va_end(args);
		if (may_matter(place, new_length))
			note_unmap((uintptr_t)place, new_length, UINT64_MAX);
	}
	place = to_pointer(NEXT_OR_SYSCALL(mremap, start, length, new_length,
					   flags, place));
	if (made && place != MAP_FAILED)
		note_resize((uintptr_t)start, length, place != start,
			    new_length, made);
	return place;
}

static size_t own_mapping_size(void *memory);

/* glibc's allocator unmaps without the calls above, so it is watched here. */
static void note_trim(uintptr_t old_break, uint64_t made)
{
	uintptr_t now = (uintptr_t)load_relaxed(&program_break);

	if (unlikely(now < old_break))
		note_resize(now, old_break - now, false, 0, made);
}

static APART void free_watched(void *memory, void (*next)(void *memory))
{
	uintptr_t old_break = (uintptr_t)load_relaxed(&program_break);
	size_t mapped = own_mapping_size(memory);
	uint64_t made = pins_now();

	if (mapped)
		note_unmap((uintptr_t)memory, mapped, made);
	next(memory);
	note_trim(old_break, made);
}

WRAP(void, free, void *memory)
{
	static __thread bool is_binding
		__attribute__((tls_model("initial-exec")));

	/* The look-up may free an old error's text, which is then left. */
	if (unlikely(!load_acquire(&next_free.is_bound))) {
		if (is_binding)
			return;
		is_binding = true;
		next_symbol_bind(&next_free);
	}
	if (unlikely(pins_now()))
		free_watched(memory, NEXT(free));
	else
		NEXT(free)(memory);
}

/* Or 0, for a block that shares its pages or is another allocator's. */
__attribute__((no_sanitize_address)) static size_t
own_mapping_size(void *memory)
{
	return memory && NEXT(free) == libc_free &&
			       (((size_t *)memory)[-1] & CHUNK_IS_MAPPED)
		       ? malloc_usable_size(memory)
		       : 0;
}

WRAP(void *, realloc, void *memory, size_t size)
{
	uintptr_t old_break = (uintptr_t)load_relaxed(&program_break);
	uint64_t made = pins_now();
	size_t mapped;
	void *result;

	if (likely(!made))
		return NEXT(realloc)(memory, size);
	mapped = own_mapping_size(memory);
	result = NEXT(realloc)(memory, size);
	if (mapped && (result || !size))
		note_resize((uintptr_t)memory, mapped, result != memory,
			    result ? malloc_usable_size(result) : 0, made);
	note_trim(old_break, made);
	return result;
}
