/*
 * Taking the place of a libc function.
 *
 * A wrapper is called wrap_NAME in C and NAME only in the symbol table, so
 * libc's headers can neither rename it (_FILE_OFFSET_BITS), nor define it
 * inline (_FORTIFY_SOURCE), nor promise that its arguments are not NULL.
 *
 * The rest of the library calls libc too, with its locks held. So for a path or
 * descriptor that is not emulated, a wrapper locks and allocates nothing.
 */
#pragma once

#include <errno.h>

#include "base/util.h"

_Static_assert(sizeof(long) == 8, "NAME64 must be the same function as NAME");

#define EXPORT __attribute__((visibility("default")))

/* The definition that a wrapper hides: libc's, or another preload's. */
struct next_symbol {
	const char *name;
	/* Before glibc 2.36, RTLD_NEXT finds the oldest of several versions. */
	const char *version;
	void *address;
	bool is_bound;
};

void next_symbol_bind(struct next_symbol *symbol);

static inline void *next_symbol_address(struct next_symbol *symbol)
{
	if (unlikely(!load_acquire(&symbol->is_bound)))
		next_symbol_bind(symbol);
	return load_relaxed(&symbol->address);
}

/*
 * The head of a wrapper's definition. The parameters come last.
 *
 * dlsym() is unsafe in a signal handler and takes the loader's lock, so symbols
 * are bound at load. Only calls from earlier constructors bind on demand.
 */
#define WRAP(type, name, ...) WRAP_VERSION(type, name, NULL, __VA_ARGS__)
#define WRAP_VERSION(type, name, version, ...)                                 \
	static struct next_symbol next_##name = { #name, version, NULL,        \
						  false };                     \
	__attribute__((constructor)) static void bind_##name(void)             \
	{                                                                      \
		next_symbol_address(&next_##name);                             \
	}                                                                      \
	EXPORT type wrap_##name(__VA_ARGS__) __asm__(#name);                   \
	type wrap_##name(__VA_ARGS__)

/* Export the wrapper of `name` as `other` too. */
#define ALIAS(other, name)                                                     \
	EXPORT extern typeof(wrap_##name) wrap_##other __asm__(#other)         \
		__attribute__((alias(#name)))

/* The function that the wrapper of `name` hides. NULL if libc lacks it. */
#define NEXT(name) ((typeof(&wrap_##name))next_symbol_address(&next_##name))

/* Turn a value or -errno into what libc returns. */
static inline int libc_result(int result)
{
	if (result >= 0)
		return result;
	errno = -result;
	return -1;
}

static inline void *libc_null(int err)
{
	errno = -err;
	return NULL;
}
