/*
 * Keeping valgrind and ThreadSanitizer from taking the adapter's work for the
 * program's. Neither would see a real adapter's.
 */
#pragma once

#include "base/util.h"

/* These exist only in a program that is built with ThreadSanitizer. */
#define TSAN_CALL(name)                                                        \
	__attribute__((weak, visibility("default"))) void name(                \
		const char *file, int line)
TSAN_CALL(AnnotateIgnoreReadsBegin);
TSAN_CALL(AnnotateIgnoreReadsEnd);

/*
 * Where the library itself is built with it, it is the library that is tested.
 */
#ifdef __SANITIZE_THREAD__
#define TSAN_LOOKS_AWAY false
#else
#define TSAN_LOOKS_AWAY true
#endif

/*
 * Otherwise ThreadSanitizer sees the library's calls to memcpy() and free(),
 * but not the locks and completions that order them. So it is told to ignore
 * this thread's reads and writes between these two, which may nest.
 */
static inline void tsan_look_away(void)
{
	if (TSAN_LOOKS_AWAY && unlikely(AnnotateIgnoreReadsBegin))
		AnnotateIgnoreReadsBegin(__FILE__, __LINE__);
}

static inline void tsan_look_back(void)
{
	if (TSAN_LOOKS_AWAY && unlikely(AnnotateIgnoreReadsEnd))
		AnnotateIgnoreReadsEnd(__FILE__, __LINE__);
}

/* Valgrind does not learn of bytes that another process writes. */
bool valgrind_is_running(void);
/* A value that was computed from the program's bytes, defined or not. */
uint32_t valgrind_launder(uint32_t value);
