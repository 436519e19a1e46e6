/*
 * Descriptors that softhca keeps inside a program, which must not lose them
 * when it closes or overwrites numbers that it does not know.
 *
 * They are close-on-exec and sit at high numbers. Any thread may call these.
 */
#pragma once

#include <stdbool.h>

/* Zeroed means closed. It must not move in memory while open. */
struct hidden_fd {
	int number_plus_one;
};

/* Take `fd` over. Returns 0 or -errno; `fd` is closed either way. */
int hidden_fd_adopt(struct hidden_fd *hidden, int fd);
void hidden_fd_close(struct hidden_fd *hidden);

/* The number, or -1. Ask at each use, because it can change. */
static inline int hidden_fd_number(const struct hidden_fd *hidden)
{
	return __atomic_load_n(&hidden->number_plus_one, __ATOMIC_RELAXED) - 1;
}

/* For the libc wrappers. The first two take no lock and make no call. */
bool hidden_fd_owns(int fd);
/* The lowest hidden number that is `from` or more, or -1. */
int hidden_fd_next(unsigned int from);
/* Move the hidden descriptor at `fd` to another number. 0 or -errno. */
int hidden_fd_vacate(int fd);

/* In a forked child: close them all, leaving their owners reading -1. */
void hidden_fd_close_all(void);
