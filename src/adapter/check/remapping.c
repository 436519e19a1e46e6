/*
 * Noticing that a region's memory was unmapped and then mapped again, as by
 * free() and malloc(). Hardware goes on using the old pages.
 *
 * A new mapping looks like the old one, except that it is not locked. So one
 * page of the region is locked, as a mark.
 */
#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "adapter/check/watch.h"

/* Each splits a mapping, and uses up a page of RLIMIT_MEMLOCK. */
#define MARKS 256
#define PAGE_REPLACED 1

/* Unused while `key` is 0. Regions may share a page. */
static struct mark {
	uint32_t key;
	/* Its address, or PAGE_REPLACED. */
	uintptr_t page;
} marks[MARKS];

/* Sanitizers make mlock() and munlock() do nothing, hence the raw calls. */
static bool is_locked(uintptr_t page)
{
	return syscall(SYS_msync, page, 1, MS_INVALIDATE) && errno == EBUSY;
}

static struct mark *mark_of(uint32_t key)
{
	for (struct mark *mark = marks; mark < marks + MARKS; mark++)
		if (mark->key == key)
			return mark;
	return NULL;
}

static struct mark *mark_on(uintptr_t page)
{
	for (struct mark *mark = marks; mark < marks + MARKS; mark++)
		if (mark->page == page)
			return mark;
	return NULL;
}

/* False if the program has locked it itself, or it cannot be locked. */
static bool lock_page(uintptr_t page)
{
	struct mark *earlier;

	if (is_locked(page))
		return mark_on(page);
	while ((earlier = mark_on(page)))
		earlier->page = PAGE_REPLACED;
	return !syscall(SYS_mlock, page, 1) && is_locked(page);
}

void remapping_reset(void)
{
	memset(marks, 0, sizeof(marks));
}

void remapping_mark(const struct memory_key *region)
{
	uintptr_t size = getpagesize(), page = ALIGN_UP(region->address, size);
	struct mark *mark = mark_of(0);

	if (mark && page + size <= region->address + region->length &&
	    lock_page(page))
		*mark = (struct mark){ region->key, page };
}

void remapping_unmark(uint32_t key)
{
	struct mark *mark = mark_of(key);
	uintptr_t page;

	if (!mark)
		return;
	page = mark->page;
	*mark = (struct mark){ 0 };
	if (page != PAGE_REPLACED && !mark_on(page))
		syscall(SYS_munlock, page, 1);
}

bool remapping_is_noticed(uint32_t key)
{
	const struct mark *mark = mark_of(key);

	/* A program may give back a part of a region, and use the rest. */
	if (!mark || (mark->page != PAGE_REPLACED &&
		      (is_locked(mark->page) ||
		       user_memory_check(mark->page, 1, false))))
		return false;
	remapping_unmark(key);
	return true;
}
