/* Small macros that every folder uses. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/param.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define ALIGN_UP(value, to) (((value) + (to)-1) / (to) * (to))
#define container_of(pointer, type, member)                                    \
	((type *)((char *)(pointer)-offsetof(type, member)))

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

/*
 * A HOT function has all that it calls inlined, down to those marked APART,
 * which are rare, large or recursive. That halves a small message's cost.
 */
#define HOT __attribute__((flatten, noinline))
#define APART __attribute__((noinline))

#define CACHE_LINE 64
/* Processors fetch lines in pairs, so two writers stay this far apart. */
#define OWN_LINE _Alignas(2 * CACHE_LINE)

#define KIB 1024U
#define MIB (1024U * KIB)

/*
 * x86 keeps stores in order, and its atomic operations are fences. Elsewhere
 * even a sequentially consistent one lets plain accesses cross it.
 */
#ifdef __x86_64__
#define WEAKLY_ORDERED false
#else
#define WEAKLY_ORDERED true
#endif

/* Access to a word that another thread or process also uses. */
#define load_relaxed(word) __atomic_load_n(word, __ATOMIC_RELAXED)
#define load_acquire(word) __atomic_load_n(word, __ATOMIC_ACQUIRE)
#define store_relaxed(word, value)                                             \
	__atomic_store_n(word, value, __ATOMIC_RELAXED)
#define store_release(word, value)                                             \
	__atomic_store_n(word, value, __ATOMIC_RELEASE)
/* These three are also full fences. */
#define exchange(word, value)                                                  \
	({                                                                     \
		__auto_type former =                                           \
			__atomic_exchange_n(word, value, __ATOMIC_SEQ_CST);    \
		if (WEAKLY_ORDERED)                                            \
			full_fence();                                          \
		former;                                                        \
	})
#define compare_and_swap(word, old, new)                                       \
	__sync_bool_compare_and_swap(word, old, new)
#define add_fenced(word, value) __sync_add_and_fetch(word, value)
#define add_relaxed(word, value)                                               \
	__atomic_add_fetch(word, value, __ATOMIC_RELAXED)
#define full_fence() __sync_synchronize()

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define for_each_bit(bit, set)                                                 \
	for (uint64_t bit##_left = (set), bit;                                 \
	     bit##_left && (bit = __builtin_ctzll(bit##_left), true);          \
	     bit##_left &= bit##_left - 1)
/* NOLINTEND(bugprone-macro-parentheses) */

static inline bool is_power_of_two(uint64_t value)
{
	return value && !(value & (value - 1));
}

static inline bool starts_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

/* The kernel's ABI and the adapter's rings carry pointers as integers. */
static inline void *to_pointer(uint64_t address)
{
	return (void *)(uintptr_t)address; /* NOLINT(*-no-int-to-ptr) */
}

static inline void prefetch_for_write(const void *address)
{
#if defined(__x86_64__)
	/* The builtin gives a read prefetch unless built for a newer CPU. */
	__asm__ volatile("prefetchw %0" : : "m"(*(const char *)address));
#else
	__builtin_prefetch(address, 1);
#endif
}

static inline void cpu_relax(void)
{
#if defined(__x86_64__)
	__builtin_ia32_pause();
#elif defined(__aarch64__)
	__asm__ volatile("yield");
#endif
}
