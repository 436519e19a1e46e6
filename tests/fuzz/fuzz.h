/* What the fuzz targets share. See ../README.md. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"

/* What is left of one input. */
struct input {
	const uint8_t *bytes;
	size_t size;
};

struct target {
	const char *name;
	/* Called once, in an empty directory. May be NULL. */
	void (*start)(void);
	/* Returns whether softhca accepted all of the input. */
	bool (*run)(struct input *input);
	/* Makes each seed with seed_add() and seed_end(). */
	void (*make_seeds)(void);
};

extern const struct target topology_target, frame_target, mad_target,
	daemon_target, wqe_target, roce_target, command_target;

/* NULL-terminated. */
extern const struct target *const targets[];
/* Start the target of this name, or exit. */
const struct target *target_start(const char *name);

#define require(condition)                                                     \
	((condition) ? (void)0                                                 \
		     : (fprintf(stderr, "%s:%d: %s is false (%m)\n", __FILE__, \
				__LINE__, #condition),                         \
			abort()))

/* Past the input's end come zeros. */
void take_bytes(struct input *input, void *to, size_t size);
#define take(input, type)                                                      \
	({                                                                     \
		type taken;                                                    \
		take_bytes(input, &taken, sizeof(taken));                      \
		taken;                                                         \
	})
/* A 16-bit length, and at most that many bytes. */
struct input take_piece(struct input *input);
/* For the caller to free. It has no slack, so ASan sees each overrun. */
void *input_copy(const struct input *input);

/*
 * An input cannot know keys, handles and QP numbers, so it has NAME(n) for
 * `names[n]`, as an aligned word in either byte order.
 */
#define NAME_COUNT 16
#define NAME(n) (0xc0de7700U + (n))
extern uint32_t names[NAME_COUNT];
void names_fill_in(void *bytes, size_t size);

/* Whether `fd` is softhca's. Nothing here may reach a real device. */
bool is_emulated(int fd);

void seed_add(const void *bytes, size_t size);
#define seed_put(type, ...) seed_add(&(type){ __VA_ARGS__ }, sizeof(type))
/* What take_piece() takes. */
void seed_add_piece(const void *bytes, size_t size);
/* `accepted` is what the target's run() must say of it. */
void seed_end(const char *name, bool accepted);

/* The driver defines these: how long to wait for what a seed expects, */
extern const int patience_ms;
/* and what to do with each seed. */
void seed_use(const char *name, struct input *seed, bool accepted);

void write_file(const char *path, const struct input *content);
